package workpool

import (
	"maps"
	"slices"

	"github.com/covey-mesh/covey/ledger/record"
)

// byVoter has a set of blocks for each voter.
type byVoter map[record.Key]record.Ranges

func (v byVoter) add(voter record.Key, blocks record.Ranges) {
	if len(blocks) > 0 {
		v[voter] = v[voter].Union(blocks)
	}
}

// sorted lists the voters in a fixed order, so that a seed replays a run.
func (v byVoter) sorted() []record.Key { return slices.SortedFunc(maps.Keys(v), record.Key.Compare) }

func (v byVoter) without(voter record.Key) byVoter {
	rest := maps.Clone(v)
	delete(rest, voter)
	return rest
}

// atLeast returns the blocks that n or more voters have, for n of 1 or more.
func (v byVoter) atLeast(n int) record.Ranges {
	return overlap(slices.Collect(maps.Values(v)), n)
}

// overlap returns the blocks that are in n or more of the sets.
func overlap(sets []record.Ranges, n int) record.Ranges {
	if n > len(sets) {
		return nil
	}
	in := make([]record.Ranges, n) // in[i] is in more than i of the sets so far
	for _, s := range sets {
		for i := n - 1; i > 0; i-- {
			in[i] = in[i].Union(in[i-1].Intersect(s))
		}
		in[0] = in[0].Union(s)
	}
	return in[n-1]
}
