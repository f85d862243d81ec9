package node

import (
	"context"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/node/checkpoints"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
)

func takesCheckpoints(m *project.Manifest) bool {
	return m.Program != nil && m.Program.Run.Limits.Checkpoint > 0
}

// resumePolicy keeps a checkpoint from lending its author a second vote, and a
// voter from being blamed by an audit for another's checkpoint.
func resumePolicy(m *project.Manifest) checkpoints.Policy {
	if m.Quorum == 1 && m.Audit == 0 {
		return checkpoints.Anyone
	}
	return checkpoints.SameVoter
}

func (n *Node) checkpointRules(id record.ID) (policy checkpoints.Policy, limit int64, ok bool) {
	var m *project.Manifest
	err := n.query(n.ctx, func() {
		if n.pool.State(id) == project.Running {
			m = n.pool.Manifest(id)
		}
	})
	if err != nil || m == nil || !takesCheckpoints(m) {
		return policy, 0, false
	}
	return resumePolicy(m), m.Program.Run.Limits.Memory, true
}

// openCheckpoints returns a block's chain, or nil if the project takes none.
// The caller says when the run has ended, and whether with an output.
func (n *Node) openCheckpoints(ctx context.Context, job workpool.Job, block uint64) (_ kernels.Checkpoints, end func(finished bool)) {
	if !takesCheckpoints(job.Manifest) {
		return nil, func(bool) {}
	}
	key, policy := checkpoints.Key{Project: job.Project, Round: job.Round.Name(job.Project), Block: block}, resumePolicy(job.Manifest)
	if job.Ruling {
		policy = checkpoints.OwnOnly
	}
	chain := n.checkpoints.Open(ctx, key, policy)
	if progress := chain.Progress(); progress > 0 {
		n.config.Log.Info("resuming from a checkpoint", "name", job.Manifest.Name, "block", block, "computed", progress)
	}
	return chain, func(finished bool) {
		if err := chain.Close(); err != nil {
			n.config.Log.Warn("cannot keep checkpoints", "name", job.Manifest.Name, "error", err)
		}
		if finished && job.Ruling {
			// Its next run must start from nothing.
			n.checkpoints.Drop(job.Project, func(k checkpoints.Key) bool { return k == key })
		}
	}
}

// dropCheckpoints deletes those of a project's blocks that nobody need compute. Only the loop may call it.
func (n *Node) dropCheckpoints(id record.ID) {
	n.checkpoints.Drop(id, func(k checkpoints.Key) bool { return n.pool.Unneeded(id, k.Round, k.Block) })
}
