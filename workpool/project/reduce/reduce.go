// Package reduce boils a project's results down as its [reduce] says. It reads
// them in task order, and gives the same bits on every device.
package reduce

import (
	"io"
	"slices"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/workpool/project"
	"github.com/covey-mesh/covey/workpool/project/results"
)

// pieceRows is how many tasks' inputs are held at once.
const pieceRows = 4096

// Check refuses a project that has no reduced results in that format, whatever its tasks give.
func Check(m *project.Manifest, f results.Format) error {
	switch {
	case f == results.PNG && (m.Reduce == nil || m.Reduce.Stitch == nil):
		return results.Refuse(`%q has no picture: its project file has no "stitch" under [reduce]`, m.Name)
	case m.Reduce == nil && m.Search == nil:
		return results.Refuse("%q has no reduced results: its project file has no [reduce]", m.Name)
	}
	return nil
}

// Write writes a row for each group or, as PNG, the stitched picture. For a
// search that has no [reduce], it writes the results of the tasks in answer.
func Write(w io.Writer, f results.Format, set results.Set, answer []uint64, files *results.Files) error {
	m := set.Map.Manifest
	if err := Check(m, f); err != nil {
		return err
	}
	if m.Reduce == nil {
		return results.Write(w, f, set.Only(answer), files)
	}
	// A table shows only a picture's path, so painting it would be in vain.
	r, err := reduce(set, f == results.PNG || files.Save != nil)
	if err != nil {
		return err
	}
	if f == results.PNG {
		return r.writePicture(w)
	}
	t, err := r.table()
	if err != nil {
		return err
	}
	return results.WriteTable(w, f, t, files)
}

// alsoOutput is a name that was being measured as an input, until a task gave an output of that name.
type alsoOutput string

func (a alsoOutput) Error() string { return string(a) + " is also an output" }

// reduce starts over at each alsoOutput, which nearly always comes in the first chunk.
func reduce(set results.Set, paint bool) (*reducer, error) {
	var outputs []string
	for {
		r := newReducer(set, outputs)
		err := r.run(paint)
		name, again := err.(alsoOutput)
		if !again {
			return r, err
		}
		outputs = append(outputs, string(name))
	}
}

type reducer struct {
	*project.Reduce
	set results.Set
	// sources has every column that is read: by, measures, and the stitch's three.
	sources  []source
	by       []source
	measures []measure
	stitch   *stitcher

	groups []*group
	byKey  map[string]*group
	// last is the group of the task before, and key is room for the next one's.
	last   *group
	key    []byte
	budget budget
}

func newReducer(set results.Set, outputs []string) *reducer {
	m := set.Map.Manifest
	r := &reducer{Reduce: m.Reduce, set: set, byKey: map[string]*group{}, budget: maxBytes}
	for _, name := range r.By {
		r.sources = append(r.sources, newSource(m, name, true))
	}
	for _, wanted := range r.Measures {
		s := newSource(m, wanted.Of, !slices.Contains(outputs, wanted.Of))
		s.yields = s.input
		r.sources = append(r.sources, s)
	}
	if s := r.Stitch; s != nil {
		r.sources = append(r.sources, newSource(m, s.Of, false), newSource(m, s.X, true), newSource(m, s.Y, true))
	}
	r.by = r.sources[:len(r.By)]
	for i := range r.Measures {
		r.measures = append(r.measures, newMeasure(&r.Measures[i], &r.sources[len(r.By)+i], &r.budget))
	}
	if rest := r.sources[len(r.By)+len(r.Measures):]; r.Stitch != nil {
		r.stitch = &stitcher{of: &rest[0], x: &rest[1], y: &rest[2]}
	}
	return r
}

// run reads the results once, and again for what depends on all of them: the
// bins of a histogram without a range, and the size of a picture.
func (r *reducer) run(paint bool) error {
	if len(r.by) == 0 {
		if _, err := r.groupOf(0); err != nil { // it has its row even with no tasks
			return err
		}
	}
	if err := r.pass(r.first); err != nil {
		return err
	}
	if err := r.checkBy(); err != nil {
		return err
	}
	paint = paint && r.stitch != nil
	var late []int
	for i := range r.measures {
		if r.measures[i].chooseEdges() {
			late = append(late, i)
		}
	}
	if !paint && late == nil {
		return nil
	}
	return r.pass(func(g *group, task uint64, row int, failed bool) error {
		if failed {
			return nil
		}
		for _, i := range late {
			r.measures[i].binLate(&g.tallies[i], row)
		}
		if paint {
			return r.stitch.paint(&g.picture, task, row)
		}
		return nil
	})
}

func (r *reducer) first(g *group, task uint64, row int, failed bool) error {
	if g.tasks++; failed {
		g.failed++
		return nil
	}
	for i := range r.measures {
		if err := r.measures[i].add(&g.tallies[i], task, row); err != nil {
			return err
		}
	}
	if r.stitch != nil {
		return r.stitch.measure(&g.picture, task, row)
	}
	return nil
}

// pass visits every task, with the sources bound to the table that has its row.
func (r *reducer) pass(visit func(g *group, task uint64, row int, failed bool) error) error {
	needsInputs := slices.ContainsFunc(r.sources, func(s source) bool { return s.input })
	return r.set.Each(func(c results.Chunk) (err error) {
		for from := 0; from < c.Outputs.Rows; from += pieceRows {
			var in *kernels.Table
			out, first := c.Outputs.Slice(from, min(from+pieceRows, c.Outputs.Rows)), c.First+uint64(from)
			if needsInputs {
				if in, err = r.set.Map.Inputs(first, first+uint64(out.Rows)); err != nil {
					return err
				}
			}
			for i := range r.sources {
				if err := r.sources[i].bind(in, out); err != nil {
					return err
				}
			}
			for row := range out.Rows {
				g := r.last
				if len(r.by) > 0 {
					if g, err = r.groupOf(row); err != nil {
						return err
					}
				}
				if err := visit(g, first+uint64(row), row, out.Error(row) != ""); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
