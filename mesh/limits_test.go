package mesh

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/covey-mesh/covey/ledger/record"
)

func TestLargeRecordsAreGossipedByName(t *testing.T) {
	t.Parallel()
	a := join(t, nil, manifest)
	b := join(t, a, manifest)
	block := uint64(0)
	eventually(t, "one arrives", func() bool {
		// It is in no catalog, so catch-up cannot bring it.
		block++
		r := signer.Sign(record.Outputs{{Block: block, Data: make([]byte, 2*maxGossip)}}.Revealed(record.Reveal, manifest.ID))
		a.mu.Lock()
		a.records[r.ID] = r
		a.mu.Unlock()
		a.Gossip(r)
		return !b.holds(1)()
	})
}

func TestInvalidRecordsRestOnlyTheirSender(t *testing.T) {
	t.Parallel()
	a := join(t, nil, manifest)
	bad, good := join(t, a), join(t, a)
	eventually(t, "they meet", a.sees(2))
	noise := 0
	eventually(t, "it is rested", func() bool {
		for range 20 {
			noise++
			bad.Gossip(&record.Record{Raw: record.Marshal(noise)})
		}
		t := a.tabOf(bad.host.ID())
		return t != nil && t.rest(pushed) > firstFaultRest
	})
	r := reveal(1)
	if err := good.Deliver(t.Context(), r); err != nil || a.tabOf(good.host.ID()).rest(pushed) > 0 {
		t.Errorf("an honest member is held up: %v", err)
	}
}

func TestADeviceThatKeepsOpeningStreamsIsDropped(t *testing.T) {
	t.Parallel()
	server, client := pair(t, func(ctx context.Context, _ *Stream, _ int) { <-ctx.Done() })
	v := server.roster.members()[0]
	eventually(t, "it is dropped", func() bool {
		for range mostRefusals {
			if raw, _, err := client.open(t.Context(), server.host.ID(), testProtocol); err == nil {
				newStream(raw, Member{}, nil).Send(0)
				time.AfterFunc(100*time.Millisecond, func() { raw.Close() })
			}
		}
		return v.ctx.Err() != nil
	})
}

func TestOneInviteCannotTakeEveryStream(t *testing.T) {
	var open openStreams
	take := func(invite byte) (n int) {
		for device := range byte(100) {
			for open.add(Member{Node: record.Key{invite, device}, Voter: record.Invite{Key: record.Key{invite}}}, 1) {
				n++
			}
		}
		return n
	}
	if first, second := take(1), take(2); first != 192 || second != 48 {
		t.Errorf("they took %d and %d", first, second)
	}
}

func TestDevicesShareABudgetThatUsefulOnesDoNotNeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, junk := new(Mesh), reveal(0)
		device := func(i byte) *tab { return m.tab(&visit{member: Member{ID: peer.ID([]byte{i})}}) }
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		defer cancel()
		counts := make(chan int)
		for i := range byte(40) {
			go func() {
				n := 0
				for ; device(i).wait(ctx, pushed) == nil; n++ {
					device(i).settle(pushed, junk, record.Ignored)
				}
				counts <- n
			}()
		}
		for honest := device(99); ctx.Err() == nil; time.Sleep(time.Second) {
			honest.settle(pushed, junk, record.Ignored)
			if honest.settle(pushed, junk, record.Accepted); honest.rest(pushed) > 0 {
				t.Fatal("a useful device is held up")
			}
		}
		total := 0
		for range 40 {
			total += <-counts
		}
		if spent, want := time.Duration(total)*perRecord, 10*time.Minute/budgets[pushed].oneIn; spent < want || spent > want+2*time.Second {
			t.Errorf("they took %v, want about %v", spent, want)
		}
	})
}
