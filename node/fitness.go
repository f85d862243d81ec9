package node

import (
	"context"
	"fmt"
	"slices"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/builtin"
	"github.com/covey-mesh/covey/kernels/runner"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
	"github.com/covey-mesh/covey/workpool/project"
)

// Kernel describes a built-in kernel.
type Kernel = kernels.Kernel

// Kernels lists the kernels that this program has.
func Kernels() []*Kernel { return builtin.All() }

// kernelOf returns nil for a program, and for a built-in that this one lacks.
func kernelOf(m *project.Manifest) *kernels.Kernel {
	if m.Program != nil {
		return nil
	}
	return builtin.Find(m.Kernel, m.Revision)
}

func parseTrust(ids []string) (trusted []record.Key, err error) {
	for _, id := range ids {
		key, ok := mesh.ParsePeerID(id)
		if !ok {
			return nil, refuse(BadInput, "--trust %.80q is not a node's ID: `covey info` shows it on the publisher's node", id)
		}
		trusted = append(trusted, key)
	}
	return trusted, nil
}

// lacks says why this node stays out of a project.
func (n *Node) lacks(m *project.Manifest, publisher record.Key) string {
	if m.Program == nil {
		return lacksBuiltin(m)
	}
	if m.Program.Module == nil && publisher != n.self.Identity.Credential.Node && !slices.Contains(n.trusted, publisher) {
		return fmt.Sprintf("the kernel is a command, which runs only on nodes started with --trust %s", mesh.PeerID(publisher))
	}
	return runner.Lacks(&m.Program.Run)
}

// lacksBuiltin holds a peer's manifest, which may say anything, to what a project file could have asked for.
func lacksBuiltin(m *project.Manifest) string {
	k := kernelOf(m)
	if k == nil {
		return fmt.Sprintf("its Covey lacks revision %d of kernel %s", m.Revision, m.Kernel)
	}
	sameColumn := func(a, b kernels.Field) bool { return a.Name == b.Name && a.Type == b.Type }
	misfit := func(c kernels.Column) bool {
		return !k.AnyNumbers && !slices.ContainsFunc(k.Params, func(p kernels.Param) bool { return sameColumn(p.Field, c.Field) })
	}
	// A table may have further columns, which the kernel never sees.
	taken := project.ForKernel(k, kernels.NewTable(m.InputFields(), 0))
	unknown := func(a project.Axis) bool { return taken.Column(a.Name) == nil }
	if m.BlockSize > project.MaxBlockSize(k) || !slices.EqualFunc(m.Outputs, k.Outputs, sameColumn) ||
		slices.ContainsFunc(taken.Columns, misfit) || slices.ContainsFunc(m.Params, unknown) {
		return "the project's blocks, parameters or outputs do not fit kernel " + m.Kernel
	}
	return ""
}

// prove has a command reproduce the trial's answer, once, before the node votes.
// On the publisher's own node, it returns errNotDeterministic if no node ever will.
func (w *workshop) prove(ctx context.Context, own bool) error {
	known := w.tasks.Manifest.Program.Known
	w.proving.Lock()
	defer w.proving.Unlock()
	if known == nil || w.proven.Load() {
		return nil
	}
	if known.Task >= w.tasks.Tasks() {
		return fmt.Errorf("the project's known answer is to task %d, which it does not have", known.Task)
	}
	task := record.Span(known.Task, known.Task+1)
	r, err := w.run(ctx, task, nil)
	switch {
	case err != nil:
		return err
	case *knownAnswer(known.Task, r.Outputs) == *known:
		w.proven.Store(true)
		return nil
	case r.Outputs.Error(0) != "":
		return fmt.Errorf("task %d fails there, unlike in the publisher's trial: %s", known.Task, r.explain(0))
	case own:
		// The trial may have been cut off before it ran anything twice.
		again, err := w.run(ctx, task, nil)
		if err == nil && again.Outputs.Error(0) == "" && *knownAnswer(0, again.Outputs) != *knownAnswer(0, r.Outputs) {
			return errNotDeterministic
		}
	}
	return fmt.Errorf("its answer to task %d differs from the publisher's; if only the last bits do, verify.digits rounds them", known.Task)
}

// vouch refuses a crash of a command that has never been seen to work on this
// device, where the trial gave no answer: a module may be missing.
func (w *workshop) vouch(r run) error {
	if r.Crashes < r.Outputs.Rows {
		w.proven.Store(true)
	}
	if w.proven.Load() {
		return nil
	}
	return fmt.Errorf("no task has worked there yet: %s", r.explain(0))
}
