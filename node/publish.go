package node

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/covey-mesh/covey/kernels/runner"
	"github.com/covey-mesh/covey/ledger/blob"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
	"github.com/covey-mesh/covey/workpool/project/reuse"
)

// deliverTimeout is how long a node waits for a second one to store a record, or to go on fetching blobs.
const deliverTimeout = 5 * time.Second

// Outcome is a project just after this node published, added to or cancelled it.
type Outcome struct {
	project.Status
	// Delivered says that another node has the news on disk, so this one may be switched off.
	Delivered bool
	Warnings  []string
}

// Scratch makes a fresh folder in the data folder. The caller deletes it.
func (n *Node) Scratch() (string, error) { return n.ledger.Scratch() }

// Publish starts a project.
func (n *Node) Publish(ctx context.Context, s Submission) (Outcome, error) {
	if err := n.MayPublish(); err != nil {
		return Outcome{}, err
	}
	if why := n.whyFull(); why != "" {
		return Outcome{}, refuse(Conflict, "this node cannot publish, because %s", why)
	}
	dir, err := n.Scratch()
	if err != nil {
		return Outcome{}, err
	}
	defer os.RemoveAll(dir)
	defer n.rest.Reset(restAfter)
	d, err := n.prepare(ctx, s, blob.Folder(dir))
	if err != nil {
		return Outcome{}, err
	}
	m := d.manifest
	err = n.query(ctx, func() {
		// Later than all of this node's others, even if its clock has gone back.
		m.Created = max(time.Now().UnixNano(), n.pool.LastPublished()+1, n.lastDraft+1)
		n.lastDraft = m.Created
	})
	if err != nil {
		return Outcome{}, err
	}
	r, hasBlobs := n.sign(record.Body{Kind: record.Manifest, Data: m.Encode()}), len(m.Blobs()) > 0
	if hasBlobs {
		if err := n.ledger.Adopt(d.folder, r.ID); err != nil {
			return Outcome{}, err
		}
	}
	var held, moving <-chan struct{}
	o, err := n.issue(ctx, func() (*record.Record, error) {
		err := n.pool.Publish(r)
		if err == nil && hasBlobs {
			held, moving = n.spread(r.ID) // even if the user then stops waiting
		}
		return r, err
	})
	if err == nil && hasBlobs {
		o.Delivered = o.Delivered && awaitCopy(ctx, held, moving)
	}
	o.Warnings = d.warnings
	return o, err
}

func (n *Node) sign(b record.Body) *record.Record { return record.NewSigner(n.self.Identity).Sign(b) }

// prepare reads a submission, and runs its trial.
func (n *Node) prepare(ctx context.Context, s Submission, folder blob.Folder) (*draft, error) {
	// Its runner has normal priority, so that a busy device does not skew the timing.
	runners := &runner.Pool{Command: n.config.Runner, Folder: n.ledger.Cache()}
	defer runners.Close()
	d, err := newDraft(ctx, s, folder, runners)
	if err == nil && s.Reuse+s.OnlyFailed != "" {
		err = n.keepResults(ctx, d, s)
	}
	if err != nil {
		return nil, err
	}
	if m := d.manifest; m.Program != nil {
		var report trialReport
		report, err = d.tryProgram(ctx, programTrialLimit)
		if d.warnings = append(d.warnings, report.warnings...); report.failure != "" {
			d.warnings = append(d.warnings, report.failure)
		}
	} else if m.BlockSize == 0 {
		m.BlockSize, err = d.trial(ctx)
	}
	if err != nil && ctx.Err() == nil {
		return nil, refuse(Conflict, "the trial failed: %v", err)
	}
	return d, err
}

// keepResults gives a draft those results of an earlier project that still hold.
func (n *Node) keepResults(ctx context.Context, d *draft, s Submission) error {
	if s.Reuse != "" && s.OnlyFailed != "" {
		return refuse(BadInput, "give --reuse or --only-failed, not both: each keeps good results and computes the rest")
	}
	p, err := n.find(ctx, cmp.Or(s.Reuse, s.OnlyFailed))
	if err != nil {
		return err
	}
	m := d.manifest
	if s.Reuse != "" && !reuse.SameKernel(m, p.Manifest) {
		d.warnings = append(d.warnings, fmt.Sprintf("Nothing is reused: the kernel or its files have changed since %q.", p.Status.Name))
		return nil
	}
	old, err := n.snapshot(ctx, p.ID)
	if err != nil {
		return err
	}
	if why := old.Status.Shortfall(m); why != "" {
		d.warnings = append(d.warnings, fmt.Sprintf("Nothing is reused from %q: %s.", p.Status.Name, why))
		return nil
	}
	if m.Reuse, err = reuse.Plan(d.tasks, kernelOf(m), p.ID, old.Set, d.folder.Put); err != nil {
		return refuse(Conflict, "cannot keep the results of %q: %v", p.Status.Name, err)
	}
	if m.Reuse == nil {
		d.warnings = append(d.warnings, fmt.Sprintf("Nothing is reused: %q has no good result for any of these inputs. "+
			"To a command, 3 and 3.0 are different ones.", p.Status.Name))
	}
	return nil
}

// AddTasks gives one of this node's own projects another round.
func (n *Node) AddTasks(ctx context.Context, ref string, body []byte) (Outcome, error) {
	if err := n.unlessRevoked("add tasks"); err != nil {
		return Outcome{}, err
	}
	p, err := n.find(ctx, ref)
	if err != nil {
		return Outcome{}, err
	}
	tasks, err := p.Manifest.ReadTasks(body)
	if err != nil {
		return Outcome{}, refuse(BadInput, "%v", err)
	}
	return n.issue(ctx, func() (*record.Record, error) {
		if why := n.whyFull(); why != "" {
			return nil, refuse(Conflict, "this node cannot add tasks, because %s", why)
		}
		r, err := n.pool.Add(p.ID, tasks)
		if err != nil {
			return nil, refuse(Conflict, "cannot add tasks to %q: %v", p.Status.Name, err)
		}
		return r, nil
	})
}

// Cancel ends a project for everyone. What was verified stays.
func (n *Node) Cancel(ctx context.Context, ref string) (Outcome, error) {
	if err := n.unlessRevoked("cancel"); err != nil {
		return Outcome{}, err
	}
	p, err := n.find(ctx, ref)
	if id, ok := record.ParseID(ref); ok && p == nil {
		// Having removed its own copy must not keep a publisher from ending a project.
		if n.deliver(ctx, n.sign(record.Body{Kind: record.Cancel, Project: id})) {
			return Outcome{Status: project.Status{ID: ref, Name: ref, State: project.Cancelled}, Delivered: true}, nil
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
