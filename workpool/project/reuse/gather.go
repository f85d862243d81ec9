package reuse

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/workpool/project"
)

const (
	gatherBytes = 128 << 20
	// maxPasses bounds the readings of the old results that a change of order may cost.
	maxPasses = 256
)

// gathering is a part that is being filled.
type gathering struct {
	*draft
	outputs *kernels.Table
	// moves are the old rows that it still lacks, in order.
	moves []move
}

// gather stores the parts. Where the new order differs so much from the old
// that the parts under way would pass the budget, it reads the old results again.
func (p *planner) gather(drafts []*draft) (err error) {
	drafts = slices.SortedStableFunc(slices.Values(drafts), func(a, b *draft) int { return cmp.Compare(a.first, b.first) })
	if overlap(drafts) > maxPasses*p.budget {
		return fmt.Errorf("over %d GiB of results would change order; list the parameters in the earlier project's order", maxPasses*p.budget>>30)
	}
	for len(drafts) > 0 && err == nil {
		drafts, err = p.pass(drafts)
	}
	return err
}

// overlap returns the most bytes of parts that one pass would have under way at once.
func overlap(drafts []*draft) (most int64) {
	ending := slices.SortedFunc(slices.Values(drafts), func(a, b *draft) int { return cmp.Compare(a.last, b.last) })
	var held int64
	for _, d := range drafts {
		for ; ending[0].last < d.first; ending = ending[1:] {
			held -= ending[0].bytes
		}
		held += d.bytes
		most = max(most, held)
	}
	return most
}

// pass reads the old results once, and returns the drafts for which it had no room.
func (p *planner) pass(drafts []*draft) (later []*draft, err error) {
	var (
		open []*gathering
		held int64
		from uint32
	)
	for c, err := range p.old.Chunks {
		if err != nil {
			return nil, err
		}
		old, to := c.Outputs, from+uint32(c.Outputs.Rows)
		if p.next.Manifest.Program != nil {
			old = old.As(p.fields)
		}
		for i := 0; i < len(open) || len(drafts) > 0 && drafts[0].first < to; {
			if i == len(open) {
				d := drafts[0]
				if drafts = drafts[1:]; held > 0 && held+d.bytes > p.budget {
					later = append(later, d)
					continue
				}
				open, held = append(open, p.begin(d)), held+d.bytes
			}
			g := open[i]
			if g.take(old, from, to); len(g.moves) > 0 {
				i++
				continue
			}
			if err := p.store(g); err != nil {
				return nil, err
			}
			open, held = slices.Delete(open, i, i+1), held-g.bytes
		}
		if from = to; len(open)+len(drafts) == 0 {
			return later, nil
		}
	}
	return nil, errChanged
}

func (p *planner) begin(d *draft) *gathering {
	g := &gathering{d, kernels.NewTable(p.fields, len(d.sources)), make([]move, len(d.sources))}
	for row, source := range d.sources {
		g.moves[row] = move{source, uint32(row)}
	}
	slices.SortFunc(g.moves, func(a, b move) int { return cmp.Compare(a.from, b.from) })
	d.sources = nil
	return g
}

// take copies what the part needs from a table of the old rows from up to to.
func (g *gathering) take(old *kernels.Table, from, to uint32) {
	n := 0
	for ; n < len(g.moves) && g.moves[n].from < to; n++ {
		g.moves[n].from -= from
	}
	if n > 0 {
		copyRows(g.outputs, old, g.moves[:n])
		g.moves = g.moves[n:]
	}
}

func (p *planner) store(g *gathering) (err error) {
	if g.outputs.Failures(0, g.outputs.Rows) > 0 {
		return errChanged
	}
	outputs := encodeOutputs(p.next.Manifest, g.outputs)
	if len(outputs) > project.MaxReusePartBytes {
		return errors.New("a result of the earlier project is too large to keep")
	}
	if g.Tasks, err = p.put(bytes.NewReader(g.tasks)); err == nil {
		g.Outputs, err = p.put(bytes.NewReader(outputs))
	}
	return err
}
