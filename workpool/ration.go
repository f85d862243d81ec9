package workpool

import (
	"slices"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

// A valid record is never refused, since nodes must agree whatever the order of
// arrival. But an invite has rations for records that are not results, and
// beyond one of them its records wait until time or useful work has restored it.

// meter is one of an invite's rations.
type meter int

const (
	waste    meter = iota // bytes of records that add nothing
	repeats               // seals of open blocks that its voter has sealed already
	unproven              // seals that no reveal has opened
	rounds                // rounds that it is the first to name
	projects
	leases
	lateLeases // on finished rounds: anyone can replay those, so they are kept apart
	meters
)

var allowances = [meters]struct{ atOnce, perSecond float64 }{
	waste:      {16 << 20, 4 << 10},
	repeats:    {32, 0.1},
	unproven:   {4096, 32},
	rounds:     {16384, 1},
	projects:   {4096, 0.1},
	leases:     {2048, 50},
	lateLeases: {256, 10},
}

const (
	// recordWeight is what a record counts for as waste, beyond its bytes.
	recordWeight = 16 << 10
	// sealBytes is what a seal holds for each block.
	sealBytes = uint64(len(record.ID{}))
	// A seal counts once more for each rangesPerSeal, and a project for each bytesPerProject.
	rangesPerSeal, bytesPerProject = 8, 64 << 10
	// An invite may send more leases: each second for each running round and connected device, and for each useful reveal.
	leasesPerRound, leasesPerReveal = 0.2, 8
	// With maxRunning projects running, an invite's next comes every projectGap.
	maxRunning, projectGap = 256, time.Minute
	// maxNotes bounds the seals that are pledged, and those that are cited. A full set starts afresh.
	maxNotes = 1 << 16
)

// rations is what each invite may still make this node keep.
type rations struct {
	accounts map[record.Key]*account
	// pledges has the seals whose cost a reveal may yet return.
	pledges map[record.ID]pledge
	// cited has who is waiting for a seal.
	cited map[record.ID]*account
}

type amounts [meters]float64

type account struct {
	spent amounts
	at    Time

	running     []record.ID
	lastProject Time
}

// pledge is what each block of a seal has cost its author, and whoever had it let in by citing it.
type pledge struct {
	blocks          record.Ranges
	author, citer   *account
	unproven, bytes float64
}

func (p *Pool) account(author *record.Credential) *account {
	invite := author.Chain.Last(p.Identity.Mesh).Key
	a := p.rations.accounts[invite]
	if a == nil {
		a = &account{at: p.now}
		note(&p.rations.accounts, invite, a)
	}
	elapsed := (p.now - a.at).Seconds()
	for m := range meters {
		a.restore(m, allowances[m].perSecond*elapsed)
	}
	for _, q := range p.peers {
		if q.voter == invite {
			a.restore(leases, leasesPerRound*float64(len(p.active))*elapsed)
		}
	}
	a.at = p.now
	return a
}

func note[K comparable, V any](notes *map[K]V, key K, value V) {
	if *notes == nil || len(*notes) >= maxNotes {
		*notes = map[K]V{}
	}
	(*notes)[key] = value
}

func (a *account) restore(m meter, amount float64) { a.spent[m] -= min(amount, max(0, a.spent[m])) }

func (a *account) has(m meter) bool { return a.spent[m] < allowances[m].atOnce }

func (a *account) take(m meter) bool {
	if !a.has(m) {
		return false
	}
	a.spent[m]++
	return true
}

func weight(r *record.Record) float64 { return float64(len(r.Raw) + recordWeight) }

// Offer is Receive, except that a record beyond its author's rations is Delayed.
func (p *Pool) Offer(r *record.Record) record.Verdict {
	if r.Kind == record.Lease || r.Kind == record.Revocation || p.removed[r.Project] {
		return p.Receive(r)
	}
	author, citer := p.account(&r.Author), p.rations.cited[r.ID]
	delete(p.rations.cited, r.ID)
	if !p.exceeds(author, r) {
		citer = nil
	} else if r.Kind != record.Seal || citer == nil || !citer.has(waste) {
		return record.Delayed
	}
	verdict := p.Receive(r)
	switch {
	case verdict == record.Accepted && citer != nil:
		// Otherwise a flooder could hold up every reveal that cites it.
		lent := p.rations.pledges[r.ID]
		lent.citer, citer.spent[waste] = citer, citer.spent[waste]+weight(r)
		p.rations.pledges[r.ID] = lent
	case verdict == record.Pending && r.Kind == record.Reveal && author.has(waste):
		for _, id := range r.Cites {
			note(&p.rations.cited, id, author)
		}
	}
	return verdict
}

func (p *Pool) exceeds(a *account, r *record.Record) bool {
	pl := p.projects[r.Project]
	if pl == nil {
		return r.Kind == record.Manifest && (!a.has(projects) || p.now < a.lastProject+projectGap && p.runs(a) >= maxRunning)
	}
	for m := range meters {
		if !a.has(m) {
			if w := pl.work(r.Round); w.price(r)[m] > 0 && p.load(r.Project, r.ID) == nil && (m != waste || !w.matters(r)) {
				return true
			}
		}
	}
	return false
}

// runs counts an invite's running projects.
func (p *Pool) runs(a *account) int {
	a.running = slices.DeleteFunc(a.running, func(id record.ID) bool { return p.State(id) != project.Running })
	return len(a.running)
}

// book takes note of a valid record that is about to be counted.
func (w *work) book(r *record.Record) {
	p, price := w.pool, w.price(r)
	a := p.account(&r.Author)
	for m := range meters {
		a.spent[m] += price[m]
	}
	switch r.Kind {
	case record.Manifest:
		p.runs(a)
		a.running, a.lastProject = append(a.running, r.ID), p.now
	case record.Seal:
		n := float64(r.Blocks.Count())
		note(&p.rations.pledges, r.ID, pledge{blocks: r.Blocks, author: a, unproven: price[unproven] / n, bytes: weight(r) / n})
		w.repay(r)
	case record.Reveal, record.Ruling:
		news := w.news(r).Count()
		useful := news > 0
		if useful {
			a.spent[waste] -= weight(r) - price[waste]
			a.restore(leases, leasesPerReveal)
		}
		if r.Kind == record.Ruling {
			// A lone publisher seals what it rules on, and a seal can outweigh an output.
			a.spent[waste] -= float64(news * sealBytes)
		}
		for _, id := range r.Cites {
			p.redeem(id, r.Blocks, useful)
		}
		w.repay(r)
	}
}

// redeem returns what a seal has cost, as far as a reveal covers it.
func (p *Pool) redeem(seal record.ID, revealed record.Ranges, useful bool) {
	lent, found := p.rations.pledges[seal]
	if !found {
		return
	}
	n := float64(lent.blocks.Intersect(revealed).Count())
	if lent.author.restore(unproven, n*lent.unproven); useful {
		lent.author.spent[waste] -= n * lent.bytes
		lent.author.restore(leases, leasesPerReveal)
		if lent.citer != nil {
			lent.citer.spent[waste] -= n * lent.bytes
		}
	}
	if lent.blocks = lent.blocks.Minus(revealed); len(lent.blocks) > 0 {
		p.rations.pledges[seal] = lent
	} else {
		delete(p.rations.pledges, seal)
	}
}
