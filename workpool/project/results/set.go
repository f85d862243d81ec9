package results

import (
	"iter"
	"slices"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/workpool/project"
)

// Chunk holds the outputs of consecutive tasks, from task First on.
type Chunk struct {
	First   uint64
	Outputs *kernels.Table
	// Logs belong to failed rows of Outputs. Nodes may differ on them.
	Logs []kernels.Log
}

func (c Chunk) end() uint64 {
	return c.First + uint64(c.Outputs.Rows)
}

// slice returns the rows from up to to, without logs.
func (c Chunk) slice(from, to int) Chunk {
	if to-from < c.Outputs.Rows {
		c.Outputs = c.Outputs.Slice(from, to)
	}
	return Chunk{First: c.First + uint64(from), Outputs: c.Outputs}
}

// Set is some or all of a project's results, with their inputs.
type Set struct {
	Map *project.Map
	// Chunks come in task order, and are the same each time that they are read.
	// A program's chunks each have their own columns.
	Chunks iter.Seq2[Chunk, error]
	// From, unless nil, is Chunks without the cost of most of those that end before a task.
	From func(task uint64) iter.Seq2[Chunk, error]
}

// Only returns the results of some tasks, in task order.
func (s Set) Only(tasks []uint64) Set {
	tasks = slices.Compact(slices.Sorted(slices.Values(tasks)))
	return Set{Map: s.Map, Chunks: func(yield func(Chunk, error) bool) {
		left, chunks := tasks, s.Chunks
		if len(left) == 0 {
			return
		}
		if s.From != nil {
			chunks = s.From(left[0])
		}
		for c, err := range chunks {
			if err != nil {
				yield(Chunk{}, err)
				return
			}
			for ; len(left) > 0 && left[0] < c.end(); left = left[1:] {
				if row := int(left[0] - c.First); left[0] >= c.First && !yield(c.slice(row, row+1), nil) {
					return
				}
			}
			if len(left) == 0 {
				return
			}
		}
	}}
}

// Each calls visit with every chunk, until either fails.
func (s Set) Each(visit func(Chunk) error) error {
	for c, err := range s.Chunks {
		if err == nil {
			err = visit(c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Watched returns a set that shows each chunk to see just once, however often
// it is read. finish shows those that no reader came to.
func (s Set) Watched(see func(Chunk) error) (watched Set, finish func() error) {
	next, done := uint64(0), false
	watched = Set{Map: s.Map, Chunks: func(yield func(Chunk, error) bool) {
		for c, err := range s.Chunks {
			if err == nil && c.First >= next {
				next, err = c.end(), see(c)
			}
			if !yield(c, err) || err != nil {
				return
			}
		}
		done = true
	}}
	return watched, func() error {
		if done {
			return nil
		}
		return watched.Each(func(Chunk) error { return nil })
	}
}
