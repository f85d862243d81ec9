package reduce

import (
	"slices"

	"github.com/covey-mesh/covey/kernels"
)

// sheet builds a table with a row for each group.
type sheet struct {
	kernels.Table
	groups []*group
	cells  []cell
}

func (s *sheet) column(name string, of func(*group) cell) {
	for s.Column(name) != nil {
		name += "_"
	}
	for row, g := range s.groups {
		s.cells[row] = of(g)
	}
	s.Columns = append(s.Columns, columnOf(name, s.cells))
}

func (r *reducer) table() (*kernels.Table, error) {
	slices.SortStableFunc(r.groups, func(a, b *group) int { return slices.CompareFunc(a.values, b.values, compareCells) })
	s := &sheet{kernels.Table{Rows: len(r.groups)}, r.groups, make([]cell, len(r.groups))}
	for i, name := range r.By {
		s.column(name, func(g *group) cell { return g.values[i] })
	}
	s.column("tasks", func(g *group) cell { return intCell(g.tasks) })
	s.column("failed", func(g *group) cell { return intCell(g.failed) })
	for i := range r.measures {
		m := &r.measures[i]
		m.columns(func(wanted bool, suffix string, of func(*tally) cell) {
			if wanted {
				s.column(m.Of+"_"+suffix, func(g *group) cell { return of(&g.tallies[i]) })
			}
		})
	}
	if r.stitch != nil {
		return &s.Table, s.pictures(r.Stitch.Of)
	}
	return &s.Table, nil
}

// columns offers add every column that a measure can have.
func (m *measure) columns(add func(wanted bool, suffix string, of func(*tally) cell)) {
	// from gives a column that is empty for a group with too few values.
	from := func(least int64, wanted bool, suffix string, of func(*tally) cell) {
		add(wanted, suffix, func(t *tally) cell {
			if t.count < least {
				return cell{}
			}
			return of(t)
		})
	}
	from(1, m.Sum, "sum", func(t *tally) cell {
		if t.elements == nil {
			return t.single.exactSum()
		}
		return t.each((*moments).sum)
	})
	from(1, m.Mean, "mean", func(t *tally) cell { return t.each((*moments).average) })
	from(2, m.Deviation, "deviation", func(t *tally) cell { return t.each((*moments).deviation) })
	from(1, m.Min, "min", func(t *tally) cell { return t.extreme(t.min.number) })
	from(1, m.Min, "min_task", func(t *tally) cell { return intCell(int64(t.min.task)) })
	from(1, m.Max, "max", func(t *tally) cell { return t.extreme(t.max.number) })
	from(1, m.Max, "max_task", func(t *tally) cell { return intCell(int64(t.max.task)) })

	task := func(e *entry) float64 { return float64(e.task) }
	add(m.Top > 0, "top", func(t *tally) cell { return valuesCell(t.top.sorted()) })
	add(m.Top > 0, "top_tasks", func(t *tally) cell { return arrayCell(t.top.sorted(), task) })
	add(m.Bottom > 0, "bottom", func(t *tally) cell { return valuesCell(t.bottom.sorted()) })
	add(m.Bottom > 0, "bottom_tasks", func(t *tally) cell { return arrayCell(t.bottom.sorted(), task) })

	binned := func(suffix string, of func(bins []int64) cell) {
		add(m.Histogram != nil, suffix, func(t *tally) cell {
			if m.edges == nil {
				return cell{}
			}
			if t.bins == nil {
				t.bins = make([]int64, len(m.edges)+1)
			}
			return of(t.bins)
		})
	}
	edges := cell{kind: kernels.Array, text: kernels.ArrayValue(m.edges)}
	binned("histogram", func(bins []int64) cell {
		return arrayCell(bins[1:len(bins)-1], func(n *int64) float64 { return float64(*n) })
	})
	binned("edges", func([]int64) cell { return edges })
	binned("below", func(bins []int64) cell { return intCell(bins[0]) })
	binned("above", func(bins []int64) cell { return intCell(bins[len(bins)-1]) })

	add(true, "count", func(t *tally) cell { return intCell(t.count) })
	add(true, "missing", func(t *tally) cell { return intCell(t.missing) })
	add(true, "nan", func(t *tally) cell { return intCell(t.nan) })
}

// each gives a figure of single numbers, or one for each element of arrays.
func (t *tally) each(figure func(*moments) float64) cell {
	if t.elements != nil {
		return arrayCell(t.elements, figure)
	}
	return floatCell(figure(&t.single))
}

// extreme is a float among floats, even if it happens to be whole.
func (t *tally) extreme(v number) cell {
	if t.single.fractional && v.fitsFloat() {
		return floatCell(v.float)
	}
	return numberCell(v)
}
