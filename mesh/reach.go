package mesh

import (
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
	if !m.loopbackOnly() {
		r.Scope, r.Ticket = ThisNetwork, ThisNetwork
	}
	for _, member := range m.Members() {
		r.Links = append(r.Links, Link{Member: member})
	}
	return r
}
