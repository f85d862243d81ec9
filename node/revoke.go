package node

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

const redone = "other nodes will compute the invite's blocks again."

// Revocation is what revoking an invite did.
type Revocation struct {
	// Invites has the invite, and then those known to be below it.
	Invites []*Invite
	Already bool
	// Standing counts their records that still count.
	Standing int64
	// Cancelled has the IDs of their unfinished projects.
	Cancelled []string
	Delivered bool
	Warnings  []string
}

// Revoke withdraws an invite for good, with all below it. Doing so again changes nothing.
func (n *Node) Revoke(ctx context.Context, who string) (out Revocation, err error) {
	if err := n.unlessRevoked("revoke"); err != nil {
		return out, err
	}
	id := n.self.Identity
	if id.Voter().Role != record.Steward {
		return out, refuse(Conflict, "only the founder or a steward can revoke: run this on their node")
	}
	target, all, err := n.findInvite(ctx, who)
	if err != nil {
		return out, err
	}
	switch {
	case len(target.path) == 0:
		return out, refuse(Conflict, "the founder cannot be revoked")
	case !id.Credential.Chain.MayRevoke(target.path):
		return out, refuse(Conflict, "cannot revoke %s: only the founder, or a steward above it, can", target.describe())
	}
	if !target.Revoked && !n.catchUpWithout(ctx, target.path) {
		out.Warnings = append(out.Warnings, "This node was still fetching projects. In those that it lacked, "+redone)
	}
	if ctx.Err() != nil {
		return out, ctx.Err() // a catch-up that was cut short must not decide what stands
	}
	var r *record.Record
	var before []string
	var failed error
	err = n.commit(ctx, func() {
		before = n.cancelled()
		r, failed = n.revoke(target, &out)
	})
	if err != nil || failed != nil {
		return out, cmp.Or(err, failed)
	}
	n.heed([]*record.Record{r})
	if err := n.query(ctx, func() { out.Cancelled = n.cancelled() }); err != nil {
		return out, err
	}
	out.Cancelled = slices.DeleteFunc(out.Cancelled, func(id string) bool { return slices.Contains(before, id) })
	out.Invites = []*Invite{target}
	for _, i := range all {
		if !target.path.Covers(i.path) {
			continue
		}
		if i.Revoked = true; i != target {
			out.Invites = append(out.Invites, i)
		}
		for _, d := range i.Devices {
			d.Connected = false
		}
	}
	out.Standing, out.Delivered = r.Revoked.Standing.Size/int64(len(record.ID{})), n.deliverRevocation(ctx, r)
	return out, nil
}

// revoke must be called by the loop, so that no project finishes between the list and the record.
func (n *Node) revoke(target *Invite, out *Revocation) (r *record.Record, err error) {
	for _, r := range n.pool.Revocations() {
		if out.Already = r.Revoked.Invite.Covers(target.path); out.Already {
			return r, nil
		}
	}
	list, whole := n.standing(target.path)
	if !whole {
		out.Warnings = append(out.Warnings, "This node's lists of the projects that it has deleted are damaged or too long. In some of those, "+redone)
	}
	if len(list) > 0 {
		_, err = n.ledger.PutBlob(record.Members, list)
	}
	if err == nil {
		r, err = n.pool.Revoke(target.path, InviteLabel(target.Name, target.Number), record.BlobOf(list))
	}
	if err != nil {
		return nil, refuse(Conflict, "cannot revoke %s: %v", target.describe(), err)
	}
	return r, nil
}

// cancelled must be called by the loop.
func (n *Node) cancelled() (ids []string) {
	for _, id := range n.pool.Projects() {
		if n.pool.State(id) == project.Cancelled {
			ids = append(ids, id.String())
		}
	}
	slices.Sort(ids)
	return ids
}

// deliverRevocation asks until a member has fetched the list too.
func (n *Node) deliverRevocation(ctx context.Context, r *record.Record) bool {
	ctx, cancel := context.WithTimeout(ctx, deliverTimeout)
	defer cancel()
	return len(n.mesh.Members()) > 0 && persist(ctx, func() bool { return n.deliver(ctx, r) })
}

// persist tries until it succeeds, or ctx ends.
func persist(ctx context.Context, try func() bool) bool {
	for wait := 10 * time.Millisecond; !try(); wait = min(2*wait, time.Second/2) {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(wait):
		}
	}
	return true
}
