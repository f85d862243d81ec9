package workpool

import (
	"time"

	"github.com/covey-mesh/covey/ledger/record"
)

// A lease is a promise to vote. While a voter is behind with its votes its
// leases count for nothing, and as soon as it catches up they count again. So a
// hoarder soon stops mattering, and a slow or frozen device loses nothing by it.

const (
	// A voter must vote on one in dueShare of the blocks that it has leased, within a grace.
	dueShare = 8
	// The publisher waits for a silent voter for longestSilence, or for as long as silentBlocks take it.
	longestSilence, silentBlocks = 20 * time.Second, 64
	// believedCores is the most cores that are taken to explain a voter's leases.
	believedCores = 64
	// dunPeriod is the time between looks at the debts, while any blocks are leased.
	dunPeriod = patience / 4
)

// debts is what each voter has leased of a project and not yet voted on.
type debts struct {
	of       map[record.Key]*debt
	at, next Time
}

type debt struct {
	// leased is the most open blocks in its leases of late.
	leased uint64
	// Since it was last even it has voted on so many blocks, and held leases for so long.
	voted uint64
	held  time.Duration
	// silent is for how long it has been able to add a vote, and has not.
	silent time.Duration
	// proven is set by its first vote.
	proven bool

	behind bool // its leases do not count
	quiet  bool // its devices do not count toward the speed of the mesh
	mute   bool // the publisher does not wait for it
}

func (d *debts) open(voter record.Key) *debt {
	if d.of[voter] == nil {
		note(&d.of, voter, &debt{})
	}
	return d.of[voter]
}

// debtOf returns a device's voter's. The devices of a crowd share their invite's until they have voted.
func (pl *plan) debtOf(author *record.Credential) *debt {
	if d := pl.debts.of[pl.voterOf(author)]; d != nil {
		return d
	}
	return pl.debts.open(author.Chain.Last(pl.pool.Identity.Mesh).Key)
}

// repay takes note of a vote. A late one counts too, since its voter did the work.
func (w *work) repay(r *record.Record) {
	blocks, voter := r.Blocks, w.plan.voterOf(&r.Author)
	if r.Kind == record.Seal {
		blocks = blocks.Minus(w.sealed[voter])
	}
	if len(blocks) == 0 || !w.open() {
		return
	}
	w.plan.debtOf(&r.Author).silent = 0
	d := w.plan.debts.open(voter)
	d.proven, d.silent, d.quiet, d.mute = true, 0, false, false
	if d.voted += blocks.Count(); d.voted*dueShare >= d.leased {
		d.voted, d.held = 0, 0
		if d.behind {
			w.plan.debts.next = w.pool.now
		}
	}
}

// dun works out whose leases count, in all the project's running rounds.
func (pl *plan) dun() {
	p, debts := pl.pool, &pl.debts
	if !p.due(debts.next) {
		return
	}
	// Time for which this node was itself frozen is held against nobody.
	elapsed := min(p.now-debts.at, patience)
	var (
		rounds          []*work
		busy            time.Duration // the rounds that share this node's cores, and so the others'
		blockTime, span time.Duration
	)
	for _, w := range p.active {
		if len(w.picking.queue)+len(w.computing) > 0 {
			busy++
		}
		if w.plan == pl && w.running() {
			rounds, blockTime, span = append(rounds, w), max(blockTime, w.blockTime()), max(span, w.voteSpan())
		}
	}
	busy = max(1, busy)
	grace := busy * (patience + 2*span + 3*blockTime)

	debts.at, debts.next = p.now, p.now+patience
	for d, now := range pl.claimsOf(rounds) {
		// A hoarder gains little by letting go for a moment.
		d.leased = max(now.blocks, d.leased*7/8)
		if now.blocks > 0 {
			d.held, debts.next = d.held+min(elapsed, 2*dunPeriod), p.now+dunPeriod
		}
		if now.wanted {
			d.silent += elapsed
		}
		// A block or two for each core may be long ones, which backups see to.
		long := d.leased <= 2*min(now.cores, believedCores) && (d.proven || pl.pace == 0)
		d.behind, d.quiet = d.held > grace && !long, d.silent > grace
		d.mute = pl.pace > 0 && d.silent > max(longestSilence, busy*silentBlocks*blockTime)
	}
	for _, w := range rounds {
		w.weighLeases()
	}
	p.due(debts.next)
}

// claim is what a voter's leases say now.
type claim struct {
	blocks, cores uint64
	// wanted is set if there is a block to which it could add a vote.
	wanted bool
}

func (pl *plan) claimsOf(rounds []*work) map[*debt]claim {
	all := map[*debt]claim{}
	for _, w := range rounds {
		undone, leased, cores := w.all.Minus(w.done), map[*debt]record.Ranges{}, map[*debt]uint64{}
		for _, l := range w.leases {
			if l.Serial == 0 || l.lapsed {
				continue
			}
			d, sealed := pl.debtOf(l.author), w.sealed[l.voter]
			leased[d], cores[d] = leased[d].Union(l.claimed.Minus(w.done).Minus(sealed)), cores[d]+uint64(l.Cores)
			c := all[d]
			c.wanted = c.wanted || l.able() && sealed.Count() < undone.Count()
			all[d] = c
		}
		for d, blocks := range leased {
			c := all[d]
			c.blocks, c.cores = c.blocks+blocks.Count(), max(c.cores, cores[d])
			all[d] = c
		}
	}
	return all
}

// weighLeases sets what each lease counts for.
func (w *work) weighLeases() {
	seen := map[*debt]bool{}
	w.picking.padding = 0
	for _, l := range w.leases {
		if l.Serial == 0 {
			continue
		}
		d, before := w.plan.debtOf(l.author), len(l.blocks)
		if l.blocks = l.claimed; d.behind {
			l.blocks, w.picking.exhausted = nil, w.picking.exhausted && before == 0
		}
		// Devices cost nothing to make up.
		if l.padding, seen[d] = d.behind || d.quiet || seen[d] && !d.proven, true; l.padding {
			w.picking.padding++
		}
	}
}

// awaited returns the able voters that have not been silent for too long.
func (w *work) awaited() (voters []record.Key) {
	if w.staysOut() == "" {
		voters = append(voters, w.plan.voter)
	}
	for _, l := range w.leases {
		if l.able() && (l.Serial == 0 || !w.plan.debtOf(l.author).mute) {
			voters = append(voters, l.voter)
		}
	}
	return voters
}
