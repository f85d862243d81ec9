package node

import (
	"context"
	"strings"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
	"github.com/covey-mesh/covey/workpool/project/results"
)

// Results is a project's verified results as they stood at one moment.
type Results struct {
	// Status lacks the digest.
	Status project.Status
	results.Set
	// Answer is a search's best task, or those next to its boundary.
	Answer []uint64
	basis  record.ID
}

// Results returns a project's results. With wait, it first waits for the project
// to end. A project that is not complete is refused unless partial is set.
func (n *Node) Results(ctx context.Context, ref string, wait, partial bool) (*Results, error) {
	p, err := n.find(ctx, ref)
	if err != nil {
		return nil, err
	}
	if wait {
		if err := n.await(ctx, p.ID); err != nil {
			return nil, err
		}
	}
	r, err := n.snapshot(ctx, p.ID)
	if err != nil || partial || r.Status.State == project.Complete {
		return r, err
	}
	s, fix := r.Status, "ask for partial results (--partial)"
	if s.State == project.Halted {
		fix = strings.TrimPrefix(s.WaitingFor, "nothing: ") + "; or " + fix
	}
	if s.State == project.Running {
		fix = "wait for it (--wait), or " + fix
	}
	return nil, refuse(Conflict, "%s: %s", unfinished(s), fix)
}

// await returns once a project is no longer running.
func (n *Node) await(ctx context.Context, id record.ID) error {
	for {
		var changed <-chan struct{}
		err := n.query(ctx, func() {
			if n.pool.State(id) == project.Running {
				changed = n.changed
			}
		})
		if changed == nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-n.ctx.Done():
			return context.Cause(n.ctx)
		}
	}
}

// digest is a complete project's digest, kept because it takes a full read.
// Only a ruling, added tasks or a void record can change a complete project's results, so they date it.
type digest struct {
	Ruled  uint64 `cbor:"1,keyasint"`
	Digest string `cbor:"2,keyasint"`
	Later  int    `cbor:"3,keyasint,omitempty"` // rounds after the first
	// Basis is a search's, whose rulings may leave the chain with their rounds.
	Basis  record.ID `cbor:"4,keyasint,omitzero"`
	Voided int       `cbor:"5,keyasint,omitempty"`
}

// addDigest completes a status. If the project has moved on, so does the status.
func (n *Node) addDigest(ctx context.Context, p *workpool.Project) error {
	if p.Status.State != project.Complete {
		return nil
	}
	n.digestMu.Lock()
	defer n.digestMu.Unlock()
	var kept digest
	if found, err := n.ledger.Note(digestNote+p.Status.ID, &kept); err != nil || found && kept.Ruled == p.Status.Ruled && kept.Later == p.Status.Rounds-1 && kept.Basis == p.Basis && kept.Voided == p.Voided {
		p.Status.Digest = kept.Digest
		return err
	}
	r, err := n.snapshot(ctx, p.ID)
	if err != nil {
		return err
	}
	if p.Status = r.Status; p.Status.State != project.Complete {
		return nil
	}
	sum := results.NewDigest(p.Manifest)
	for chunk, err := range r.Chunks {
		if err != nil && p.Manifest.Reuse != nil && ctx.Err() == nil {
			return nil // the kept results are with members that are out of reach
		} else if err != nil {
			return err
		}
		sum.Add(chunk.Outputs)
	}
	p.Status.Digest = sum.Sum()
	_ = n.ledger.SetNote(digestNote+p.Status.ID, digest{p.Status.Ruled, p.Status.Digest, p.Status.Rounds - 1, r.basis, p.Voided}) // or it is worked out again
	return nil
}
