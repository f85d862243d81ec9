package node

import (
	"slices"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
)

const (
	// MaxInvites is the most tickets made at once.
	MaxInvites = 10_000
	// keysPerNote keeps a note small, and the syncs few.
	keysPerNote = 1000
)

// Invitation asks for tickets, each for a new voter.
type Invitation struct {
	Name          string
	Count         int
	Steward, Open bool
}

// made is what a node keeps of tickets that it made together. Their secrets are not among it.
type made struct {
	By   record.Chain `cbor:"1,keyasint,omitempty"`
	Name string       `cbor:"2,keyasint,omitempty"`
	Role record.Role  `cbor:"3,keyasint"`
	Time int64        `cbor:"4,keyasint"`
	// First is the line of the first key's ticket, or 0 if that was made alone.
	First int          `cbor:"5,keyasint,omitempty"`
	Keys  []record.Key `cbor:"6,keyasint"`
}

// Invite makes tickets. They are in the list of invites before it returns them.
func (n *Node) Invite(i Invitation) (tickets []string, err error) {
	id := n.self.Identity
	note := made{By: id.Credential.Chain, Name: i.Name, Role: record.Member, Time: time.Now().Unix(), First: min(i.Count-1, 1)}
	switch {
	case i.Count < 1 || i.Count > MaxInvites:
		return nil, refuse(BadInput, "count %d is not from 1 to %d", i.Count, MaxInvites)
	case i.Steward && i.Open:
		return nil, refuse(BadInput, "an invite cannot be both open and a steward's: anyone could then make votes")
	case i.Steward:
		note.Role = record.Steward
	case i.Open:
		note.Role = record.Open
	}
	if err := record.CheckName(i.Name); err != nil {
		return nil, refuse(BadInput, "%v", err)
	}
	if err := n.unlessRevoked("invite"); err != nil {
		return nil, err
	}
	var keys []record.Key
	contacts := n.mesh.Contacts()
	for range i.Count {
		ticket, err := id.Invite(record.NewSecret(), note.Role, i.Name)
		if err != nil {
			return nil, refuse(Conflict, "%v", err)
		}
		ticket.Peers = contacts
		tickets, keys = append(tickets, ticket.Text()), append(keys, ticket.Chain.Last(id.Mesh).Key)
	}
	for note.Keys = range slices.Chunk(keys, keysPerNote) {
		if err := n.ledger.SetNote(n.meshNotes(madeNote)+note.Keys[0].String(), note); err != nil {
			return nil, err
		}
		note.First += keysPerNote
	}
	return tickets, n.ledger.SetNote(invitedNote, true)
}

// meshNotes keeps notes apart from those of a mesh that the folder has left.
func (n *Node) meshNotes(kind string) string { return kind + n.self.Identity.Mesh.String() + "/" }

const (
	reachableAdvice = "forward a port to one member's device and start its node with --listen and --announce, or invite a machine that has a public address"
	loopbackAdvice  = "start the node without --listen, or with an address that is not loopback"
)

// TicketWarning says why outsiders could not use a ticket made now, or returns "".
func (n *Node) TicketWarning() string {
	switch n.mesh.Reach().Ticket {
	case mesh.ThisDevice:
		return "This ticket works only on this device: its addresses are all loopback. For other devices, " + loopbackAdvice + ", and invite again."
	case mesh.ThisNetwork:
		return "This ticket works only on this network: it holds no address that outsiders can reach. For devices elsewhere, " + reachableAdvice + "; then invite again."
	}
	return ""
}
