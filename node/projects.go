package node

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
)

// deliverTimeout is how long a publish or a cancel waits for a second node to store it.
const deliverTimeout = 5 * time.Second

// shortestPrefix of an ID keeps a project named "b" from matching every ID.
const shortestPrefix = 4

// Outcome is a project just after this node published or cancelled it.
type Outcome struct {
	project.Status
	// Delivered says that another node has the news on disk, so this one may be switched off.
	Delivered bool
}

// Publish starts the project that a project file describes, with sets as in --set.
func (n *Node) Publish(ctx context.Context, file []byte, sets []string) (Outcome, error) {
	m, err := project.Parse(file, sets, project.Env{Kernels: Kernels()})
	if err != nil {
		return Outcome{}, err
	}
	if m.BlockSize == 0 {
		if m.BlockSize, err = n.trial(ctx, m); err != nil {
			return Outcome{}, fmt.Errorf("the trial failed: %w", err)
		}
	}
	return n.issue(ctx, func() (*record.Record, error) {
		if n.room <= 0 {
			return nil, refuse(Conflict, "this node cannot publish, because %s", diskFull)
		}
		// Later than all of this node's others, even if its clock has gone back.
		m.Created = max(time.Now().UnixNano(), n.pool.LastPublished()+1)
		return n.pool.Publish(m)
	})
}

// Cancel ends a project for everyone. What was verified stays.
func (n *Node) Cancel(ctx context.Context, ref string) (Outcome, error) {
	p, err := n.find(ctx, ref)
	if id, ok := record.ParseID(ref); ok && p == nil {
		// Having removed its own copy must not keep a publisher from ending a project.
		r := record.NewSigner(n.self.Identity).Sign(record.Body{Kind: record.Cancel, Project: id})
		if n.deliver(ctx, r) {
			return Outcome{project.Status{ID: ref, Name: ref, State: project.Cancelled}, true}, nil
		}
	}
	if err != nil {
		return Outcome{}, err
	}
	return n.issue(ctx, func() (*record.Record, error) {
		r, err := n.pool.Cancel(p.ID)
		if err != nil {
			return nil, refuse(Conflict, "cannot cancel %q: %v", p.Status.Name, err)
		}
		return r, nil
	})
}

// issue stores a record that the user asked for, and hands it to a second node.
func (n *Node) issue(ctx context.Context, sign func() (*record.Record, error)) (o Outcome, err error) {
	var r *record.Record
	var refused error
	if err := n.commit(ctx, func() { r, refused = sign() }); err != nil || refused != nil {
		return o, cmp.Or(err, refused)
	}
	o.Delivered = n.deliver(ctx, r)
	o.Status, err = n.Status(ctx, r.Project.String())
	return o, err
}

func (n *Node) deliver(ctx context.Context, r *record.Record) bool {
	ctx, cancel := context.WithTimeout(ctx, deliverTimeout)
	defer cancel()
	return n.mesh.Deliver(ctx, r) == nil
}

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
