package workpool

import (
	"maps"
	"math"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
)

// picking is the blocks that a node has taken, and what it needs to take more.
type picking struct {
	// queue is leased and not started.
	queue record.Ranges
	// Of the blocks taken, backups were taken although others had them, and
	// rulings were taken to be ruled on.
	backups, rulings record.Ranges
	// The cursors follow the last fresh and unpaired blocks taken. Going on from
	// there keeps the sets of blocks to a few ranges, however large the project.
	freshCursor, unpairedCursor uint64
	// exhausted saves looking again until something changes.
	exhausted bool
	// clash is set when another node has leased some of the same blocks.
	clash bool

	// padding is how many of the leases are so.
	padding int

	stuck   aging
	overdue [3]aging
}

// leaseSpan is how much work a node takes at once. It grows with the mesh, so
// that each node hears about as many leases a second.
func (w *work) leaseSpan() time.Duration {
	return time.Second * time.Duration(max(8, len(w.leases)-w.picking.padding)) / 8
}

// rates returns the blocks a second of this node and of the whole mesh. A node
// that has not said its pace is taken to match this one's.
func (w *work) rates() (own, mesh float64) {
	pace := w.plan.pace
	own = float64(w.pool.Cores) / pace.Seconds()
	mesh = own
	for _, l := range w.leases {
		if l.padding {
			continue
		} else if l.able() && l.Pace > 0 {
			// One boastful node must not shrink the others' leases to nothing.
			mesh += min(float64(l.Cores)/l.Pace.Seconds(), 64*own)
		} else if l.able() {
			mesh += float64(l.Cores) / pace.Seconds()
		}
	}
	return own, mesh
}

// leaseSize returns how many blocks to take, when the mesh has that many
// computations left: a span's worth, or half this node's share if that is less.
func (w *work) leaseSize(left uint64) uint64 {
	if w.plan.pace == 0 {
		return 1
	}
	own, mesh := w.rates()
	share := max(float64(left)*own/mesh/2, own*shortestJob.Seconds())
	return max(1, uint64(min(share, own*w.leaseSpan().Seconds())))
}

// claims returns each voter's seals, with the leases that keep says count as seals.
func (w *work) claims(keep func(*lease) bool) byVoter {
	claims := maps.Clone(w.sealed)
	for _, l := range w.leases {
		if len(l.blocks) > 0 && keep(l) {
			claims.add(l.voter, l.blocks.Minus(w.done))
		}
	}
	return claims
}

func everyLease(*lease) bool { return true }

// covered returns the blocks on which a vote by this node would add nothing to the claims.
func (w *work) covered(claims byVoter) record.Ranges {
	return claims.atLeast(w.manifest.Quorum).Union(claims[w.plan.voter])
}

// pick refills an empty queue, if there are blocks that this node should compute.
func (w *work) pick() {
	k := &w.picking
	if k.exhausted || w.plan.lacks != "" || !w.running() || !w.pool.due(w.plan.resumeAt) {
		return
	}
	mine := w.mine()
	k.backups, k.rulings = k.backups.Intersect(mine), k.rulings.Intersect(mine)
	claims := w.claims(everyLease)
	claims.add(w.plan.voter, mine.Minus(w.done))
	undone := w.all.Minus(w.done)
	claimed := claims.atLeast(1)
	fresh := undone.Minus(claimed)
	unpaired := claimed.Minus(claims.atLeast(w.manifest.Quorum))
	open := unpaired.Minus(claims[w.plan.voter])
	rulable := w.rulable().Minus(mine)

	want := w.leaseSize(fresh.Count()*uint64(w.manifest.Quorum) + unpaired.Count() + rulable.Count())
	var taken record.Ranges
	take := func(from record.Ranges, cursor *uint64) record.Ranges {
		got := w.draw(from.Minus(taken), *cursor, want)
		if len(got) > 0 {
			*cursor = got.End()
		}
		taken, want = taken.Union(got), want-got.Count()
		return got
	}
	pairing := &k.unpairedCursor

	k.rulings = k.rulings.Union(take(rulable.Intersect(w.disputed), pairing))
	k.backups = k.backups.Union(take(w.mismatches(mine), new(uint64)))
	if suspects := w.suspects(); len(suspects) > 0 {
		take(suspects.Intersect(open.Union(fresh)), new(uint64))
		k.rulings = k.rulings.Union(take(suspects.Intersect(rulable), new(uint64)))
	}
	// A voter with over a third of the unpaired blocks would otherwise be left
	// with them at the end, when nobody else has anything to do.
	for _, voter := range claims.sorted() {
		if 3*claims[voter].Intersect(unpaired).Count() > unpaired.Count() {
			take(claims[voter].Intersect(open), pairing)
		}
	}
	if w.backlogged(unpaired) {
		take(open, pairing)
		k.rulings = k.rulings.Union(take(rulable, pairing))
	}
	take(fresh, &k.freshCursor)
	take(open, pairing)
	k.rulings = k.rulings.Union(take(rulable, pairing))
	if len(taken) == 0 {
		overdue := w.overdue(mine)
		want = w.leaseSize(overdue.Count())
		k.backups = k.backups.Union(take(overdue, new(uint64)))
	}

	k.queue = taken
	k.exhausted = len(taken) == 0
	w.own.stale = w.own.stale || len(taken) > 0
}

// backlogged reports whether more than two spans of the mesh's work lack a voter.
func (w *work) backlogged(unpaired record.Ranges) bool {
	if w.plan.pace == 0 {
		return false
	}
	_, mesh := w.rates()
	return float64(unpaired.Count()) > mesh*2*w.leaseSpan().Seconds()
}

// draw returns up to n blocks of a set, going round from start if the set has
// it, and otherwise from a random block, so that nodes seldom pick alike.
func (w *work) draw(from record.Ranges, start, n uint64) record.Ranges {
	if n == 0 || len(from) == 0 {
		return nil
	}
	var skip uint64
	if start > 0 && from.Has(start) {
		skip = from.Intersect(record.Span(0, start)).Count()
	} else {
		skip = w.pool.rng.Uint64N(from.Count())
	}
	got := from.Slice(skip, n)
	return got.Union(from.Slice(0, min(skip, n-got.Count())))
}

// dropUnneeded gives up blocks that are done, that were lost in a clash, or
// that have turned out to be far more than a lease's worth.
func (w *work) dropUnneeded() {
	k, mine := &w.picking, w.mine()
	unneeded := mine.Intersect(w.done).Minus(w.disputed.Intersect(k.rulings))
	if !w.running() {
		unneeded = mine
	}
	lost := unneeded
	if k.clash {
		senior := w.claims(func(l *lease) bool { return w.outranks(l.node, w.pool.me) })
		lost, k.clash = lost.Union(mine.Intersect(w.covered(senior)).Minus(k.backups).Minus(k.rulings)), false
	}
	before := k.queue.Count()
	k.queue = k.queue.Minus(lost)
	if most := w.leaseSize(math.MaxUint64); k.queue.Count() > 2*most {
		k.queue = k.queue.Slice(0, most)
	}
	w.own.stale = w.own.stale || k.queue.Count() < before
	for _, j := range w.pool.jobs {
		// A job that is well under way is not given up for another node's lease,
		// which may be a backup of this very job.
		spare := unneeded
		if w.pool.now-j.started < patience {
			spare = lost
		}
		if j.work == w && len(spare) > 0 && len(j.Blocks.Minus(spare)) == 0 {
			w.pool.stop(j)
		}
	}
}

// rulable returns the blocks that the publisher's node should rule on: disputed
// ones, and those that every voter within reach has sealed to no avail.
func (w *work) rulable() record.Ranges {
	if w.pool.me != w.plan.publisher {
		return nil
	}
	return w.deadlocked(w.awaited()).Union(w.disputed)
}

// deadlocked returns the blocks to which none of these voters can add a vote,
// unless a reveal may yet come.
func (w *work) deadlocked(voters []record.Key) record.Ranges {
	blocks := w.all
	for _, voter := range voters {
		blocks = blocks.Intersect(w.sealed[voter])
	}
	return blocks.Minus(w.sealed.atLeast(w.manifest.Quorum).Minus(w.picking.stuck.old))
}
