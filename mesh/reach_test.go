package mesh

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
)

func TestBookKeepsTheRelayOfAFullClassroom(t *testing.T) {
	t.Parallel()
	b := newBook()
	b.put("relay", func(e *entry) { e.reachable = true })
	b.put("given", func(e *entry) { e.given = loopback.Listen })
	for i := range 3 * maxRemembered {
		b.put(peer.ID(fmt.Sprint(i)), func(*entry) {})
	}
	if list := b.list(); len(list) != maxRemembered+1 || list[0].ID != "given" || list[1].ID != "relay" || list[2].ID != "95" {
		t.Errorf("%+v", list)
	}
}

func TestRedialsAreBoundedHoweverManyHaveGone(t *testing.T) {
	t.Parallel()
	b := newBook()
	for i := range maxRemembered {
		b.put(peer.ID(fmt.Sprint(i)), func(*entry) {})
	}
	start, dials := time.Now(), map[peer.ID]int{}
	for now := start; now.Sub(start) < 2*time.Hour; {
		due, next := b.due(now, func(peer.ID) bool { return true }, func(*entry) bool { return false })
		for _, p := range due {
			if now.Sub(start) > time.Hour {
				dials[p.ID]++
				dials["all"]++
			}
		}
		now = now.Add(next)
	}
	if likeliest := dials[b.list()[0].ID]; dials["all"] > 500 || likeliest < 230 || len(dials) != maxRemembered+1 {
		t.Errorf("in the second hour: %v", dials)
	}
}

func TestGossipOutlastsAConnection(t *testing.T) {
	t.Parallel()
	a := join(t, nil, manifest)
	b := join(t, a, manifest)
	hears := func(m, from *member) func() bool {
		return func() bool { return slices.Contains(from.topic.ListPeers(), m.host.ID()) }
	}
	// Gossipsub itself gives up on a peer at the fifth stream.
	for range 6 {
		eventually(t, "each sends the other gossip", func() bool { return hears(a, b)() && hears(b, a)() })
		ended := 0
		eventually(t, "gossip has streams", func() bool {
			for _, c := range b.swarm.ConnsToPeer(a.host.ID()) {
				for _, s := range c.GetStreams() {
					if strings.HasPrefix(string(s.Protocol()), "/meshsub/") {
						s.Reset()
						ended++
					}
				}
			}
			return ended >= 2
		})
	}
	eventually(t, "each still sends the other gossip", func() bool { return hears(a, b)() && hears(b, a)() })
}

func TestLoopbackTicketIsForThisDevice(t *testing.T) {
	t.Parallel()
	a := join(t, nil)
	b := join(t, a)
	eventually(t, "they meet", b.sees(1))
	if r := b.Reach(); r.Scope != ThisDevice || r.Ticket != ThisDevice || len(r.Links) != 1 || r.Links[0].Reachable || r.Links[0].Relay != "" {
		t.Errorf("%+v", r)
	}
	a.Close()
	eventually(t, "the failure is explained", func() bool {
		failures := b.Reach().Failures
		return len(failures) == 1 && failures[0].Reason == "connection refused"
	})
}
