package reduce

import (
	"cmp"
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
			r.entries = r.sorted()
			slices.Reverse(r.entries)
		}
	} else if sign*e.compare(r.entries[0].number) > 0 {
		r.replaceWorst(e)
	}
}

func (r *ranking) replaceWorst(e entry) {
	at, heap := 0, r.entries
	for child := 1; child < len(heap); at, child = child, 2*child+1 {
		if child+1 < len(heap) && r.compare(heap[child+1], heap[child]) > 0 {
			child++
		}
		if r.compare(e, heap[child]) > 0 {
			break
		}
		heap[at] = heap[child]
	}
	heap[at] = e
}

// compare puts the better first.
func (r *ranking) compare(a, b entry) int {
	if c := b.compare(a.number); c != 0 {
		return r.sign * c
	}
	return cmp.Compare(a.task, b.task)
}

func (r *ranking) sorted() []entry { return slices.SortedFunc(slices.Values(r.entries), r.compare) }
