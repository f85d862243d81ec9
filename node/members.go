package node

import (
	"cmp"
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
	// Role is "founder", "steward", "member" or "open".
	Role             string
	Steward, Revoked bool
	Addrs            []string
	Peers, Cores     int
	// DiskUsed and DiskBudget are the data folder's bytes.
	DiskUsed, DiskBudget int64
	// State is "computing", "idle" or "paused". Reason says why it is not computing.
	State, Reason string
}

// Info describes this node.
func (n *Node) Info(ctx context.Context) (Info, error) {
	id := n.self.Identity
	voter, revoked := id.Voter(), n.whyRevoked()
	info := Info{
		ID: mesh.PeerID(id.Credential.Node).String(), Name: n.self.Name, Mesh: id.Mesh.String(), Founded: n.founded,
		Invite: voter.Name, Voter: voter.Key.String(), Role: roleOf(id.Credential.Chain),
		Steward: voter.Role == record.Steward && revoked == "", Revoked: revoked != "",
		Addrs: []string{}, Peers: len(n.mesh.Members()), Cores: n.config.Cores, State: "idle",
	}
	info.DiskUsed, info.DiskBudget = n.Disk()
	for _, addr := range n.mesh.Addrs() {
		info.Addrs = append(info.Addrs, addr.String())
	}
	err := n.query(ctx, func() {
		switch {
		case revoked != "" || n.pool.Paused() != "":
			info.State, info.Reason = "paused", cmp.Or(revoked, n.pool.Paused())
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
	// Connection is "direct" or "relayed", and Relay the peer ID of the member that relays.
	Connection, Relay string
}

// Peers lists the connected members.
func (n *Node) Peers() []Peer {
	peers := []Peer{}
	for _, l := range n.mesh.Reach().Links {
		p := Peer{l.ID.String(), l.Name, l.Voter.Name, l.Voter.Key.String(), l.Addr.String(), "direct", ""}
		if l.Relay != "" {
			p.Connection, p.Relay = "relayed", l.Relay.String()
		}
		peers = append(peers, p)
	}
	return peers
}

func roleOf(chain record.Chain) string {
	if len(chain) == 0 {
		return "founder"
	}
	return map[record.Role]string{record.Member: "member", record.Steward: "steward", record.Open: "open"}[chain[len(chain)-1].Role]
}

// MayPublish refuses if this node's invite does not allow it.
func (n *Node) MayPublish() error {
	if n.self.Identity.Voter().Role == record.Open {
		return refuse(Conflict, "this node cannot publish, because it joined with an open invite: ask the founder or a steward for a ticket of your own, and join with it in another --dir")
	}
	return n.unlessRevoked("publish")
}
