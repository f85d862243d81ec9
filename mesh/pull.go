package mesh

import (
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
)

const (
	// batchBytes is how much is fetched before it is handed to the node.
	batchBytes = 2 << 20
	// maxOpenSpans ends a catch-up with a peer whose answers only multiply.
	maxOpenSpans = 1 << 13
	// With so many records put off, a pull goes on to the next kind and leaves the rest for later.
	enoughPutOff = 256
	// An ended project needs no seals, and may have far more than the rations let in.
	// So they are fetched a few at first, and none for a while once one is delayed.
	fewSeals = 4
)

// order is that in which a project's records are fetched. Reveals bring the
// seals that they cite, which are then known to be no junk.
var order = []struct{ from, to record.Kind }{
	{0, record.Seal}, {record.Lease, record.Audit}, {record.Reveal, record.Lease}, {record.Audit, 0xff}, {record.Seal, record.Reveal},
}

// pull fetches what one member has of one project and this node lacks.
type pull struct {
	*Mesh
	visit   *visit
	tab     *tab
	wire    *wire
	project record.ID

	again  bool // the member has more that can be had soon
	putOff bool // it has records that cannot be had yet
	junk   int  // records put off since the last kind
	// eager has it try a manifest that is put off, since the end of a project makes room at once.
	eager bool
}

func (p *pull) run() error {
	if !p.turns.take(p) {
		return errUnfinished
	}
	defer p.turns.release(p)
	if held, _ := p.Catalog.has(p.project); !held && p.project != record.Members {
		if p.putOff = !p.eager && p.limits.isPutOff(p.project); p.putOff {
			return nil
		}
		p.Handler.CatchingUp(p.project, true)
		defer p.Handler.CatchingUp(p.project, false)
		if err := p.fetch(p.wire, []record.ID{p.project}, p.takeWithCites); err != nil {
			return err
		}
		if held, _ = p.Catalog.has(p.project); !held {
			return nil // its manifest is not one that this node accepts
		}
	}
	for _, kinds := range order {
		spare := kinds.from == record.Seal && p.Handler.Ended(p.project)
		if spare && p.limits.isPutOff(p.spareSeals()) {
			p.putOff = true
		} else if err := p.descend(span{From: place{byte(kinds.from)}, To: place{byte(kinds.to)}}, spare); err != nil {
			return err
		}
	}
	if p.again {
		return errUnfinished
	}
	return nil
}

// spareSeals names all of an ended project's seals, to put them off together.
func (p *pull) spareSeals() record.ID { return record.Sum(p.project[:]) }

// descend narrows a span down to the records that differ, so the traffic
// follows the difference and not the history.
func (p *pull) descend(whole span, spare bool) error {
	ours, _, _ := p.Catalog.look(p.project)
	p.junk = 0
	spans, atOnce := maxSpans, maxFetch
	if spare {
		spans, atOnce = 1, fewSeals
	}
	for open := []span{whole.of(ours)}; len(open) > 0; {
		n := max(0, len(open)-spans)
		a, err := p.ask(p.wire, request{Project: p.project, Spans: open[n:]})
		if err != nil {
			return err
		}
		if open = open[:n]; len(a.Parts) > maxSpans*parts || len(a.Places) > maxSpans*manyPlaces || len(open) > maxOpenSpans {
			return malformed{errors.New("the peer's answers break the limits")}
		}
		ours, _, _ = p.Catalog.look(p.project)
		// In no fixed order, so that junk cannot always stand before the rest.
		rand.Shuffle(len(a.Parts), func(i, j int) { a.Parts[i], a.Parts[j] = a.Parts[j], a.Parts[i] })
		hashed := 0
		for _, theirs := range a.Parts {
			s := theirs.of(ours)
			if hashed += s.Count; hashed > len(ours) {
				return malformed{errors.New("the peer's spans overlap")}
			} else if s != theirs {
				open = append(open, s)
			}
		}
		p.tab.charge(pulled, perPlace*time.Duration(hashed))
		var missing []record.ID
		for _, place := range a.Places {
			if ours.has(place) {
				continue
			} else if p.limits.isPutOff(place.id()) {
				p.putOff = true
			} else {
				missing = append(missing, place.id())
			}
		}
		for ; len(missing) > 0; atOnce = min(2*atOnce, maxFetch) {
			ids := first(missing, atOnce)
			missing = missing[len(ids):]
			switch err := p.fetch(p.wire, ids, p.takeWithCites); {
			case err != nil:
				return err
			case spare && p.junk > 0:
				p.limits.putOff(p.spareSeals())
				return nil
			case p.junk >= enoughPutOff:
				p.again = true
				return nil
			}
		}
	}
	return nil
}

// ask waits until the member's budget allows, and prices the answer.
func (p *pull) ask(w *wire, q request) (answer, error) {
	if err := p.tab.wait(p.visit.ctx, pulled); err != nil {
		return answer{}, err
	}
	a, err := w.ask(q)
	w.release()
	p.tab.charge(pulled, perRequest+perByte*time.Duration(w.size))
	return a, err
}

// fetch passes on, in batches, those of some records that the member supplies.
func (p *pull) fetch(w *wire, ids []record.ID, take func([]*record.Record) error) error {
	if err := p.tab.wait(p.visit.ctx, pulled); err != nil {
		return err
	}
	if err := w.send(&request{Project: p.project, Fetch: ids}); err != nil {
		return err
	}
	var batch []*record.Record
	size, since := 0, time.Now()
	for i, id := range ids {
		raw, err := w.receiveFrame()
		if err != nil {
			return err
		}
		if r, err := p.checker.Check(raw); err == nil && r.ID == id {
			batch, size = append(batch, r), size+len(raw)
		} else if len(raw) > 0 && record.Sum(raw) == id {
			p.limits.putOff(id)
			return malformed{err}
		} else { // its disk may be damaged
			p.tab.charge(pulled, perRequest+2*perByte*time.Duration(len(raw)))
		}
		// On a slow link a full batch takes minutes, and a break would lose it all.
		if size >= batchBytes || size > 0 && (i == len(ids)-1 || time.Since(since) > time.Second) {
			w.release()
			if err := take(batch); err != nil {
				return err
			}
			batch, size, since = nil, 0, time.Now()
		}
		if err := p.tab.wait(p.visit.ctx, pulled); err != nil && i < len(ids)-1 {
			return err
		}
	}
	return nil
}

// takeWithCites hands records to the node, and fetches the seals that they wait for.
func (p *pull) takeWithCites(batch []*record.Record) error {
	pending, err := p.take(batch)
	if err != nil {
		return err
	}
	var lacking []record.ID
	seen := map[record.ID]bool{}
	for _, r := range pending {
		for _, id := range r.Cites {
			if !seen[id] {
				seen[id] = true
				if held, _ := p.Handler.Raw(p.project, id); held == nil {
					lacking = append(lacking, id)
				}
			}
		}
	}
	p.tab.charge(pulled, perItem*time.Duration(len(seen)))
	if len(lacking) > 0 {
		// The first stream may be in the middle of an answer.
		w, hangUp, err := p.call(p.visit.ctx, p.visit.member.ID)
		if err != nil {
			return err
		}
		defer hangUp()
		for ids := range slices.Chunk(lacking, maxFetch) {
			if err := p.fetch(w, ids, func(seals []*record.Record) error { return p.leave(p.take(seals)) }); err != nil {
				return err
			}
		}
		return p.leave(p.take(pending))
	}
	return p.leave(pending, nil)
}

// take hands records to the node, and returns those that are pending.
func (p *pull) take(batch []*record.Record) (pending []*record.Record, _ error) {
	verdicts, err := p.Handler.Receive(p.visit.ctx, batch)
	if err != nil {
		return nil, err
	}
	for i, r := range batch {
		switch verdicts[i] {
		case record.Pending:
			pending = append(pending, r)
			continue
		case record.Accepted:
			// A lease is never stored, so no honest member lists one.
			if r.Kind == record.Lease {
				err = malformed{errors.New("a lease in a catch-up")}
			} else {
				p.turns.take(p)
			}
		case record.Invalid:
			err = malformed{errors.New("an invalid record")}
			fallthrough
		case record.Delayed:
			p.limits.putOff(r.ID)
			p.putOff, p.junk = true, p.junk+1
		}
		p.tab.settle(pulled, r, verdicts[i])
	}
	return pending, err
}

// leave gives up, for this pull, on records that are still pending.
func (p *pull) leave(pending []*record.Record, err error) error {
	for _, r := range pending {
		p.again = true
		p.tab.settle(pulled, r, record.Pending)
	}
	return err
}
