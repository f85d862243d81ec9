package workpool

import (
	"cmp"
	"errors"
	"slices"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project/search"
)

// gist is all that the rules need of a table of outputs.
type gist struct {
	rows, failed int
	// scores steer the project's search, if it has one.
	scores []float64
}

func (t *tally) gistOf(table *kernels.Table, scored bool) gist {
	g := gist{rows: table.Rows, failed: table.Failures(0, table.Rows)}
	if scored && t.manifest.Search != nil {
		g.scores = search.Scores(t.manifest.Search, table)
	}
	return g
}

// gists passes on those of some outputs: one for all, if the kernel is built in.
func (t *tally) gists(outs record.Outputs, scored bool, visit func(gist)) error {
	m := t.manifest
	if m.Program != nil {
		for _, o := range outs {
			g, err := t.programGist(o.Data, scored)
			if err != nil {
				return err
			}
			if from, to := m.BlockTasks(o.Block); uint64(g.rows) != to-from {
				return kernels.ErrMalformed
			}
			visit(g)
		}
		return nil
	}
	table := kernels.NewTable(m.Outputs, 0)
	for _, o := range outs {
		if err := m.DecodeBlock(table, o.Block, o.Data); err != nil {
			return err
		}
	}
	visit(t.gistOf(table, scored))
	return nil
}

var errNoBlob = errors.New("an output that cannot be read from disk")

// programGist has no rows if the output is malformed. It reads a blob only
// once, since naming one again costs a record next to nothing.
func (t *tally) programGist(data []byte, scored bool) (g gist, _ error) {
	b, large := t.manifest.OutputBlob(data)
	if large {
		if g, ok := t.large[b]; ok {
			return g, nil
		}
		if data = t.store.Blob(t.id, b); data == nil {
			return g, errNoBlob
		}
	}
	if table, err := kernels.Unpack(data); err == nil && uint64(table.Rows) <= t.manifest.BlockSize {
		g = t.gistOf(table, scored || large)
	}
	if large {
		t.large[b] = g
	}
	return g, nil
}

// failures counts the task errors in some outputs.
func (t *tally) failures(outs record.Outputs) (n int64, err error) {
	err = t.gists(outs, false, func(g gist) { n += int64(g.failed) })
	return n, err
}

// scores returns what the search takes in of some outputs.
func (t *tally) scores(outs record.Outputs) (scores []float64, err error) {
	err = t.gists(outs, true, func(g gist) { scores = append(scores, g.scores...) })
	return scores, err
}

// fetches asks for the large outputs of a record that the node does not have, if there are any.
func (w *work) fetches(r *record.Record) bool {
	if w.manifest.Program == nil {
		return false
	}
	var missing []record.Blob
	for _, o := range r.Outputs() {
		if b, ok := w.manifest.OutputBlob(o.Data); ok && !w.store.HasBlob(w.id, b) {
			missing = append(missing, b)
		}
	}
	if missing != nil {
		w.pool.effects.Fetch = append(w.pool.effects.Fetch, Fetch{r, missing})
	}
	return missing != nil
}

// Source says which stored record has the verified outputs of some blocks.
type Source struct {
	// Round is an index into the project's Rounds.
	Round int
	record.Range
	Record record.ID
}

// Sources locates every verified block of a project, in task order.
func (p *Pool) Sources(id record.ID) (sources []Source) {
	pl := p.projects[id]
	if pl == nil {
		return nil
	}
	for round, w := range pl.chain {
		add := func(x *index, except record.Ranges) {
			for _, f := range x.all {
				for _, r := range f.blocks.Minus(except) {
					sources = append(sources, Source{round, r, f.id})
				}
			}
		}
		add(&w.rulings, w.conflicted)
		add(&w.reveals, w.ruled.Union(w.disputed))
	}
	slices.SortFunc(sources, func(a, b Source) int { return cmp.Or(cmp.Compare(a.Round, b.Round), cmp.Compare(a.From, b.From)) })
	return sources
}
