package results

import (
	"cmp"
	"slices"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/workpool/project"
)

// shape is the columns of a set's results.
type shape struct {
	*project.Manifest
	grid bool
	// outputs is nil for a program's JSONL, whose lines name their own.
	inputs, outputs []kernels.Field
	// place has the index of each of outputs or, without those, of the program's Order.
	place map[string]int
}

func shapeOf(set Set, f Format) (*shape, error) {
	m := set.Map.Manifest
	s := &shape{Manifest: m, grid: set.Map.IsGrid(), inputs: m.InputFields(), outputs: m.Outputs, place: map[string]int{}}
	if m.Program != nil {
		for i, name := range m.Program.Order {
			s.place[name] = i
		}
		if f == JSONL {
			return s, nil
		}
		var schema kernels.Schema
		err := set.Each(func(c Chunk) error {
			if schema.Add(c.Outputs); schema.Len() > kernels.MaxColumns {
				return Refuse("the tasks' outputs have over %d different names, too many for columns: ask for JSONL (--format jsonl)", kernels.MaxColumns)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		s.outputs = schema.Fields()
		slices.SortFunc(s.outputs, func(a, b kernels.Field) int { return s.compare(a.Name, b.Name) })
		clear(s.place)
	}
	for i, f := range s.outputs {
		s.place[f.Name] = i
	}
	return s, nil
}

// compare puts the outputs that have a place first, and the rest in the order of their names.
func (s *shape) compare(a, b string) int {
	i, aPlaced := s.place[a]
	j, bPlaced := s.place[b]
	switch {
	case aPlaced && bPlaced:
		return cmp.Compare(i, j)
	case aPlaced:
		return -1
	case bPlaced:
		return 1
	}
	return cmp.Compare(a, b)
}

// columns returns those of a flat table: task, inputs, outputs, error.
func (s *shape) columns() []kernels.Field {
	all := slices.Concat([]kernels.Field{{Name: "task", Type: kernels.Int}}, s.inputs, s.outputs, []kernels.Field{{Name: "error", Type: kernels.Text}})
	taken := map[string]bool{}
	for _, f := range all {
		taken[f.Name] = true
	}
	for i := range s.outputs {
		if f := &all[1+len(s.inputs)+i]; project.Shadowed(f.Name, s.inputs) {
			for taken[f.Name] {
				f.Name = project.OutputPrefix + f.Name
			}
			taken[f.Name] = true
		}
	}
	return all
}
