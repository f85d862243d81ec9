package workpool

import (
	"time"

	"github.com/covey-mesh/covey/ledger/record"
)

// patience is how long a node waits for what another should have done by now.
const patience = time.Second

// aging finds the blocks that stay in a set, by looking at it now and then.
type aging struct {
	at Time
	// old is the blocks that were in the set at both of the last two looks.
	last, old record.Ranges
}

// look takes another look at the set if a period has passed since the last.
func (w *work) look(a *aging, period time.Duration, set func() record.Ranges) {
	if !w.pool.due(a.at + period) {
		return
	}
	now := set()
	a.at, a.last, a.old = w.pool.now, now, now.Intersect(a.last)
	w.picking.exhausted = w.picking.exhausted && len(a.old) == 0
	w.pool.due(a.at + period)
}

// sweep notes which blocks are not getting done.
func (w *work) sweep() {
	if !w.running() {
		return
	}
	w.plan.dun()
	k := &w.picking
	w.look(&k.stuck, 2*patience, func() record.Ranges { return w.sealed.atLeast(w.manifest.Quorum) })
	if w.plan.lacks != "" {
		return
	}
	covered := func() record.Ranges { return w.covered(w.claims(everyLease)) }
	period := max(patience, w.blockTime()*3/2)
	w.look(&k.overdue[0], period, covered)
	period *= 8
	// A few long blocks must not draw every idle node. One that has no pace of
	// its own judges their length by the others' leases.
	if w.plan.pace == 0 && k.overdue[0].last.Count() <= uint64(len(w.leases)) {
		for _, l := range w.leases {
			if len(l.blocks) > 0 {
				period = max(period, l.Duration)
			}
		}
	}
	w.look(&k.overdue[1], period, covered)
	w.look(&k.overdue[2], 8*period, covered)
}

// mismatches returns blocks that a quorum has long sealed with no reveal, and
// that nobody else is seeing to. This node's voter may settle them.
func (w *work) mismatches(mine record.Ranges) record.Ranges {
	blocks := w.picking.stuck.old.Minus(w.done).Minus(w.sealed[w.plan.voter]).Minus(mine)
	for _, l := range w.leases {
		blocks = blocks.Minus(l.blocks)
	}
	return blocks
}

// overdue returns the blocks that an idle node should back up. The longer one
// has waited, the more backups it may have; in the end there is no cap, so that
// no number of hoarders can hold it.
func (w *work) overdue(mine record.Ranges) (blocks record.Ranges) {
	others, holders := byVoter{}, []record.Ranges(nil)
	for _, l := range w.leases {
		if l.voter == w.plan.voter {
			holders = append(holders, l.blocks)
		} else {
			others.add(l.voter, l.blocks)
		}
	}
	for _, voter := range others.sorted() {
		holders = append(holders, others[voter])
	}
	quorum := w.manifest.Quorum
	for i, a := range w.picking.overdue {
		if i < len(w.picking.overdue)-1 {
			a.old = a.old.Minus(overlap(holders, quorum+1+i))
		}
		blocks = blocks.Union(a.old)
	}
	// Computing again what its own voter sealed helps only where that could
	// end in a reveal, since the device that sealed it may be gone.
	useless := w.sealed[w.plan.voter].Minus(w.revealable())
	return blocks.Minus(w.done).Minus(mine).Minus(w.voting.held).Minus(useless)
}
