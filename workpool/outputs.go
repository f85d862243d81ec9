package workpool

import (
	"cmp"
	"errors"
	"slices"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
)

// decode passes some outputs on as tables: all in one, if the kernel is built in.
func (t *tally) decode(outs record.Outputs, visit func(*kernels.Table)) error {
	m := t.manifest
	if m.Program != nil {
		for _, o := range outs {
			table, err := m.UnpackBlock(o.Block, o.Data, t.readBlob)
			if err != nil {
				return err
			}
			visit(table)
		}
		return nil
	}
	table := kernels.NewTable(m.Outputs, 0)
	for _, o := range outs {
		if err := m.DecodeBlock(table, o.Block, o.Data); err != nil {
			return err
		}
	}
	visit(table)
	return nil
}

var errNoBlob = errors.New("an output that cannot be read from disk")

func (t *tally) readBlob(b record.Blob) ([]byte, error) {
	if data := t.store.Blob(t.id, b); data != nil {
		return data, nil
	}
	return nil, errNoBlob
}

// failures counts the task errors in some outputs.
func (t *tally) failures(outs record.Outputs) (n int64, err error) {
	err = t.decode(outs, func(table *kernels.Table) { n += int64(table.Failures(0, table.Rows)) })
	return n, err
}

// searched returns just those columns of some outputs that the search reads.
func (t *tally) searched(outs record.Outputs) (*kernels.Table, error) {
	var tables []*kernels.Table
	err := t.decode(outs, func(table *kernels.Table) { tables = append(tables, t.manifest.Search.Narrow(table)) })
	return kernels.Join(tables...), err
}

// missingBlobs returns the large outputs of a record that the node does not have.
func (t *tally) missingBlobs(r *record.Record) (missing []record.Blob) {
	if t.manifest.Program == nil {
		return nil
	}
	for _, o := range r.Outputs() {
		if b, ok := t.manifest.OutputBlob(o.Data); ok && !t.store.HasBlob(t.id, b) {
			missing = append(missing, b)
		}
	}
	return missing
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
