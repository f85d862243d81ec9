package node

import (
	"context"
	"fmt"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
	"github.com/covey-mesh/covey/workpool"
)

// Info describes a node.
type Info struct {
	ID   string
	Name string
	// Mesh is the founder's key, and Founded says that this run made it.
	Mesh    string
	Founded bool
	// Invite is the name of the invite that it votes under, and Voter its key.
	Invite, Voter string
	Steward       bool
	Addrs         []string
	Peers, Cores  int
	// State is "computing", "idle" or "paused". Reason says why it is not computing.
	State, Reason string
}

// Info describes this node.
func (n *Node) Info(ctx context.Context) (Info, error) {
	id := n.self.Identity
	voter := id.Voter()
	info := Info{
		ID: mesh.PeerID(id.Credential.Node).String(), Name: n.self.Name, Mesh: id.Mesh.String(), Founded: n.founded,
		Invite: voter.Name, Voter: voter.Key.String(), Steward: voter.Role == record.Steward,
		Addrs: []string{}, Peers: len(n.mesh.Members()), Cores: n.config.Cores, State: "idle",
	}
	for _, addr := range n.mesh.Addrs() {
		info.Addrs = append(info.Addrs, addr.String())
	}
	err := n.query(ctx, func() {
		switch {
		case n.pool.Paused() != "":
			info.State, info.Reason = "paused", n.pool.Paused()
		case n.pool.Computing():
			info.State = "computing"
		case n.config.Cores == 0:
			info.Reason = workpool.NoCores
		case n.pool.Running():
			info.Reason = "no running project has a block for this device"
			for _, id := range n.pool.Projects() {
				if why := n.pool.StaysOut(id); why != "" {
					info.Reason = fmt.Sprintf("it stays out of %q: %s", n.pool.Manifest(id).Name, why)
				}
			}
		case n.hasPeers && info.Peers == 0:
			info.Reason = "no other member is within reach"
		default:
			info.Reason = "no project is running"
		}
	})
	return info, err
}

// Token returns the secret that admits local programs to this node's API.
func (n *Node) Token() string { return n.self.Token }

// Peer is a connected member.
type Peer struct {
	ID, Name      string
	Invite, Voter string
	Addr          string
}

// Peers lists the connected members.
func (n *Node) Peers() []Peer {
	peers := []Peer{}
	for _, m := range n.mesh.Members() {
		peers = append(peers, Peer{m.ID.String(), m.Name, m.Voter.Name, m.Voter.Key.String(), m.Addr.String()})
	}
	return peers
}

// Invite makes a ticket for each of some new voters.
func (n *Node) Invite(name string, count int, steward bool) (tickets []string, err error) {
	if count < 1 || count > MaxInvites {
		return nil, refuse(BadInput, "count %d is not from 1 to %d", count, MaxInvites)
	}
	if err := record.CheckName(name); err != nil {
		return nil, refuse(BadInput, "%v", err)
	}
	role, contacts := record.Member, n.mesh.Contacts()
	if steward {
		role = record.Steward
	}
	for range count {
		ticket, err := n.self.Identity.Invite(record.NewSecret(), role, name)
		if err != nil {
			return nil, refuse(Conflict, "%v", err)
		}
		ticket.Peers = contacts
		tickets = append(tickets, ticket.Text())
	}
	return tickets, n.ledger.SetNote(invitedNote, true)
}

// MaxInvites is the most tickets made at once.
const MaxInvites = 10_000
