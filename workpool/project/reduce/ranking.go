package reduce

import (
	"cmp"
	"container/heap"
	"slices"
)

// entry is a task's value.
type entry struct {
	number
	task uint64
}

const entryBytes = 96

// ranking keeps the best entries. Once it is full it is a heap, with the worst first.
type ranking struct {
	entries []entry
	// sign is 1 if the greatest are the best, and -1 if the least are.
	sign int
}

// add takes entries in task order, so that the earlier of two equal ones stays.
func (r *ranking) add(e entry, k, sign int) {
	if len(r.entries) < k {
		if r.entries, r.sign = append(r.entries, e), sign; len(r.entries) == k {
			heap.Init(r)
		}
	} else if sign*e.compare(r.entries[0].number) > 0 {
		r.entries[0] = e
		heap.Fix(r, 0)
	}
}

// compare puts the better first.
func (r *ranking) compare(a, b entry) int {
	if c := b.compare(a.number); c != 0 {
		return r.sign * c
	}
	return cmp.Compare(a.task, b.task)
}

func (r *ranking) sorted() []entry { return slices.SortedFunc(slices.Values(r.entries), r.compare) }

func (r *ranking) Len() int           { return len(r.entries) }
func (r *ranking) Less(i, j int) bool { return r.compare(r.entries[i], r.entries[j]) > 0 }
func (r *ranking) Swap(i, j int)      { r.entries[i], r.entries[j] = r.entries[j], r.entries[i] }

// Package heap calls neither from Init or Fix.
func (r *ranking) Push(any) {}
func (r *ranking) Pop() any { return nil }
