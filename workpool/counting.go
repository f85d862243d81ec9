package workpool

import (
	"cmp"
	"maps"
	"slices"

	"github.com/covey-mesh/covey/ledger/record"
)

// Validity never changes, but counting does: a record is void once its author is
// revoked, and a vote once its voter is caught. This file works out what is left.

// voterOf returns whose vote a device casts in this project.
func (pl *plan) voterOf(c *record.Credential) record.Key {
	invite := c.Chain.Last(pl.pool.Identity.Mesh)
	if invite.Role == record.Open && pl.manifest.Crowd {
		return c.Node
	}
	return invite.Key
}

func headerOf(r *record.Record, voter record.Key) record.Header {
	return record.Header{
		ID: r.ID, Kind: r.Kind, Voter: voter, Blocks: r.Blocks, Computed: r.Computed, Round: r.Round,
		Node: r.Author.Node, Invite: r.Author.Chain.Path(),
	}
}

func (pl *plan) header(r *record.Record) record.Header { return headerOf(r, pl.voterOf(&r.Author)) }

func (pl *plan) void(h record.Header) bool {
	return (h.Kind == record.Seal || h.Kind == record.Reveal) && pl.caught[h.Voter] || pl.pool.withdrawn(pl.id, h, false)
}

// barred reports whether a device's new votes would be void.
func (pl *plan) barred(c *record.Credential) bool {
	return pl.caught[pl.voterOf(c)] && c.Node != pl.publisher || len(pl.pool.revocations) > 0 && pl.pool.Revoked(c.Chain.Path())
}

// judgeSelf works out whether this node stays out for good. A publisher whose voter is caught can still rule.
func (pl *plan) judgeSelf() {
	me := &pl.pool.Identity.Credential
	switch {
	case pl.pool.Revoked(me.Chain.Path()):
		pl.lacks = "its invite has been revoked"
	case pl.barred(me):
		pl.lacks = "an audit found a wrong result from its voter"
	case !pl.mayAuthor(record.Seal, me):
		pl.lacks = cmp.Or(pl.unable, "its invite is open, and the project does not say crowd = true")
	default:
		pl.lacks = pl.unable
	}
}

// votes returns who is behind each block of a reveal, leaving out void seals if asked to.
func (w *work) votes(r *record.Record, standing bool) (byVoter, record.Verdict) {
	outs := r.Outputs()
	w.opened = map[opening]record.Ranges{}
	votes := byVoter{w.plan.voterOf(&r.Author): r.Blocks}
	for _, id := range r.Cites {
		seal := w.pool.load(w.id, id)
		if seal == nil {
			return votes, record.Pending
		}
		if seal.Kind != record.Seal || seal.Round != r.Round {
			return votes, record.Invalid
		}
		if standing && w.plan.void(w.plan.header(seal)) {
			continue
		}
		voter := w.plan.voterOf(&seal.Author)
		all := outs.Open(seal)
		w.opened[opening{r.ID, id}] = all
		opened := all.Minus(votes[voter])
		if len(opened) == 0 {
			return votes, record.Invalid // or one reveal could make a node open one seal over and over
		}
		votes.add(voter, opened)
	}
	return votes, record.Accepted
}

// countable returns a record's header, with only the blocks on which it counts.
func (w *work) countable(r *record.Record) record.Header {
	h := w.plan.header(r)
	if r.Kind == record.Reveal && len(w.voidSeals.Intersect(r.Blocks)) > 0 {
		votes, _ := w.votes(r, true)
		h.Blocks = votes.atLeast(w.manifest.Quorum)
	}
	return h
}

// discard notes a void record.
func (w *work) discard(h record.Header) {
	w.remember()
	w.plan.voided++
	w.computed += uint64(h.Computed)
	switch h.Kind {
	case record.Seal:
		w.voidSeals = w.voidSeals.Union(h.Blocks)
	case record.Manifest:
		w.plan.cancelled, w.plan.orphaned = true, true
	}
}

// doubt has the next Step count a project again.
func (p *Pool) doubt(pl *plan) {
	if !pl.doubted {
		pl.doubted, p.doubted = true, append(p.doubted, pl)
	}
}

func (p *Pool) recountDoubted() {
	// Projects come from a map, and a seed must replay a run.
	slices.SortFunc(p.doubted, func(a, b *plan) int { return compareIDs(a.id, b.id) })
	for _, pl := range p.doubted {
		if pl.doubted = false; p.projects[pl.id] == pl {
			pl.recount()
			p.effects.Wake = p.now
		}
	}
	p.doubted = nil
}

// recount works a project's state out again from its stored records, if any is void.
func (pl *plan) recount() {
	headers := pl.pool.headers(pl.id)
	pl.weighEvidence(headers)
	pl.judgeSelf()
	// Records count again if the ruling or the revocation that voided them is void itself.
	revived := slices.ContainsFunc(headers, func(h record.Header) bool {
		return h.Kind == record.Ruling && pl.void(h) || pl.pool.withdrawn(pl.id, h, true)
	})
	if revived || pl.voided > 0 || slices.ContainsFunc(headers, pl.void) {
		pl.reset()
		pl.replay(headers, revived)
	}
	for _, w := range pl.sortedRounds() {
		w.leases = slices.DeleteFunc(w.leases, func(l *lease) bool { return l.Serial > 0 && pl.barred(l.author) })
		if pl.lacks != "" {
			w.picking.queue = nil
		}
		for _, f := range w.voting.holds {
			w.voting.held, w.voting.matchLater = w.voting.held.Union(f.blocks.Minus(w.done)), w.all
		}
		w.forgetVoidDraws()
		w.touch()
	}
}

// replay reads only the records whose stored headers may owe something to a void one, or all.
func (pl *plan) replay(headers []record.Header, distrust bool) {
	shown := map[*work]record.Ranges{}
	for _, h := range headers {
		w := pl.work(h.Round)
		w.remember()
		tainted := distrust || len(h.Differs)+len(h.Blocks.Intersect(shown[w]))+len(h.Blocks.Intersect(w.voidSeals)) > 0
		if h.Kind == record.Reveal || h.Kind == record.Ruling {
			shown[w] = shown[w].Union(h.Blocks)
		}
		if pl.void(h) {
			w.discard(h)
			continue
		}
		if !tainted || len(h.Blocks) == 0 {
			w.apply(h)
		} else if r := pl.pool.load(pl.id, h.ID); r != nil {
			var err error
			if h, err = w.count(r, w.countable(r)); err != nil {
				w.apply(h) // an output that is gone from disk spoils only the count of failed tasks
			}
		}
		w.review(h)
	}
	pl.enliven()
}

// reset forgets all that the records said, and keeps who is working on what.
func (pl *plan) reset() {
	pl.standing = standing{chain: pl.chain[:1:1]}
	for _, w := range pl.rounds {
		w.tally, w.clearance, w.live = newTally(pl, w.manifest), clearance{}, false
	}
	pl.derive()
}

func (pl *plan) sortedRounds() []*work {
	return slices.SortedFunc(maps.Values(pl.rounds), func(a, b *work) int { return compareIDs(a.name, b.name) })
}
