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

const (
	maxGroups = 100_000
	// maxBytes bounds what all groups keep, as the constants named for bytes count it.
	maxBytes = 256 << 20
	// pieceRows is how many tasks' inputs are held at once.
	pieceRows = 4096
)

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
	r := newReducer(set)
	// A table shows only a picture's path, so painting it would be in vain.
	if err := r.run(f == results.PNG || files.Save != nil); err != nil {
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

// group is the tasks that agree in the columns of by.
type group struct {
	key           string
	values        []cell
	tasks, failed int64
	tallies       []tally
	picture       picture
}

const groupBytes = 512

// budget is the bytes that groups may still take. It counts alike on every device.
type budget int64

func (b *budget) spend(bytes int) error {
	if *b -= budget(bytes); *b < 0 {
		return results.Refuse("[reduce] would keep over %d MiB: it needs fewer groups, bins or ranks, or shorter arrays", maxBytes>>20)
	}
	return nil
}

func newReducer(set results.Set) *reducer {
	m := set.Map.Manifest
	r := &reducer{Reduce: m.Reduce, set: set, byKey: map[string]*group{}, budget: maxBytes}
	names := slices.Clone(r.By)
	for _, wanted := range r.Measures {
		names = append(names, wanted.Of)
	}
	if s := r.Stitch; s != nil {
		names = append(names, s.Of, s.X, s.Y)
	}
	for _, name := range names {
		r.sources = append(r.sources, newSource(m, name))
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
				r.sources[i].bind(in, out)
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

func (r *reducer) groupOf(row int) (*group, error) {
	key := r.key[:0]
	for i := range r.by {
		if c, row := r.by[i].at(row); c != nil {
			key = c.AppendKey(key, row)
		} else {
			key = append(key, 0)
		}
	}
	r.key = key
	if r.last == nil || r.last.key != string(key) {
		r.last = r.byKey[string(key)]
	}
	if r.last != nil {
		return r.last, nil
	}
	if len(r.groups) == maxGroups {
		return nil, results.Refuse(`"by" under [reduce] makes over %d groups`, maxGroups)
	}
	bytes := groupBytes + 2*len(key)
	for i := range r.measures {
		bytes += r.measures[i].bytes()
	}
	if err := r.budget.spend(bytes); err != nil {
		return nil, err
	}
	g := &group{key: string(key), tallies: make([]tally, len(r.measures))}
	for i := range r.by {
		g.values = append(g.values, r.by[i].cell(row))
	}
	r.groups, r.byKey[g.key], r.last = append(r.groups, g), g, g
	return g, nil
}
