package mesh

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/covey-mesh/covey/ledger/record"
)

// script is a stream whose other end has said all that it will.
type script struct {
	network.Stream
	said  *bytes.Reader
	heard bytes.Buffer
}

func (s *script) Read(p []byte) (int, error)     { return s.said.Read(p) }
func (s *script) Write(p []byte) (int, error)    { return s.heard.Write(p) }
func (*script) SetReadDeadline(time.Time) error  { return nil }
func (*script) SetWriteDeadline(time.Time) error { return nil }

func frames(values ...any) (data []byte) {
	for _, v := range values {
		frame, isRaw := v.([]byte)
		if !isRaw {
			frame = record.Marshal(v)
		}
		data = append(binary.AppendUvarint(data, uint64(len(frame))), frame...)
	}
	return data
}

// offline returns a member with no host, and a visit from another. A rest ends the visit, and so the run.
func offline(t *testing.T, records ...*record.Record) (*member, *visit) {
	m := &member{catalog: NewCatalog(), records: map[record.ID]*record.Record{}}
	m.Mesh = &Mesh{Config: Config{Catalog: m.catalog, Handler: m}, checker: record.NewChecker(founder.Mesh), roster: newRoster()}
	m.keep(records...)
	ctx, cancel := context.WithTimeout(t.Context(), firstFaultRest/2)
	t.Cleanup(cancel)
	return m, &visit{ctx: ctx, hurry: make(chan struct{}, 1)}
}

func history(n uint64) []*record.Record {
	all := []*record.Record{manifest}
	for block := range n {
		all = append(all, reveal(block))
	}
	return all
}

func (m *member) holdsOnly(t *testing.T, signed []*record.Record) {
	for id := range m.records {
		if !slices.ContainsFunc(signed, func(r *record.Record) bool { return r.ID == id }) {
			t.Fatal("it holds a record that nobody signed")
		}
	}
}

func FuzzServeCatchUp(f *testing.F) {
	all := history(50)
	f.Add(frames(request{}, request{Project: manifest.ID, Spans: []span{{To: place{0xff}, Count: 40}}}))
	f.Add(frames(request{Project: manifest.ID, Fetch: []record.ID{all[3].ID, {1}}}, request{Project: manifest.ID, Offer: all[50].Raw}))
	f.Fuzz(func(t *testing.T, said []byte) {
		m, v := offline(t, all[:50]...)
		s := &script{said: bytes.NewReader(said)}
		m.serve(v, newWire(s, maxFrame))
		m.holdsOnly(t, all)
		// The asker must be able to read every frame.
		for w := newWire(&script{said: bytes.NewReader(s.heard.Bytes())}, maxFrame); ; {
			frame, err := w.receiveFrame()
			var a answer
			if err == io.EOF {
				return
			} else if err != nil || len(frame) > 0 && m.records[record.Sum(frame)] == nil && decode(frame, &a) != nil {
				t.Fatalf("it sent %q: %v", frame, err)
			} else if len(a.Parts) > maxSpans*parts || len(a.Places) > maxSpans*manyPlaces {
				t.Fatal("its answer breaks the limits")
			}
		}
	})
}

func FuzzPull(f *testing.F) {
	all := history(3)
	at := func(r *record.Record) place { return placeOf(record.Header{ID: r.ID, Kind: r.Kind, Blocks: r.Blocks}) }
	honest := frames(manifest.Raw, answer{}, answer{}, answer{Parts: []span{{From: at(all[1]), To: place{6}, Count: 3}}},
		answer{Places: []place{at(all[1]), at(all[2]), at(all[3])}}, all[1].Raw, all[2].Raw, all[3].Raw, answer{}, answer{})
	f.Add(honest)
	f.Fuzz(func(t *testing.T, said []byte) {
		m, v := offline(t)
		v.ctx = t.Context()
		s := &script{said: bytes.NewReader(said)}
		p := pull{Mesh: m.Mesh, visit: v, tab: m.tab(v), wire: newWire(s, maxFrame), project: manifest.ID}
		if err := p.run(); bytes.Equal(said, honest) && (err != nil || len(m.records) != len(all)) {
			t.Fatalf("an honest member gave %d records: %v", len(m.records), err)
		}
		m.holdsOnly(t, all)
		if len(m.turns.current) > 0 || s.heard.Len() > 4096+256*len(said) {
			t.Fatalf("it kept its turn, or sent %d bytes for %d", s.heard.Len(), len(said))
		}
	})
}
