package mesh

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/covey-mesh/covey/ledger/record"
)

const (
	syncProtocol = "/covey/sync/1"
	maxFrame     = record.MaxBytes + 1024

	// One request asks about at most maxSpans spans, or for maxFetch records.
	maxSpans, maxFetch = 64, 1024
	// A span is answered with its places if it has at most fewPlaces, or at most
	// manyPlaces of which the asker lacks half. Otherwise it is cut in parts.
	fewPlaces, manyPlaces, parts = 32, 1024, 16
)

// request is one of four, told by which field is set: Spans, Fetch, Offer, or
// none of them, which asks for the summaries.
type request struct {
	// Tag is that of the summaries that the asker last caught up with.
	Tag     record.ID   `cbor:"1,keyasint,omitzero"`
	Project record.ID   `cbor:"2,keyasint,omitzero"`
	Spans   []span      `cbor:"3,keyasint,omitempty"`
	Fetch   []record.ID `cbor:"4,keyasint,omitempty"`
	Offer   []byte      `cbor:"5,keyasint,omitempty"`
}

// answer replies to all but Fetch, which gets a frame of bytes for each record.
type answer struct {
	Tag       record.ID `cbor:"1,keyasint,omitzero"`
	Summaries []summary `cbor:"2,keyasint,omitempty"`
	Parts     []span    `cbor:"3,keyasint,omitempty"`
	Places    []place   `cbor:"4,keyasint,omitempty"`
	Holds     bool      `cbor:"5,keyasint,omitempty"`
}

// span is the places from From up to To, and what its sender has there.
type span struct {
	_           struct{} `cbor:",toarray"`
	From, To    place
	Count       int
	Fingerprint record.ID
}

func (s span) of(ps places) span {
	ps = ps.within(s)
	s.Count, s.Fingerprint = len(ps), ps.fingerprint()
	return s
}

func (m *Mesh) serveSync(s network.Stream) {
	v, done := m.enter(s, &m.limits.syncs)
	if v == nil {
		return
	}
	defer done()
	w := newWire(s, maxFrame)
	defer w.Close()
	m.serve(v, w)
}

func (m *Mesh) serve(v *visit, w *wire) {
	t := m.tab(v)
	w.room, w.ctx = t.in, v.ctx
	for t.charge(served, perRequest); t.wait(v.ctx, served) == nil; {
		var q request
		err := w.receive(&q)
		t.charge(served, perRequest+perByte*time.Duration(w.size))
		if isBreach(err) || len(q.Spans) > maxSpans || len(q.Fetch) > maxFetch {
			t.fault()
			return
		}
		if err != nil || m.answer(v, w, &q) != nil {
			return
		}
	}
}

func (m *Mesh) answer(v *visit, w *wire, q *request) error {
	t := m.tab(v)
	var build func(*answer)
	switch {
	case len(q.Fetch) > 0:
		w.release()
		for _, id := range q.Fetch {
			// One that cannot be read goes as an empty frame.
			size, err := t.send(v.ctx, w, func() []byte { raw, _ := m.Handler.Raw(q.Project, id); return raw })
			if err != nil {
				return err
			}
			// A device may fetch all that there is, twice over.
			if size > 0 && t.supplied.Add(1) <= 2*m.Catalog.added.Load() {
				t.charge(served, -perRequest)
			} else {
				t.charge(served, perRequest/4+perByte*time.Duration(size))
			}
		}
		return nil
	case len(q.Offer) > 0:
		if err := t.wait(v.ctx, pushed); err != nil {
			return err
		}
		if m.judge(v.ctx, v, q.Offer) != record.Accepted {
			t.charge(pushed, perRecord) // nobody relays by offering
		}
		raw, _ := m.Handler.Raw(q.Project, record.Sum(q.Offer))
		return w.send(&answer{Holds: raw != nil})
	case len(q.Spans) > 0:
		build = func(a *answer) {
			all, _, _ := m.Catalog.look(q.Project)
			for _, s := range q.Spans {
				ours := all.within(s)
				a.compare(s, ours)
				t.charge(served, perPlace*time.Duration(len(ours)))
			}
		}
	default:
		build = func(a *answer) {
			summaries := m.Catalog.summaries()
			if a.Tag = record.Sum(record.Marshal(summaries)); a.Tag != q.Tag {
				a.Summaries = summaries
			}
			t.charge(served, perItem*time.Duration(len(summaries)))
		}
	}
	w.release()
	size, err := t.send(v.ctx, w, func() []byte {
		var a answer
		build(&a)
		return record.Marshal(&a)
	})
	t.charge(served, perByte*time.Duration(size))
	return err
}

// send writes a frame once its member's budget and room allow. No frame is kept
// waiting for room, so members that do not read hold little memory.
func (t *tab) send(ctx context.Context, w *wire, frame func() []byte) (size int64, _ error) {
	if err := t.wait(ctx, served); err != nil {
		return 0, err
	}
	t.reading.Lock()
	data := frame()
	size = int64(len(data))
	fits := size <= smallFrame || t.out.TryAcquire(size)
	t.reading.Unlock()
	if !fits {
		if err := t.out.Acquire(ctx, min(size, frameRoom)); err != nil {
			return 0, err
		}
		data = frame()
	}
	if size > smallFrame {
		defer t.out.Release(min(size, frameRoom))
	}
	return size, w.sendFrame(data)
}

// compare adds what the asker needs to find what it lacks of ours in a span.
func (a *answer) compare(theirs span, ours places) {
	switch n := len(ours); {
	case n == 0 || n == theirs.Count && ours.fingerprint() == theirs.Fingerprint:
	case n <= fewPlaces || n <= manyPlaces && theirs.Count <= n/2:
		a.Places = append(a.Places, ours...)
	default:
		for i := range parts {
			part := span{From: ours[i*n/parts], To: theirs.To}
			if i < parts-1 {
				part.To = ours[(i+1)*n/parts]
			}
			a.Parts = append(a.Parts, part.of(ours))
		}
	}
}

// call opens a sync stream that ends with ctx. The caller must call hangUp.
func (m *Mesh) call(ctx context.Context, p peer.ID) (w *wire, hangUp func(), err error) {
	v := m.roster.find(p)
	if v == nil || !v.isMember() {
		return nil, nil, network.ErrNoConn
	}
	s, stop, err := m.openInTurn(ctx, v, syncProtocol)
	if err != nil {
		return nil, nil, err
	}
	w = newWire(s, maxFrame)
	w.room, w.ctx = m.tab(v).in, ctx
	return w, func() { w.Close(); stop() }, nil
}

func (w *wire) ask(q request) (a answer, err error) {
	if err := w.send(&q); err != nil {
		return a, err
	}
	err = w.receive(&a)
	return a, err
}

// Deliver offers a record to the connected members, and returns nil as soon as
// one has it on disk. The word of a device on an open invite does not count.
func (m *Mesh) Deliver(ctx context.Context, r *record.Record) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	members := slices.DeleteFunc(m.roster.members(), func(v *visit) bool { return v.member.Voter.Role == record.Open })
	members = members[:min(len(members), 8)]
	holds := make(chan bool, len(members))
	for _, v := range members {
		go func() {
			var a answer
			if w, hangUp, err := m.call(ctx, v.member.ID); err == nil {
				a, _ = w.ask(request{Project: r.Project, Offer: r.Raw})
				hangUp()
			}
			holds <- a.Holds
		}()
	}
	for range members {
		if <-holds {
			return nil
		}
	}
	return errors.New("no other node holds it yet")
}
