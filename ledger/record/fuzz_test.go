package record

import (
	"bytes"
	"crypto/ed25519"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"time"
)

func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// FuzzRecord signs whatever body it is given, so that it gets past the signature.
func FuzzRecord(f *testing.F) {
	logged := Outputs{{Block: 1, Data: []byte("one"), Log: []byte("log")}}.Revealed(Reveal, ID{5})
	logged.Cites = []ID{{6}}
	for _, b := range []Body{
		some.Sealed(ID{5}, Round{Number: 1, Tasks: 10}, ann.Credential.Node), some.Revealed(Ruling, ID{5}), logged,
		{Kind: Manifest, Data: []byte("m")}, {Kind: Cancel, Project: ID{5}}, {Kind: Halt, Project: ID{5}, Reason: "why"},
		{Kind: Lease, Project: ID{5}, Blocks: Span(3, 1<<40), Terms: Terms{Boot: 1, Serial: 2, Duration: time.Second, Cores: 3}},
		{Kind: Tasks, Project: ID{5}, Data: []byte("t"), Round: Round{Number: 1, Basis: Sum([]byte("t")), Tasks: 1}},
		{Kind: Audit, Project: ID{5}, Data: ListIDs([]ID{{7}})},
		{Kind: Revocation, Project: Members, Revoked: &Revoked{Invite: Path{{8}, {9}}}},
	} {
		body, _, _ := split(ann.Sign(b).Raw)
		f.Add(body, uint16(7))
	}
	checker := NewChecker(founder.Mesh)
	f.Fuzz(func(t *testing.T, body []byte, at uint16) {
		raw := slices.Concat([]byte(arrayOfTwo), body, []byte(signatureStart), ed25519.Sign(ann.private, recordMessage(body)))
		var r *Record
		if n := allocated(func() { r, _ = checker.Check(raw) }); n > 1<<20+128*uint64(len(raw)) {
			t.Fatalf("%d bytes took %d of memory", len(raw), n)
		}
		if r == nil {
			return
		}
		if r.Author.Node != ann.Credential.Node || r.Author.Check(founder.Mesh) != nil {
			t.Fatal("its author is not its signer")
		}
		if r.Kind == Manifest {
			r.Project = ID{}
		}
		again, err := Decode(ann.Sign(r.Body).Raw)
		if err != nil || again.Kind != r.Kind || !slices.Equal(again.Blocks, r.Blocks) || !bytes.Equal(again.Data, r.Data) {
			t.Fatalf("it does not survive being written again: %v", err)
		}
		switch r.Kind {
		case Reveal, Ruling:
			if outs := r.Outputs(); !slices.Equal(outs.Blocks(), r.Blocks) || len(outs.Differ(again.Outputs())) > 0 {
				t.Fatal("its outputs are not those of its blocks")
			}
		case Seal:
			if len(some.Open(r).Minus(r.Blocks)) > 0 {
				t.Fatal("it opens for blocks that it does not have")
			}
		}
		raw[int(at)%len(raw)] ^= 1
		if _, err := checker.Check(raw); err == nil {
			t.Fatal("it holds with a bit changed")
		}
	})
}

// FuzzTicket tries its input as text, and as content with a right checksum.
func FuzzTicket(f *testing.F) {
	withPeers := *ticket
	withPeers.Peers = [][]byte{{4, 127, 0, 0, 1, 6, 0, 80}}
	f.Add([]byte(ticket.Text()))
	f.Add(Marshal(&withPeers))
	f.Fuzz(func(t *testing.T, data []byte) {
		sum := Sum(data)
		for _, text := range []string{string(data), ticketPrefix + lowerBase32.EncodeToString(slices.Concat(data, sum[:checksumSize]))} {
			got, err := ParseTicket(text)
			if err != nil {
				if Printable(err.Error(), 200) != err.Error() {
					t.Fatalf("the error is %q", err)
				}
				continue
			}
			if id := got.Join(Secret{9}); id.Credential.Check(got.Mesh) != nil {
				t.Fatal("it parses, and admits nobody")
			}
			if again, err := ParseTicket(got.Text()); err != nil || again.Secret != got.Secret || !reflect.DeepEqual(again.Chain.Path(), got.Chain.Path()) {
				t.Fatalf("it does not survive being written again: %v", err)
			}
		}
	})
}
