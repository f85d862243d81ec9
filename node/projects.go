package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/covey-mesh/covey/ledger"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
)

// shortestPrefix of an ID keeps a project named "b" from matching every ID.
const shortestPrefix = 4

// Remove deletes this node's copy of a project, for good, and returns its last status.
func (n *Node) Remove(ctx context.Context, ref string) (project.Status, error) {
	p, err := n.lookupAny(ctx, ref)
	if err != nil {
		return project.Status{}, err
	}
	failure := errClosed
	err = n.commit(ctx, func() {
		n.keepStanding(p.ID)
		if failure = n.ledger.Remove(p.ID); n.ledger.IsRemoved(p.ID) {
			n.forget(p.ID)
		}
	})
	if isFull(failure) {
		return p.Status, refuse(Conflict, "cannot remove %q yet: %v", p.Status.Name, failure)
	}
	if failure == errClosed {
		return p.Status, err
	}
	return p.Status, failure
}

// forget drops from memory a project that the ledger has removed. Only the loop may call it.
func (n *Node) forget(id record.ID) {
	n.pool.Remove(id)
	n.catalog.Remove(id)
	delete(n.absent, id)
	delete(n.told, id)
	delete(n.workshops, id)
	n.dropCheckpoints(id)
	n.stopSpreading(id)
	n.notify()
}

// Projects returns every project's status, the newest first.
func (n *Node) Projects(ctx context.Context) ([]project.Status, error) {
	all, err := n.list(ctx)
	statuses := make([]project.Status, 0, len(all))
	for _, p := range all {
		// One that is damaged, or has just gone, is listed without its digest.
		if p.Manifest != nil && n.addDigest(ctx, p) != nil && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		statuses = append(statuses, p.Status)
	}
	return statuses, err
}

// Status returns the status of the project that ref names: by ID, by a unique
// prefix of one, or by name. Asking by ID starts to fetch an evicted project again.
func (n *Node) Status(ctx context.Context, ref string) (project.Status, error) {
	for retried := false; ; retried = true {
		p, err := n.lookupAny(ctx, ref)
		if err != nil {
			return project.Status{}, err
		}
		if p.Status.Evicted && ref == p.Status.ID {
			n.keeper.recall(p.ID, p.Status)
		}
		if p.Manifest == nil {
			return p.Status, nil
		}
		if err = n.addDigest(ctx, p); err == nil || retried {
			return p.Status, err
		}
		if damage, ok := errors.AsType[*ledger.Damage](err); ok {
			n.keeper.heal(ctx, damage.Ref)
		}
	}
}

// describe must be called by the loop.
func (n *Node) describe(id record.ID) *workpool.Project {
	p := n.pool.Project(id)
	if p != nil {
		p.Status.Publisher = mesh.PeerID(p.Publisher).String()
	}
	return p
}

func (n *Node) list(ctx context.Context) (all []*workpool.Project, err error) {
	err = n.query(ctx, func() {
		for _, id := range n.pool.Projects() {
			if n.absent[id] == nil {
				all = append(all, n.describe(id))
			}
		}
		all = slices.AppendSeq(all, maps.Values(n.absent))
	})
	slices.SortFunc(all, func(a, b *workpool.Project) int {
		return cmp.Or(b.Status.Created.Compare(a.Status.Created), cmp.Compare(a.Status.ID, b.Status.ID))
	})
	return all, err
}

// find is lookup for the owner's requests. It fetches an evicted project again,
// and keeps the project from eviction until ctx ends.
func (n *Node) find(ctx context.Context, ref string) (*workpool.Project, error) {
	p, err := n.lookupAny(ctx, ref)
	if err != nil {
		return nil, err
	}
	n.keeper.pin(ctx, p.ID)
	if p, err = n.lookupAny(ctx, p.Status.ID); err != nil {
		return nil, err
	} else if p.Manifest != nil {
		return p, nil
	}
	if p.Status.Evicted {
		r := n.keeper.recall(p.ID, p.Status)
		select {
		case <-r.done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if r.err != nil {
			return nil, r.err
		}
	}
	return n.lookup(ctx, p.Status.ID)
}

// lookup returns a project that the node holds.
func (n *Node) lookup(ctx context.Context, ref string) (*workpool.Project, error) {
	p, err := n.lookupAny(ctx, ref)
	if err == nil && p.Manifest == nil {
		return nil, refuse(Conflict, "this node cannot read %q: it is waiting for %s", p.Status.Name, cmp.Or(p.Status.WaitingFor, "a member that has it"))
	}
	return p, err
}

// lookupAny may return an absent project, which has no manifest and must not be changed.
func (n *Node) lookupAny(ctx context.Context, ref string) (p *workpool.Project, err error) {
	if id, ok := record.ParseID(ref); ok {
		// Never a name: any member could publish under another's ID as a name.
		if err = n.query(ctx, func() { p = cmp.Or(n.absent[id], n.describe(id)) }); err == nil && p == nil {
			err = refuse(NotFound, "this node has no project %s: it was removed, or has not arrived yet", ref)
		}
		return p, err
	}
	all, err := n.list(ctx)
	if err != nil {
		return nil, err
	}
	var found []*workpool.Project
	var names, choices []string
	for _, p := range all {
		s := p.Status
		names = append(names, s.Name)
		older := slices.ContainsFunc(found, func(q *workpool.Project) bool { return q.Status.Publisher == s.Publisher && q.Status.Name == ref })
		if s.Name == ref && !older || len(ref) >= shortestPrefix && strings.HasPrefix(s.ID, ref) {
			found, choices = append(found, p), append(choices, fmt.Sprintf("%s (%q, from %s)", s.ID, s.Name, s.Publisher))
		}
	}
	switch len(found) {
	case 1:
		return found[0], nil
	case 0:
		hint := "`covey projects` lists them"
		if likely := project.Suggest(ref, names); likely != "" {
			hint = fmt.Sprintf("did you mean %q?", likely)
		}
		return nil, refuse(NotFound, "this node has no project %.200q: %s", ref, hint)
	}
	return nil, refuse(BadInput, "%q could be any of %d projects:\n  %s", ref, len(found), strings.Join(choices[:min(len(choices), 20)], "\n  "))
}
