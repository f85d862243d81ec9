package mesh

import (
	"context"
	"errors"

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
	w := newWire(s, maxFrame)
	defer w.Close()
	for {
		var q request
		if w.receive(&q) != nil || len(q.Spans) > maxSpans || len(q.Fetch) > maxFetch || m.answer(w, &q) != nil {
			return
		}
	}
}

func (m *Mesh) answer(w *wire, q *request) error {
	var a answer
	switch {
	case len(q.Fetch) > 0:
		for _, id := range q.Fetch {
			raw, _ := m.Handler.Raw(q.Project, id) // one that cannot be read goes as an empty frame
			if err := w.sendFrame(raw); err != nil {
				return err
			}
		}
		return nil
	case len(q.Offer) > 0:
		m.judge(m.ctx, w.Conn().RemotePeer(), q.Offer)
		raw, _ := m.Handler.Raw(q.Project, record.Sum(q.Offer))
		a.Holds = raw != nil
	case len(q.Spans) > 0:
		all, _, _ := m.Catalog.look(q.Project)
		for _, s := range q.Spans {
			a.compare(s, all.within(s))
		}
	default:
		summaries := m.Catalog.summaries()
		if a.Tag = record.Sum(record.Marshal(summaries)); a.Tag != q.Tag {
			a.Summaries = summaries
		}
	}
	return w.send(&a)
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
	s, stop, err := m.open(ctx, p, syncProtocol)
	if err != nil {
		return nil, nil, err
	}
	return newWire(s, maxFrame), func() { stop(); s.Close() }, nil
}

func (w *wire) ask(q request) (a answer, err error) {
	if err := w.send(&q); err != nil {
		return a, err
	}
	err = w.receive(&a)
	return a, err
}

// Deliver offers a record to the connected members, and returns nil as soon as
// one has it on disk.
func (m *Mesh) Deliver(ctx context.Context, r *record.Record) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	members := m.roster.members()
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
