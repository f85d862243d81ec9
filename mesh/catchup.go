package mesh

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
)

const (
	// A node catches up from a random member every busyPeriod while a project
	// runs, and otherwise every idlePeriod.
	busyPeriod, idlePeriod = 2 * time.Second, 30 * time.Second
	// Catch-ups from one member are at least shortestRest apart. After one that
	// fell short, the rest doubles.
	shortestRest = 50 * time.Millisecond
	// batchBytes is how much is fetched before it is handed to the node.
	batchBytes = 2 << 20
	// maxOpenSpans ends a catch-up with a peer whose answers only multiply.
	maxOpenSpans = 1 << 16
)

var errUnfinished = errors.New("the catch-up is unfinished")

// reconcile repairs whatever gossip has dropped.
func (m *Mesh) reconcile() {
	ticker := time.NewTicker(busyPeriod)
	defer ticker.Stop()
	for idle := time.Duration(0); ; idle += busyPeriod {
		select {
		case <-m.ctx.Done():
			return
		case <-ticker.C:
		}
		if members := m.roster.members(); len(members) > 0 && (idle >= idlePeriod || m.Handler.Busy()) {
			signal(members[rand.IntN(len(members))].hurry)
			idle = 0
		}
	}
}

// follow catches up from one member whenever asked to, for as long as it stays.
func (m *Mesh) follow(v *visit) {
	var tag record.ID
	for rest := shortestRest; ; {
		select {
		case <-v.ctx.Done():
			return
		case <-v.hurry:
		}
		err := m.catchUp(v, &tag)
		switch {
		case err == nil:
			rest = shortestRest
		case errors.Is(err, errUnfinished):
			rest = min(2*rest, busyPeriod)
		default: // the network or this node's disk is failing
			rest = min(2*rest, idlePeriod)
		}
		if err != nil {
			signal(v.hurry)
		}
		select {
		case <-v.ctx.Done():
		case <-time.After(rest):
		}
	}
}

func (m *Mesh) catchUp(v *visit, tag *record.ID) error {
	w, hangUp, err := m.call(v.ctx, v.member.ID)
	if err != nil {
		return err
	}
	defer hangUp()
	a, err := w.ask(request{Tag: *tag})
	if err != nil {
		return err
	}
	var unfinished error
	for _, s := range a.Summaries {
		if _, fingerprint, wanted := m.Catalog.look(s.Project); !wanted || fingerprint == s.Fingerprint {
			continue
		}
		p := pull{Mesh: m, ctx: v.ctx, wire: w, project: s.Project}
		if err := p.run(); errors.Is(err, errUnfinished) {
			unfinished = err
		} else if err != nil {
			return err
		}
	}
	if unfinished == nil {
		*tag = a.Tag
	}
	return unfinished
}

// pull fetches what one member has of one project and this node lacks.
type pull struct {
	*Mesh
	ctx     context.Context
	wire    *wire
	project record.ID
	pending bool // some record depended on one that came to the member meanwhile
}

func (p *pull) run() error {
	if !p.turns.take(p) {
		return errUnfinished
	}
	defer p.turns.release(p)
	if ours, _, _ := p.Catalog.look(p.project); len(ours) == 0 {
		p.Handler.CatchingUp(p.project, true)
		defer p.Handler.CatchingUp(p.project, false)
		if err := p.fetch([]record.ID{p.project}); err != nil {
			return err
		}
		if ours, _, _ = p.Catalog.look(p.project); len(ours) == 0 {
			return nil // its manifest is not one that this node accepts
		}
	}
	// Seals go first, since reveals cite them.
	reveals := place{byte(record.Reveal)}
	for _, s := range []span{{To: reveals}, {From: reveals, To: place{0xff}}} {
		if err := p.descend(s); err != nil {
			return err
		}
	}
	if p.pending {
		return errUnfinished
	}
	return nil
}

// descend narrows a span down to the records that differ, so the traffic
// follows the difference and not the history.
func (p *pull) descend(whole span) error {
	ours, _, _ := p.Catalog.look(p.project)
	for open := []span{whole.of(ours)}; len(open) > 0; {
		n := max(0, len(open)-maxSpans)
		a, err := p.wire.ask(request{Project: p.project, Spans: open[n:]})
		if err != nil {
			return err
		}
		if open = open[:n]; len(a.Parts) > maxSpans*parts || len(open) > maxOpenSpans {
			return errors.New("the peer's answers break the limits")
		}
		ours, _, _ = p.Catalog.look(p.project)
		for _, theirs := range a.Parts {
			if s := theirs.of(ours); s != theirs {
				open = append(open, s)
			}
		}
		var missing []record.ID
		for _, place := range a.Places {
			if !ours.has(place) {
				missing = append(missing, place.id())
			}
		}
		for ids := range slices.Chunk(missing, maxFetch) {
			if err := p.fetch(ids); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pull) fetch(ids []record.ID) error {
	if err := p.wire.send(&request{Project: p.project, Fetch: ids}); err != nil {
		return err
	}
	var batch []*record.Record
	size := 0
	for i, id := range ids {
		raw, err := p.wire.receiveFrame()
		if err != nil {
			return err
		}
		if r, err := p.checker.Check(raw); err == nil && r.ID == id {
			batch, size = append(batch, r), size+len(raw)
		}
		if size < batchBytes && i < len(ids)-1 {
			continue
		}
		verdicts, err := p.Handler.Receive(p.ctx, batch)
		if err != nil {
			return err
		}
		if slices.Contains(verdicts, record.Accepted) {
			p.turns.take(p)
		}
		p.pending = p.pending || slices.Contains(verdicts, record.Pending)
		batch, size = nil, 0
	}
	return nil
}

// turns keeps a node from fetching one project from many members at once. A
// pull that brings nothing new for a while loses its turn.
type turns struct {
	mu      sync.Mutex // guards current
	current map[record.ID]turn
}

type turn struct {
	pull  *pull
	since time.Time
}

// take starts or renews a pull's turn, unless it is another's.
func (t *turns) take(p *pull) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if c, taken := t.current[p.project]; taken && c.pull != p && time.Since(c.since) < busyPeriod {
		return false
	}
	if t.current == nil {
		t.current = map[record.ID]turn{}
	}
	t.current[p.project] = turn{p, time.Now()}
	return true
}

func (t *turns) release(p *pull) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current[p.project].pull == p {
		delete(t.current, p.project)
	}
}
