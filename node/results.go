package node

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	lru "github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
	"github.com/covey-mesh/covey/workpool/project/results"
)

// chunkRows is how many results are gathered before they are passed on.
const chunkRows = 16384

// Results is a project's verified results as they stood at one moment.
type Results struct {
	// Status lacks the digest.
	Status project.Status
	results.Set
	// Answer is a search's best or boundary tasks, in order.
	Answer []uint64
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
	if s.State == project.Running {
		fix = "wait for it (--wait), or " + fix
	}
	return nil, refuse(Conflict, "%q is %s, with %d of %d blocks verified: %s", s.Name, s.State, s.Verified, s.Blocks, fix)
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

func (n *Node) snapshot(ctx context.Context, id record.ID) (*Results, error) {
	var p *workpool.Project
	var sources []workpool.Source
	if err := n.query(ctx, func() { p, sources = n.describe(id), n.pool.Sources(id) }); err != nil {
		return nil, err
	}
	if p == nil {
		return nil, refuse(NotFound, "project %s has been removed", id)
	}
	return &Results{Status: p.Status, Set: results.Set{Map: project.NewMap(p.Manifest, nil), Chunks: n.chunks(ctx, p, sources)}}, nil
}

func (n *Node) chunks(ctx context.Context, p *workpool.Project, sources []workpool.Source) iter.Seq2[results.Chunk, error] {
	return func(yield func(results.Chunk, error) bool) {
		defer n.rest.Reset(restAfter)
		// A record's blocks can lie in several places, usually near each other.
		recent, _ := lru.NewLRU[record.ID, record.Outputs](16, nil)
		var chunk results.Chunk
		for _, source := range sources {
			outputs, ok := recent.Get(source.Record)
			if !ok {
				r, err := n.ledger.Record(p.ID, source.Record)
				if r == nil && err == nil {
					err = fmt.Errorf("project %s was removed while it was being read", p.ID)
				}
				if err = cmp.Or(err, ctx.Err()); err != nil {
					yield(results.Chunk{}, err)
					return
				}
				outputs = r.Outputs()
				recent.Add(source.Record, outputs)
			}
			for _, o := range outputs.Within(source.Range) {
				first, _ := p.Manifest.BlockTasks(o.Block)
				if t := chunk.Outputs; t == nil || t.Rows >= chunkRows || chunk.First+uint64(t.Rows) != first {
					if t != nil && !yield(chunk, nil) {
						return
					}
					chunk = results.Chunk{First: first, Outputs: kernels.NewTable(p.Manifest.Outputs, 0)}
				}
				if err := p.Manifest.DecodeBlock(chunk.Outputs, o.Block, o.Data); err != nil {
					yield(results.Chunk{}, err)
					return
				}
			}
		}
		if chunk.Outputs != nil {
			yield(chunk, nil)
		}
	}
}

// digest is a complete project's digest, kept because it takes a full read.
// Only a ruling can change a complete project's results, so Ruled dates it.
type digest struct {
	Ruled  uint64 `cbor:"1,keyasint"`
	Digest string `cbor:"2,keyasint"`
}

// addDigest completes a status. If the project has moved on, so does the status.
func (n *Node) addDigest(ctx context.Context, p *workpool.Project) error {
	if p.Status.State != project.Complete {
		return nil
	}
	n.digestMu.Lock()
	defer n.digestMu.Unlock()
	var kept digest
	if found, err := n.ledger.Note(digestNote+p.Status.ID, &kept); err != nil || found && kept.Ruled == p.Status.Ruled {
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
	sum := results.NewDigest(r.Map.Manifest)
	for chunk, err := range r.Chunks {
		if err != nil {
			return err
		}
		sum.Add(chunk.Outputs)
	}
	p.Status.Digest = sum.Sum()
	_ = n.ledger.SetNote(digestNote+p.Status.ID, digest{p.Status.Ruled, p.Status.Digest}) // or it is worked out again
	return nil
}
