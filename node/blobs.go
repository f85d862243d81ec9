package node

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/covey-mesh/covey/kernels/runner"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
)

const (
	// keepers is how many other nodes are asked to keep all of a project's inputs.
	keepers = 2
	// longestCopy is how long a publish believes a member that says it is still getting them.
	longestCopy = time.Hour
	// maxFetches is the most of one invite's records whose large outputs are fetched at once.
	// Others wait, up to maxWaitingBytes of them, and catch-up brings the rest again.
	maxFetches, maxWaitingBytes = 6, 2 << 20
)

// meshShelf fetches a project's blobs as they are needed.
type meshShelf struct {
	*Node
	project record.ID
}

func (s meshShelf) read(b record.Blob) ([]byte, error) { return s.blobs.Read(s.ctx, s.project, b) }

func (s meshShelf) paths(ctx context.Context, blobs []record.Blob) ([]string, error) {
	return pathsIn(s.ledger.Blobs(s.project), blobs), s.blobs.GetAll(ctx, s.project, blobs)
}

// inputBlobs yields all that a project needs if its publisher is to be switched off.
func (n *Node) inputBlobs(ctx context.Context, id record.ID) iter.Seq2[record.Blob, error] {
	return func(yield func(record.Blob, error) bool) {
		p, err := n.lookup(ctx, id.String())
		if err != nil {
			yield(record.Blob{}, err)
			return
		}
		inputBlobsOf(p.Manifest, meshShelf{n, id}.read)(yield)
	}
}

// spread has other nodes keep the inputs of one of this node's projects. They
// are needed after it ends too, since results show them.
func (n *Node) spread(id record.ID) (held, moving <-chan struct{}) {
	ctx, cancel := context.WithCancel(n.ctx)
	n.spreading.Store(id, cancel)
	return n.blobs.Spread(ctx, id, keepers)
}

func (n *Node) stopSpreading(id record.ID) {
	if cancel, ok := n.spreading.LoadAndDelete(id); ok {
		cancel.(context.CancelFunc)()
	}
}

// awaitCopy reports whether a second node got all the blobs, waiting for as long as one is getting them.
func awaitCopy(ctx context.Context, held, moving <-chan struct{}) bool {
	ctx, cancel := context.WithTimeout(ctx, longestCopy)
	defer cancel()
	for {
		select {
		case <-held:
			return true
		case <-moving:
		case <-time.After(deliverTimeout):
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// fetches is the records whose large outputs are on their way, or wait their turn.
type fetches struct {
	all map[record.ID]bool
	// Each invite has a queue of its own, so that outputs which never come hold up nobody else's.
	queues map[record.Key]*fetchQueue
}

type fetchQueue struct {
	waiting               []workpool.Fetch
	waitingBytes, running int
}

// fetchOutputs gets a record's large outputs, and then receives it again.
func (n *Node) fetchOutputs(f workpool.Fetch) {
	key, urgent := f.Record.Author.Chain.Last(n.self.Identity.Mesh).Key, f.Record.Kind == record.Revocation
	if urgent {
		key = record.Key{} // a queue that only stewards can fill
	}
	if n.fetches.queues == nil {
		n.fetches.queues = map[record.Key]*fetchQueue{}
	}
	q := n.fetches.queues[key]
	if q == nil {
		q = new(fetchQueue)
		n.fetches.queues[key] = q
	}
	if n.fetches.all[f.Record.ID] || q.waitingBytes >= maxWaitingBytes {
		return
	}
	n.fetches.all[f.Record.ID], q.waiting, q.waitingBytes = true, append(q.waiting, f), q.waitingBytes+len(f.Record.Raw)
	n.fetchNext(q)
}

func (n *Node) fetchNext(q *fetchQueue) {
	if len(q.waiting) == 0 || q.running == maxFetches {
		return
	}
	r, blobs := q.waiting[0].Record, q.waiting[0].Blobs
	q.waiting[0], q.waiting, q.waitingBytes = workpool.Fetch{}, q.waiting[1:], q.waitingBytes-len(r.Raw)
	q.running++
	n.running.Go(func() {
		err := n.blobs.GetAll(n.ctx, r.Project, blobs)
		n.post(func() {
			q.running--
			if delete(n.fetches.all, r.ID); err == nil {
				if n.pool.Receive(r) == record.Ignored {
					n.notify() // a search may have got back what it had lost
				}
			}
			n.fetchNext(q)
		})
	})
}

// packBlock returns a program's output for a block, once any blob of it is on disk.
func (n *Node) packBlock(id record.ID, block uint64, r runner.Result) (o record.Output, err error) {
	data, large := project.PackBlock(r.Outputs)
	if o = (record.Output{Block: block, Data: data}); len(r.Logs) > 0 {
		o.Log = record.Marshal(r.Logs)
	}
	if large != nil {
		if err := n.blobs.Put(id, large); err != nil {
			return o, fmt.Errorf("it cannot store an output: %w", err)
		}
	}
	return o, nil
}
