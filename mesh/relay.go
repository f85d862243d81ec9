package mesh

import (
	"math"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/transport"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/relay"
	"github.com/libp2p/go-libp2p/p2p/protocol/holepunch"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

const (
	// maxCircuits is how many connections a node relays for one member.
	maxCircuits = 2 * mostMembers
	// A reservation ends with its connection. libp2p compares its expiry, by the
	// relay's clock, with the other device's, so that is put out of any clock's reach.
	reservationLife = 200 * 365 * 24 * time.Hour
	// relayDelay is a direct dial's head start.
	relayDelay   = 750 * time.Millisecond
	punchTimeout = 5 * time.Second
	maxOuter     = 4
)

// serveRelay has this node relay between any two members that it is directly
// connected to. Those can dial it, or it them, so no verdict on who is reachable is needed.
func (m *Mesh) serveRelay(secure transport.Upgrader) error {
	service, err := relay.New(m.host, relay.WithACL(membersOnly{m}), relay.WithResources(relay.Resources{
		ReservationTTL: reservationLife, MaxCircuits: maxCircuits, BufferSize: 8 << 10,
		// The limits on connections bound these.
		MaxReservations: math.MaxInt, MaxReservationsPerIP: math.MaxInt, MaxReservationsPerASN: math.MaxInt,
	}))
	if err != nil {
		return err
	}
	if m.closers = append(m.closers, service); m.loopbackOnly() {
		return nil
	}
	return client.AddTransport(m.host, secure)
}

// membersOnly checks a circuit's far end. The gate has checked whoever asks.
type membersOnly struct{ m *Mesh }

func (membersOnly) AllowReserve(peer.ID, ma.Multiaddr) bool { return true }

func (o membersOnly) AllowConnect(_ peer.ID, _ ma.Multiaddr, to peer.ID) bool {
	return o.m.direct(to) && o.m.roster.await(to)
}

// reserve lets others reach this node through a directly connected member.
func (m *Mesh) reserve(p peer.ID, v *visit) {
	for wait := firstRedial; !m.loopbackOnly() && m.direct(p); wait = min(4*wait, lastRedial) {
		if _, err := client.Reserve(network.WithNoDial(v.ctx, "members only"), m.host, peer.AddrInfo{ID: p}); err == nil {
			return
		}
		select {
		case <-v.ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

// punchHoles tries to replace each relayed connection with a direct one.
func (m *Mesh) punchHoles() error {
	service, err := holepunch.NewService(m.host, m.host.IDService(), m.punchAddrs, holepunch.DirectDialTimeout(punchTimeout))
	if err == nil {
		m.closers = append(m.closers, service)
	}
	return err
}

// punchAddrs returns where a peer should aim. libp2p's own choice waits for four
// observers, and leaves out private addresses, which are all that a campus has.
func (m *Mesh) punchAddrs() []ma.Multiaddr {
	own := ma.FilterAddrs(m.ownAddrs(), func(a ma.Multiaddr) bool { return !manet.IsIPLoopback(a) })
	var seen, guessed []ma.Multiaddr
	for _, observed := range m.observed() {
		if !isTCP(observed) {
			seen = append(seen, observed)
		}
		// Most routers keep the port, which helps if the observer was dialled over TCP.
		for _, a := range own {
			if !isTCP(a) && a[0].Code() == observed[0].Code() {
				guessed = append(guessed, ma.Join(observed[:1], a[1:]))
			}
		}
	}
	return first(distinct(first(seen, maxOuter), first(distinct(guessed), maxOuter), own), maxAddrs)
}

// observed returns this node's addresses as members on other networks see them.
func (m *Mesh) observed() (addrs []ma.Multiaddr) {
	for _, v := range m.roster.members() {
		if l := v.link.get(); l.far && l.observed != nil {
			addrs = append(addrs, l.observed)
		}
	}
	return distinct(addrs)
}

// directFirst orders a dial's addresses. libp2p gives a head start only to public ones.
func directFirst(addrs []ma.Multiaddr) []network.AddrDelay {
	ranked := swarm.DefaultDialRanker(addrs)
	for i, a := range ranked {
		if isCircuit(a.Addr) {
			ranked[i].Delay = relayDelay
		}
	}
	return ranked
}

// through returns the address of a member's relay.
func through(member peer.ID) ma.Multiaddr {
	return ma.StringCast("/p2p/" + member.String() + "/p2p-circuit")
}

func isCircuit(a ma.Multiaddr) bool {
	return slices.ContainsFunc(a, func(c ma.Component) bool { return c.Code() == ma.P_CIRCUIT })
}

func relayed(c network.Conn) bool { return isCircuit(c.RemoteMultiaddr()) }

// direct reports whether there is a connection to a peer that needs no relay.
func (m *Mesh) direct(p peer.ID) bool {
	return slices.ContainsFunc(m.swarm.ConnsToPeer(p), func(c network.Conn) bool { return !relayed(c) })
}
