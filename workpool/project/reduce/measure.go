package reduce

import (
	"math"
	"sort"
	"strconv"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/workpool/project"
	"github.com/covey-mesh/covey/workpool/project/results"
)

// measure takes one column's numbers into the tallies of all groups.
type measure struct {
	*project.Measure
	source *source
	budget *budget
	// edges is nil until the histogram's range is known.
	edges []float64
	// least and greatest are of the finite values.
	least, greatest float64
	elements        []float64
}

// tally is what one group keeps for one measure.
type tally struct {
	// Each task that did not fail adds to count, missing or nan, except that an
	// array adds to count, and its elements to nan.
	count, missing, nan int64
	// elements is nil unless the values are arrays.
	single      moments
	elements    []moments
	min, max    entry
	top, bottom ranking
	// bins has one more at each end, for the values outside the range.
	bins []int64
}

const tallyBytes = 512

func newMeasure(wanted *project.Measure, s *source, b *budget) measure {
	m := measure{Measure: wanted, source: s, budget: b, least: math.Inf(1), greatest: math.Inf(-1)}
	if h := m.Histogram; h != nil && h.From != nil && h.To != nil {
		m.edges = h.Edges(*h.From, *h.To)
	}
	return m
}

// bytes is the most that a tally of single numbers takes, with its cells of the table.
func (m *measure) bytes() int {
	n := tallyBytes + entryBytes*(m.Top+m.Bottom)
	if m.Histogram != nil {
		n += 16 * m.Histogram.Bins
	}
	return n
}

func (m *measure) add(t *tally, task uint64, row int) error {
	c, row := m.source.at(row)
	if c == nil {
		t.missing++
		return nil
	}
	v, ok := numberAt(c, row)
	switch {
	case !ok && c.Type == kernels.Array && c.Texts[row] != "":
		return m.addArray(t, task, c.Texts[row])
	case !ok:
		t.missing++
		return nil
	case math.IsNaN(v.float):
		t.nan++
		return nil
	case t.elements != nil:
		return m.misfit(t, task, 0)
	}
	t.count++
	t.single.add(v, m.Deviation)
	e := entry{v, task}
	if t.count == 1 || v.less(t.min.number) {
		t.min = e
	}
	if t.count == 1 || t.max.less(v) {
		t.max = e
	}
	if m.Top > 0 {
		t.top.add(e, m.Top, 1)
	}
	if m.Bottom > 0 {
		t.bottom.add(e, m.Bottom, -1)
	}
	if m.edges != nil {
		m.bin(t, v.float)
	} else if m.Histogram != nil && finite(v.float) {
		m.least, m.greatest = min(m.least, v.float), max(m.greatest, v.float)
	}
	return nil
}

func (m *measure) addArray(t *tally, task uint64, array string) error {
	if m.Ranks() {
		return results.Refuse("cannot reduce %q: task %d gave an array, which has only a sum, a mean and a deviation", m.Of, task)
	}
	m.elements = kernels.AppendNumbers(m.elements[:0], array)
	if t.count == 0 {
		if err := m.budget.spend(momentsBytes * min(len(m.elements), maxBytes/momentsBytes+1)); err != nil {
			return err
		}
		t.elements = make([]moments, len(m.elements))
	}
	if len(m.elements) != len(t.elements) {
		return m.misfit(t, task, len(m.elements))
	}
	t.count++
	for i, v := range m.elements {
		if math.IsNaN(v) {
			t.nan++
		} else {
			t.elements[i].add(fromFloat(v), m.Deviation)
		}
	}
	return nil
}

func (m *measure) misfit(t *tally, task uint64, elements int) error {
	shape := func(elements int) string {
		if elements == 0 {
			return "a single number"
		}
		return "an array of " + strconv.Itoa(elements)
	}
	return results.Refuse("cannot reduce %q: task %d gave %s, and those before it %s", m.Of, task, shape(elements), shape(len(t.elements)))
}

// chooseEdges reports whether the histogram had to wait for the values, which binLate must then see.
func (m *measure) chooseEdges() bool {
	if m.Histogram == nil || m.edges != nil || m.least > m.greatest {
		return false
	}
	m.edges = m.Histogram.Edges(m.least, m.greatest)
	return true
}

func (m *measure) binLate(t *tally, row int) {
	if c, row := m.source.at(row); c != nil {
		if v, ok := numberAt(c, row); ok && !math.IsNaN(v.float) {
			m.bin(t, v.float)
		}
	}
}

// bin counts a value from its bin's lower edge up to its upper, which only the last bin includes.
func (m *measure) bin(t *tally, v float64) {
	edges, bins := m.edges, len(m.edges)-1
	if t.bins == nil {
		t.bins = make([]int64, bins+2)
	}
	// The guess saves a search, and the edges decide.
	if guess := (v - edges[0]) / (edges[bins] - edges[0]) * float64(bins); guess >= 0 && guess < float64(bins) {
		if i := int(guess); edges[i] <= v && v < edges[i+1] {
			t.bins[i+1]++
			return
		}
	}
	if v == edges[bins] {
		t.bins[bins]++
	} else {
		t.bins[sort.Search(len(edges), func(i int) bool { return edges[i] > v })]++
	}
}
