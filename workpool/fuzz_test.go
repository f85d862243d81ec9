package workpool

import (
	"slices"
	"testing"
	"time"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
)

// FuzzReceive has any member sign two bodies. Either order must give the same
// records and the same state, and a restart must too.
func FuzzReceive(f *testing.F) {
	authors := []string{"ann", "bob", "cat", "publisher", "founder"}
	s := newStage(new(testing.T), "me", 1, 2)
	sealed := s.seal("ann", 1)
	tasks := kernels.NewTable([]kernels.Field{{Name: "i", Type: kernels.Int}}, 2).Pack(nil)
	bodies := []record.Body{
		s.reveal(record.Reveal, "bob", 1, sealed).Body, s.seal("cat", 2).Body, s.reveal(record.Ruling, "publisher", 2).Body,
		s.lease("bob", 1, everyBlock).Body, {Kind: record.Cancel, Project: s.id}, {Kind: record.Halt, Project: s.id, Reason: "why"},
		{Kind: record.Tasks, Project: s.id, Data: tasks, Round: record.Round{Number: 1, Basis: record.Sum(tasks), Tasks: 2}},
		{Kind: record.Manifest, Data: parse(s.T, "params.i={from=1,to=9}\nverify.quorum=1\nverify.audit=0.5").Encode()},
	}
	var signers []*record.Signer
	for _, name := range authors {
		signers = append(signers, s.as(name))
	}
	for i, b := range bodies {
		b.Author = record.Credential{}
		f.Add(record.Marshal(b), uint8([]int{1, 2, 3, 1, 4, 3, 3, 0}[i]), record.Marshal(bodies[0]), uint8(1))
	}
	f.Fuzz(func(t *testing.T, first []byte, a uint8, second []byte, b uint8) {
		var records []*record.Record
		for i, data := range [][]byte{first, second} {
			var body record.Body
			if record.Unmarshal(data, &body) != nil {
				return
			}
			r, err := record.Decode(signers[int([]uint8{a, b}[i])%len(signers)].Sign(body).Raw)
			if err != nil {
				return
			}
			records = append(records, r)
		}
		type state struct {
			stored                            int
			state                             string
			blocks, verified, ruled, disputed uint64
		}
		stateOf := func(p *Pool, stored int) state {
			got := p.Project(s.id).Status
			return state{stored, string(got.State), got.Blocks, got.Verified, got.Ruled, got.Disputed}
		}
		var states []state
		for range 2 {
			s := newStage(t, "me", 1, 2)
			s.give(record.Accepted, sealed)
			// Twice, for one that waits for the other.
			for _, r := range slices.Concat(records, records) {
				before := len(s.stored)
				verdict := s.Offer(r)
				if s.step(); verdict != record.Accepted && len(s.stored) != before {
					t.Fatalf("a record with verdict %d was stored", verdict)
				}
			}
			s.wait(300 * time.Millisecond)
			restarted := New(s.Config)
			for _, e := range s.stored {
				if err := restarted.Restore(e.Record.Project, e.Header, false); err != nil {
					t.Fatal(err)
				}
			}
			restarted.Restored()
			states = append(states, stateOf(s.Pool, len(s.stored)), stateOf(restarted, len(s.stored)))
			slices.Reverse(records)
		}
		if len(slices.Compact(slices.Clone(states))) != 1 {
			t.Fatalf("the states differ: %+v", states)
		}
	})
}
