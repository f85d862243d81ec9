package node

import (
	"cmp"
	"crypto/rand"
	"errors"
	"slices"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
)

// The names of the ledger's notes.
const (
	selfNote = "self"
	meshNote = "mesh"
	// invitedNote is there once the node has made a ticket.
	invitedNote = "invited"
	// revokedNote has the record that revoked the node's own invite.
	revokedNote = "revoked"
	// formerNote has the keys that the node had under revoked invites.
	formerNote = "former"
	// backupNote is there once the founder's key has been backed up.
	backupNote   = "backup"
	madeNote     = "made/"     // then the mesh, and a voter
	metNote      = "met/"      // then the mesh, a voter and a node
	standingNote = "standing/" // then the mesh, and a project
	digestNote   = "digest/"   // then a project
)

// self is who a node is, from run to run.
type self struct {
	Identity *record.Identity `cbor:"1,keyasint"`
	Name     string           `cbor:"2,keyasint"`
	// Token admits local programs to the HTTP API.
	Token string `cbor:"3,keyasint"`
}

// settleSelf reads who the node is, founding or joining a mesh if need be.
func (n *Node) settleSelf(ticket *record.Ticket, memory *mesh.Memory) error {
	if _, err := n.ledger.Note(selfNote, &n.self); err != nil {
		return err
	}
	if _, err := n.ledger.Note(formerNote, &n.formerKeys); err != nil {
		return err
	}
	was := n.self
	switch id := was.Identity; {
	case id == nil && ticket == nil:
		n.self.Identity, n.founded = record.Found(record.NewSecret(), record.NewSecret()), true
	case id == nil:
		n.self.Identity = ticket.Join(record.NewSecret())
	case ticket != nil && ticket.Mesh != id.Mesh:
		if err := n.leaveMesh(); err != nil {
			return err
		}
		n.self.Identity, memory.Peers = ticket.Join(record.NewSecret()), nil
	case ticket != nil && ticket.Secret != id.VoterSecret:
		if err := n.leaveInvite(ticket); err != nil {
			return err
		}
		n.self.Identity = ticket.Join(record.NewSecret())
	}
	if ticket != nil {
		memory.Peers = slices.Concat(ticket.Peers, memory.Peers)
	}
	n.self.Name = cmp.Or(n.config.Name, was.Name, hostName())
	n.self.Token = cmp.Or(was.Token, rand.Text())
	if n.self == was {
		return nil
	}
	return n.ledger.SetNote(selfNote, &n.self)
}

// leaveMesh allows a move to another mesh only where nothing would be lost.
func (n *Node) leaveMesh() error {
	hasWork := errors.New("there is a record")
	err := n.ledger.Replay(func(record.ID, record.Header, bool) error { return hasWork })
	if err == hasWork {
		return refuse(Conflict, "data folder %s has work in another mesh: join with another --dir", n.config.Dir)
	}
	if err != nil {
		return err
	}
	invited, err := n.ledger.Note(invitedNote, new(bool))
	if invited {
		return refuse(Conflict, "data folder %s has the key of another mesh that it has invited others to: join with another --dir", n.config.Dir)
	}
	return err
}

// leaveInvite allows a move to another invite only from one that is revoked.
// Outputs that it computed for one voter could otherwise count for two.
func (n *Node) leaveInvite(ticket *record.Ticket) error {
	r, err := ownRevocation(n.ledger, n.self.Identity)
	switch {
	case err != nil:
		return err
	case r == nil:
		return refuse(Conflict, "data folder %s is already in this mesh under another invite: run `covey node` to go on with that one, or to learn that it is revoked; or join with another --dir", n.config.Dir)
	case r.Revoked.Invite.Covers(ticket.Chain.Path()):
		return refuse(Conflict, "this ticket is revoked too: ask the founder or a steward for a new one")
	}
	n.formerKeys = append(n.formerKeys, n.self.Identity.Credential.Node)
	if err := n.ledger.SetNote(formerNote, n.formerKeys); err != nil {
		return err
	}
	var held []record.Ref
	err = n.ledger.Replay(func(project record.ID, h record.Header, isHeld bool) error {
		if isHeld {
			held = append(held, record.Ref{Project: project, ID: h.ID})
		}
		return nil
	})
	if err != nil {
		return err
	}
	return n.ledger.Append(nil, held)
}
