package workpool

import (
	"slices"

	"github.com/covey-mesh/covey/ledger/record"
)

// price returns what a record, which need not be valid, would take from its author's rations.
func (w *work) price(r *record.Record) (price amounts) {
	pl, adds := w.plan, false
	if pl.rounds[r.Round] == nil {
		price[rounds] = 1
	}
	switch r.Kind {
	case record.Manifest:
		price[projects], adds = 1+float64(len(r.Raw)/bytesPerProject), true
	case record.Cancel:
		adds = !pl.cancelled
	case record.Halt:
		adds = pl.halt == record.ID{}
	case record.Tasks:
		_, taken := slices.BinarySearchFunc(pl.chain, r.Round.Number, func(w *work, number uint32) int { return int(w.round.Number) - int(number) })
		adds = !taken
	case record.Audit:
		for id := range record.IDList(r.Data).All {
			adds = adds || w.clearance.waiting[id] != nil
		}
	case record.Seal:
		if adds = 2*w.news(r).Count() >= r.Blocks.Count(); len(r.Blocks.Minus(w.done)) > 0 {
			// Each range splits the sets that every pick goes through.
			price[unproven] = 1 + float64(len(r.Blocks)/rangesPerSeal)
			// Each seal of a block is read and tried by whoever computes it.
			if !adds {
				price[repeats] = 1
			}
		}
	case record.Reveal, record.Ruling:
		price[waste] = weight(r) * (1 - float64(w.news(r).Count())/float64(r.Blocks.Count()))
		return price
	}
	if !adds {
		price[waste] = weight(r)
	}
	return price
}

// news returns the blocks on which a vote or a ruling would add something.
func (w *work) news(r *record.Record) record.Ranges {
	pl := w.plan
	// Only a search has rounds that others can know of first.
	madeUp := r.Round != record.Round{} && w.round.Added == record.ID{} && pl.manifest.Search == nil
	switch {
	case madeUp || pl.void(pl.header(r)):
		return nil
	case r.Kind == record.Ruling:
		return r.Blocks.Minus(w.ruled)
	case r.Kind == record.Reveal:
		return r.Blocks.Minus(w.done)
	}
	blocks := r.Blocks.Minus(w.done).Minus(w.sealed[pl.voterOf(&r.Author)])
	if r.Author.Chain.Last(w.pool.Identity.Mesh).Role == record.Open {
		// A crowd has as many voters as it likes.
		return blocks.Minus(w.sealed.atLeast(w.manifest.Quorum + 2))
	}
	return blocks
}

// matters reports whether a reveal or ruling would change the state of any block, however much else it repeats.
func (w *work) matters(r *record.Record) bool {
	if r.Kind != record.Reveal && r.Kind != record.Ruling || w.plan.void(w.plan.header(r)) {
		return false
	}
	if len(w.news(r)) > 0 || w.clearance.passed[r.ID] {
		return true
	}
	open := r.Blocks.Intersect(w.done).Minus(w.conflicted)
	if r.Kind == record.Reveal {
		// Under audits, a reveal that differs from a ruling exposes its voters.
		if open = open.Minus(w.disputed); w.manifest.Audit == 0 {
			open = open.Minus(w.ruled)
		}
	}
	return len(r.Outputs().Differ(w.outputs(open))) > 0
}
