package workpool

import (
	"slices"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

// tally is what a round's valid records add up to. Every set and count in it
// is the same whatever order they came in.
type tally struct {
	id       record.ID
	manifest *project.Manifest
	all      record.Ranges
	load     func(project, id record.ID) *record.Record
	store    Store
	// large is shared by a project's rounds.
	large map[record.Blob]gist

	sealed byVoter // of the blocks that are not done
	seals  index
	// opened spares hashing again the seals that the last reveal's votes were counted from.
	opened map[opening]record.Ranges
	// voidSeals is the blocks that have a seal which does not count.
	voidSeals record.Ranges
	// Each block is filed under its first reveal and its first ruling.
	reveals, rulings index

	done       record.Ranges // revealed or ruled
	ruled      record.Ranges
	disputed   record.Ranges // reveals differ, and there is no ruling
	conflicted record.Ranges // rulings differ
	mismatched record.Ranges
	computed   uint64
	failed     int64 // tasks, in verified blocks
}

type opening struct{ reveal, seal record.ID }

func newTally(pl *plan, m *project.Manifest) tally {
	return tally{id: pl.id, manifest: m, all: record.Span(0, m.Blocks()), load: pl.pool.load, store: pl.pool.Store, large: pl.large, sealed: byVoter{}}
}

func (t *tally) complete() bool {
	return slices.Equal(t.done, t.all) && len(t.disputed)+len(t.conflicted) == 0
}

// verified returns those of the blocks whose results are served.
func (t *tally) verified(blocks record.Ranges) record.Ranges {
	return blocks.Intersect(t.done).Minus(t.disputed).Minus(t.conflicted)
}

// count compares the header's blocks of a record with the earlier ones, and applies
// them. It refuses outputs that are not results of this project.
func (t *tally) count(r *record.Record, h record.Header) (record.Header, error) {
	var outs record.Outputs
	known := h.Blocks.Intersect(t.done)
	standing := t.outputs(known)
	switch r.Kind {
	case record.Seal:
		h.Differs = known.Minus(standing.Open(r))
	case record.Reveal, record.Ruling:
		if outs = r.Outputs(); !slices.Equal(h.Blocks, r.Blocks) {
			outs = outs.Only(h.Blocks)
		}
		failed, err := t.failures(outs)
		if err != nil {
			return h, err
		}
		h.Failed = failed
		h.Differs = outs.Differ(standing).Union(t.unopened(r, outs, h.Blocks.Minus(known)))
	}
	wasVerified := t.verified(known)
	t.apply(h)
	if len(outs) > 0 && len(known) > 0 {
		// Where the record overlaps, its own outputs may or may not be those served.
		own, _ := t.failures(outs.Only(known))
		before, _ := t.failures(standing.Only(wasVerified))
		if r.Kind == record.Ruling {
			standing = outs
		}
		after, _ := t.failures(standing.Only(t.verified(known)))
		h.Failed += after - before - own
		t.failed += after - before - own
	}
	return h, nil
}

// unopened returns those of the blocks that have a seal which outs do not open.
func (t *tally) unopened(r *record.Record, outs record.Outputs, blocks record.Ranges) (s record.Ranges) {
	for _, f := range t.seals.find(blocks) {
		if opened, ok := t.opened[opening{r.ID, f.id}]; ok {
			s = s.Union(f.blocks.Minus(opened))
		} else if seal := t.load(t.id, f.id); seal != nil {
			s = s.Union(f.blocks.Minus(outs.Open(seal)))
		}
	}
	return s
}

// apply needs only the header, so a restart reads no outputs.
func (t *tally) apply(h record.Header) {
	t.computed += uint64(h.Computed)
	t.failed += h.Failed
	if len(h.Differs) > 0 {
		t.mismatched = t.mismatched.Union(h.Differs)
	}
	switch h.Kind {
	case record.Seal:
		t.seals.add(h, h.Blocks)
		t.sealed.add(h.Voter, h.Blocks.Minus(t.done))
	case record.Reveal:
		t.reveals.add(h, h.Blocks.Minus(t.done))
		t.disputed = t.disputed.Union(h.Differs.Intersect(t.done).Minus(t.ruled))
		t.finish(h.Blocks)
	case record.Ruling:
		t.rulings.add(h, h.Blocks.Minus(t.ruled))
		t.conflicted = t.conflicted.Union(h.Differs.Intersect(t.ruled))
		t.ruled = t.ruled.Union(h.Blocks)
		t.disputed = t.disputed.Minus(h.Blocks)
		t.finish(h.Blocks)
	}
}

func (t *tally) finish(blocks record.Ranges) {
	t.done = t.done.Union(blocks)
	for voter, sealed := range t.sealed {
		if len(sealed.Intersect(blocks)) == 0 {
			continue
		}
		if t.sealed[voter] = sealed.Minus(blocks); len(t.sealed[voter]) == 0 {
			delete(t.sealed, voter)
		}
	}
}

// outputs returns the standing output of blocks that are done: the first
// ruling's, or else the first reveal's.
func (t *tally) outputs(blocks record.Ranges) (outs record.Outputs) {
	for _, f := range append(t.rulings.find(blocks), t.reveals.find(blocks.Minus(t.ruled))...) {
		if r := t.load(t.id, f.id); r != nil {
			outs = append(outs, r.Outputs().Only(f.blocks)...)
		}
	}
	return outs.Sorted()
}
