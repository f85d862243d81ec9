package mesh

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
)

// Scope is how far away a device can be and still dial an address.
type Scope int

const (
	// ThisDevice is the scope of loopback.
	ThisDevice Scope = iota
	// ThisNetwork is that of an address which is private, or which a member elsewhere failed to dial.
	ThisNetwork
	// Untried is that of an announced, mapped or public address that no member elsewhere has tried.
	Untried
	// Outside is that of an address which a member on another network has dialled, private or not.
	Outside
)

// Reach is what a node knows about who can dial whom.
type Reach struct {
	// Scope is the widest among this node's addresses, and Evidence says why, as a clause to print.
	Scope    Scope
	Evidence string
	// Ticket is the widest scope among the addresses from Contacts.
	Ticket Scope
	// Mapped are the addresses that a router forwards here by UPnP or NAT-PMP.
	Mapped []ma.Multiaddr
	// Observed are this node's addresses as members see them. BehindNAT says
	// that one of them is not this device's own.
	Observed  []ma.Multiaddr
	BehindNAT bool
	// Links are the connected members, ordered by peer ID.
	Links []Link
	// Failures are the known peers that are not connected, with the last dial's error.
	Failures []Failure
}

// Link is how a member is connected.
type Link struct {
	Member
	// Relay is the member that carries the traffic, or empty if it goes directly.
	Relay peer.ID
	// Reachable says that the member can be dialled from other networks, and so can relay.
	Reachable bool
}

// Failure is a dial that led to no member.
type Failure struct {
	ID    peer.ID
	Addrs []ma.Multiaddr
	// Reason is one line of printable text.
	Reason string
}

// Reach reports without sending anything.
func (m *Mesh) Reach() (r Reach) {
	w := m.own.get()
	r.Scope, r.Evidence = m.scope(w)
	r.Ticket, r.Mapped, r.Observed = r.Scope, w.mapped, m.observed()
	r.BehindNAT = slices.ContainsFunc(r.Observed, func(a ma.Multiaddr) bool { return !w.has(a) })
	for _, c := range m.contacts() {
		r.Ticket = max(r.Ticket, c.scope)
	}
	for _, member := range m.Members() {
		l := Link{Member: member}
		if isCircuit(member.Addr) {
			l.Relay, _ = peer.IDFromP2PAddr(member.Addr[:len(member.Addr)-1])
		}
		if v := m.roster.find(member.ID); v != nil {
			l.Reachable = v.link.get().reachable()
		}
		r.Links = append(r.Links, l)
	}
	for _, e := range m.book.list() {
		if m.absent(e.ID) {
			r.Failures = append(r.Failures, Failure{e.ID, e.all(), cmp.Or(e.failure, "no answer yet")})
		}
	}
	return r
}

func (m *Mesh) scope(w whereabouts) (Scope, string) {
	if w.witness != "" {
		return Outside, fmt.Sprintf("a member on another network has dialled it, from %s", ipOf(w.witnessAddr))
	}
	addrs := widestFirst(m.ownAddrs())
	if len(addrs) == 0 || scopeOf(addrs[0]) == ThisDevice {
		return ThisDevice, "it has only loopback addresses"
	}
	// Members dial back only over TCP.
	if slices.ContainsFunc(addrs, isTCP) && slices.ContainsFunc(m.roster.members(), func(v *visit) bool {
		l := v.link.get()
		return l.far && time.Since(l.since) > dialBackTime
	}) {
		return ThisNetwork, "members on other networks have tried to dial it, and failed"
	}
	if scopeOf(addrs[0]) == ThisNetwork {
		return ThisNetwork, "it has only private addresses, and no member on another network has dialled it"
	}
	return Untried, fmt.Sprintf("no member on another network has tried %s yet", addrs[0])
}

// ticketPeers is how many other members a ticket names, and ticketAddrs how many
// addresses of each, so that it still fits a QR code.
const ticketPeers, ticketAddrs = 3, 2

type contact struct {
	peer.AddrInfo
	scope Scope
}

// contacts returns the connected members that a newcomer is likeliest to reach.
func (m *Mesh) contacts() (contacts []contact) {
	for _, e := range m.book.list() {
		v := m.roster.find(e.ID)
		if v == nil || len(e.Addrs) == 0 {
			continue
		}
		c, l := contact{peer.AddrInfo{ID: e.ID, Addrs: first(e.Addrs, ticketAddrs)}, scopeOf(e.Addrs[0])}, v.link.get()
		if l.reachable() {
			// One name, and the address that worked in case the name fails.
			c.scope, c.Addrs = Outside, first(distinct(e.Addrs[:1], []ma.Multiaddr{l.works}, otherTransport(e.Addrs, l.works)), ticketAddrs)
		} else if l.far || l.remote == nil {
			c.scope = min(c.scope, ThisNetwork)
		}
		contacts = append(contacts, c)
	}
	slices.SortStableFunc(contacts, func(a, b contact) int { return cmp.Compare(b.scope, a.scope) })
	return first(contacts, ticketPeers)
}

// otherTransport keeps the QUIC addresses if a is a TCP one, and the other way round.
func otherTransport(addrs []ma.Multiaddr, a ma.Multiaddr) []ma.Multiaddr {
	return ma.FilterAddrs(addrs, func(b ma.Multiaddr) bool { return isTCP(a) != isTCP(b) })
}

// Contacts returns the addresses for a ticket: this node's, and some of other
// members', so that it works while this node is off or out of reach.
func (m *Mesh) Contacts() [][]byte {
	addrs := packPeer(peer.AddrInfo{ID: m.host.ID(), Addrs: m.ownAddrs()})
	for _, c := range m.contacts() {
		addrs = append(addrs, packPeer(c.AddrInfo)...)
	}
	return addrs
}
