package node

import (
	"fmt"

	"github.com/covey-mesh/covey/ledger"
	"github.com/covey-mesh/covey/ledger/record"
)

const rejoinAdvice = "ask the founder or a steward for a new ticket, stop this node, and run `covey join TICKET`"

// barRevoked shuts the door before the mesh starts.
func (n *Node) barRevoked() error {
	own, err := ownRevocation(n.ledger, n.self.Identity)
	if own != nil {
		n.bar(own)
	}
	for _, r := range n.pool.Revocations() {
		n.bar(r)
	}
	return err
}

// heed acts on revocations as soon as they are seen. Only counting has to wait
// for their lists, and for the disk.
func (n *Node) heed(records []*record.Record) {
	for _, r := range records {
		if r.Kind == record.Revocation && n.bar(r) {
			n.config.Log.Info("an invite is revoked", "name", r.Reason, "voter", r.Revoked.Invite[len(r.Revoked.Invite)-1])
			n.post(func() {}) // which pauses the pool, if need be
		}
	}
}

// bar reports whether a revocation is news. One of the node's own invite is kept
// in a note, since no member will give it the list that the pool would need.
func (n *Node) bar(r *record.Record) bool {
	if r.Revoked.Invite.Covers(n.self.Identity.Credential.Chain.Path()) && n.members.revocation.Load() == nil {
		if err := n.ledger.SetNote(revokedNote, r.Raw); err != nil {
			n.config.Log.Warn("cannot remember the revocation", "error", err)
		}
		if n.members.revocation.CompareAndSwap(nil, r) {
			n.config.Log.Error("this node has left the mesh, because " + n.whyRevoked() + ": " + rejoinAdvice)
		}
	}
	return n.mesh.Bar(r)
}

// ownRevocation returns the record that revoked an identity, if its folder has heard of one.
func ownRevocation(l *ledger.Ledger, id *record.Identity) (*record.Record, error) {
	var raw []byte
	if found, err := l.Note(revokedNote, &raw); !found || err != nil {
		return nil, err
	}
	r, err := record.Decode(raw)
	if err != nil || r.Kind != record.Revocation || !r.Revoked.Invite.Covers(id.Credential.Chain.Path()) {
		return nil, err
	}
	return r, nil
}

// whyRevoked says who revoked this node's invite, or returns "".
func (n *Node) whyRevoked() string {
	return explainRevocation(n.members.revocation.Load(), n.self.Identity)
}

func explainRevocation(r *record.Record, id *record.Identity) string {
	if r == nil {
		return ""
	}
	by := "the founder"
	if len(r.Author.Chain) > 0 {
		by = fmt.Sprintf("the steward %q", r.Author.Chain.Last(id.Mesh).Name)
	}
	if chain, depth := id.Credential.Chain, len(r.Revoked.Invite); depth < len(chain) {
		return fmt.Sprintf("its invite was revoked by %s, with all below %q", by, chain[depth-1].Name)
	}
	return "its invite was revoked by " + by
}

func (n *Node) unlessRevoked(act string) error {
	if why := n.whyRevoked(); why != "" {
		return refuse(Conflict, "this node cannot %s, because %s: %s", act, why, rejoinAdvice)
	}
	return nil
}
