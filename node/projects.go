package node

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
)

// shortestPrefix of an ID keeps a project named "b" from matching every ID.
const shortestPrefix = 4

// Remove deletes this node's copy of a project, for good, and returns its last status.
func (n *Node) Remove(ctx context.Context, ref string) (project.Status, error) {
	p, err := n.find(ctx, ref)
	if err != nil {
		return project.Status{}, err
	}
	return p.Status, n.commit(ctx, func() {
		n.pool.Remove(p.ID)
		n.catalog.Remove(p.ID)
		n.store.note(n.ledger.Remove(p.ID))
		delete(n.told, p.ID)
		delete(n.workshops, p.ID)
		n.dropCheckpoints(p.ID)
		n.stopSpreading(p.ID)
		n.notify()
	})
}

// Projects returns every project's status, the newest first.
func (n *Node) Projects(ctx context.Context) ([]project.Status, error) {
	all, err := n.list(ctx)
	statuses := make([]project.Status, 0, len(all))
	for _, p := range all {
		if err := n.addDigest(ctx, p); err != nil {
			return nil, err
		}
		statuses = append(statuses, p.Status)
	}
	return statuses, err
}

// Status returns the status of the project that ref names: by ID, by a unique
// prefix of one, or by name.
func (n *Node) Status(ctx context.Context, ref string) (project.Status, error) {
	p, err := n.find(ctx, ref)
	if err != nil {
		return project.Status{}, err
	}
	err = n.addDigest(ctx, p)
	return p.Status, err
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
			all = append(all, n.describe(id))
		}
	})
	slices.SortFunc(all, func(a, b *workpool.Project) int {
		return cmp.Or(cmp.Compare(b.Manifest.Created, a.Manifest.Created), cmp.Compare(a.Status.ID, b.Status.ID))
	})
	return all, err
}

func (n *Node) find(ctx context.Context, ref string) (p *workpool.Project, err error) {
	if id, ok := record.ParseID(ref); ok {
		// Never a name: any member could publish under another's ID as a name.
		if err = n.query(ctx, func() { p = n.describe(id) }); err == nil && p == nil {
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
		older := slices.ContainsFunc(found, func(q *workpool.Project) bool { return q.Publisher == p.Publisher && q.Status.Name == ref })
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
