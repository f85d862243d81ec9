package reuse

import (
	"iter"
	"math"
	"sort"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/workpool/project/results"
)

// Merge yields the kept results and the computed ones in task order. The computed
// ones are numbered by work and come in order, perhaps with gaps.
func (x *Index) Merge(computed iter.Seq2[results.Chunk, error]) iter.Seq2[results.Chunk, error] {
	if x.parts == nil {
		return computed
	}
	return func(yield func(results.Chunk, error) bool) {
		m := merger{Index: x, yield: yield}
		for c, err := range computed {
			if err != nil {
				yield(results.Chunk{}, err)
				return
			}
			for c.Outputs.Rows > 0 {
				if !m.keptUpTo(c.First) || !yield(m.weave(&c), nil) {
					return
				}
			}
		}
		m.keptUpTo(math.MaxUint64)
	}
}

// merger walks through the kept results.
type merger struct {
	*Index
	yield func(results.Chunk, error) bool
	// opened counts the parts read. The last one has these outputs, and runs left to yield.
	opened int
	kept   *kernels.Table
	left   []run
	// passed counts the kept tasks yielded.
	passed uint64
}

// keptUpTo yields the kept results that come before some work, and reports whether to go on.
func (m *merger) keptUpTo(work uint64) bool {
	for len(m.left) > 0 || m.opened < len(m.parts) {
		if len(m.left) == 0 {
			if err := m.open(); err != nil {
				m.yield(results.Chunk{}, err)
				return false
			}
		}
		r := m.left[0]
		if r.work > work {
			break
		}
		if !m.yield(results.Chunk{First: r.work + m.passed, Outputs: m.kept.Slice(int(r.from), int(r.to))}, nil) {
			return false
		}
		m.left, m.passed = m.left[1:], m.passed+uint64(r.to-r.from)
	}
	return true
}

func (m *merger) open() (err error) {
	if m.left, err = m.runs(m.opened); err == nil {
		m.kept, err = m.outputs(m.opened)
	}
	m.opened++
	return err
}

// weave takes rows off the front of a computed chunk, as far as the open part
// goes, and returns them in one chunk with the kept rows that lie among them.
func (m *merger) weave(c *results.Chunk) results.Chunk {
	woven := results.Chunk{First: c.First + m.passed}
	end := c.First + uint64(c.Outputs.Rows)
	among := m.left[:sort.Search(len(m.left), func(i int) bool { return m.left[i].work > end })]
	if m.left = m.left[len(among):]; len(among) == 0 {
		woven.Outputs, woven.Logs = c.Outputs, c.Logs
		c.Outputs = new(kernels.Table)
		return woven
	}
	last := among[len(among)-1]
	if len(m.left) == 0 {
		end = last.work
	}
	rows := int(end - c.First)
	own, kept := c.Outputs.Slice(0, rows), m.kept.Slice(int(among[0].from), int(last.to))
	fields := m.manifest.Outputs
	if m.manifest.Program != nil {
		var schema kernels.Schema
		schema.Add(own)
		schema.Add(kept)
		fields = schema.Fields()
		own, kept = own.As(fields), kept.As(fields)
	}
	ownRows, keptRows := places(among, c.First, own.Rows)
	woven.Outputs = kernels.NewTable(fields, own.Rows+kept.Rows)
	copyRows(woven.Outputs, own, ownRows)
	copyRows(woven.Outputs, kept, keptRows)
	m.passed += uint64(kept.Rows)

	rest := results.Chunk{First: end, Outputs: c.Outputs.Slice(rows, c.Outputs.Rows)}
	for _, log := range c.Logs {
		if log.Row >= rows {
			rest.Logs = append(rest.Logs, kernels.Log{Row: log.Row - rows, Text: log.Text})
		} else if log.Row >= 0 {
			woven.Logs = append(woven.Logs, kernels.Log{Row: int(ownRows[log.Row].to), Text: log.Text})
		}
	}
	*c = rest
	return woven
}

// places returns where each row goes, of some work from first on and of the runs among it.
func places(among []run, first uint64, rows int) (own, kept []move) {
	own, kept = make([]move, 0, rows), make([]move, 0, among[len(among)-1].to-among[0].from)
	fill := func(moves *[]move, count int) {
		for len(*moves) < count {
			*moves = append(*moves, move{uint32(len(*moves)), uint32(len(own) + len(kept))})
		}
	}
	for _, r := range among {
		fill(&own, int(r.work-first))
		fill(&kept, int(r.to-among[0].from))
	}
	fill(&own, rows)
	return own, kept
}
