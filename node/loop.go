package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/covey-mesh/covey/ledger"
	"github.com/covey-mesh/covey/ledger/blob"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
)

const (
	// maxBatch is the most events that share one sync to disk.
	maxBatch = 256
)

// call is work for the loop. done, if set, is told once the work is on disk or has been undone.
type call struct {
	run  func()
	done chan error
}

// Stats counts what a node has done since it started.
type Stats struct {
	BlocksComputed, TasksComputed uint64
	ComputeTime                   time.Duration
	RecordsStored, BytesStored    uint64
	RecordsRejected               uint64
}

// loop owns the pool. Between its turns all that the pool knows is on disk, so
// a query never shows what a crash could lose.
func (n *Node) loop() {
	defer close(n.looped)
	wake := time.NewTimer(0)
	for {
		var batch []call
		select {
		case <-n.ctx.Done():
			return
		case q := <-n.queries:
			q.run()
			if q.done <- nil; n.store.err == nil {
				continue
			}
		case <-wake.C:
		case e := <-n.events:
			for batch = append(batch, e); len(n.events) > 0 && len(batch) < maxBatch; {
				batch = append(batch, <-n.events)
			}
		}
		effects, undone := n.turn(batch)
		if undone != nil {
			// The pool is now ahead of the disk, and must not be believed.
			if err := n.rewind(undone); err != nil {
				n.stop(fmt.Errorf("stopped, because data folder %s failed: %w", n.config.Dir, err))
				return
			}
			effects.Wake = 0
		}
		for _, e := range batch {
			if e.done != nil {
				e.done <- undone
			}
		}
		n.keeper.nudge()
		if n.room <= 0 || n.mute {
			effects.Wake = min(effects.Wake, time.Since(n.started)+time.Second)
		}
		if wake.Stop(); effects.Wake != workpool.Never {
			wake.Reset(effects.Wake - time.Since(n.started))
		}
		if busy := n.pool.Running(); n.busy.Swap(busy) || len(effects.Store) > 0 {
			n.rest.Reset(restAfter)
			n.leaveHeadroom()
		}
	}
}

func (n *Node) turn(batch []call) (workpool.Effects, error) {
	if n.mute && n.store.err == nil && n.ledger.DiskRoom() > 0 {
		n.mute = false
		n.store.note(n.rebuild())
	}
	n.pool.Advance(time.Since(n.started))
	n.checkRoom()
	for _, e := range batch {
		e.run()
	}
	effects := n.pool.Step()
	return effects, n.carryOut(effects)
}

func (n *Node) carryOut(effects workpool.Effects) error {
	if n.store.err != nil {
		return n.store.err
	}
	unstored := effects.Store
	if slices.ContainsFunc(effects.Store, func(e record.Entry) bool { return e.Record.Kind == record.Tasks }) {
		// Jobs read added tasks from the disk.
		if err := n.ledger.Append(effects.Store, nil); err != nil {
			return err
		}
		unstored = nil
	}
	for _, job := range effects.Compute {
		n.startJob(job)
	}
	for _, id := range effects.Stop {
		n.stopJob(id)
	}
	for _, lease := range effects.Leases {
		n.mesh.Gossip(lease)
	}
	if err := n.ledger.Append(unstored, effects.Release); err != nil {
		return err
	}
	for _, e := range effects.Store {
		n.catalog.Add(e.Record.Project, e.Header)
		n.members.count(e.Record.Project, e.Header)
		n.dropCheckpoints(e.Record.Project)
		n.keeper.noteEnded(e.Record.Project)
		n.stats.RecordsStored++
		n.stats.BytesStored += uint64(len(e.Record.Raw))
	}
	for _, r := range effects.Send {
		n.mesh.Gossip(r)
	}
	for _, f := range effects.Fetch {
		n.fetchOutputs(f)
	}
	if len(effects.Store) > 0 {
		n.narrate(effects.Store)
		n.notify()
	}
	return nil
}

func (n *Node) notify() {
	close(n.changed)
	n.changed = make(chan struct{})
}

// post reports an event to the pool without waiting for the outcome.
func (n *Node) post(event func()) {
	select {
	case n.events <- call{run: event}:
	case <-n.ctx.Done():
	}
}

// commit reports an event to the pool, and returns once its effects are on disk.
func (n *Node) commit(ctx context.Context, event func()) error { return n.call(ctx, n.events, event) }

// query reads the pool.
func (n *Node) query(ctx context.Context, read func()) error { return n.call(ctx, n.queries, read) }

func (n *Node) call(ctx context.Context, to chan<- call, run func()) error {
	c := call{run, make(chan error, 1)}
	select {
	case to <- c:
	case <-ctx.Done():
		return ctx.Err()
	case <-n.ctx.Done():
		return context.Cause(n.ctx)
	}
	select {
	case err := <-c.done:
		return err
	case <-n.looped:
		return context.Cause(n.ctx)
	}
}

// Stats returns the node's counters.
func (n *Node) Stats(ctx context.Context) (s Stats, err error) {
	err = n.query(ctx, func() { s = n.stats })
	return s, err
}

// Changed returns a channel that is closed when any project next gains a record or is removed.
func (n *Node) Changed(ctx context.Context) (changed <-chan struct{}, err error) {
	err = n.query(ctx, func() { changed = n.changed })
	return changed, err
}

// store lets the pool read the ledger. An error undoes the turn.
type store struct {
	ledger *ledger.Ledger
	err    error
}

func (s *store) Record(project, id record.ID) *record.Record {
	r, err := s.ledger.Record(project, id)
	s.note(err)
	return r
}

func (s *store) Held(project, seal record.ID) record.Outputs {
	held, err := s.ledger.Held(project, seal)
	s.note(err)
	return held
}

func (s *store) Headers(project record.ID) []record.Header {
	all, err := s.ledger.Headers(project)
	s.note(err)
	return all
}

func (s *store) HasBlob(project record.ID, b record.Blob) bool { return s.ledger.Blobs(project).Has(b) }

// Blob deletes one that is damaged, so that it is fetched again.
func (s *store) Blob(project record.ID, b record.Blob) []byte {
	folder := s.ledger.Blobs(project)
	data, err := folder.Read(b)
	if errors.Is(err, blob.ErrDamaged) {
		s.ledger.DropBlobs(project, []record.Blob{b})
	}
	return data
}

func (s *store) note(err error) {
	if s.err == nil {
		s.err = err
	}
}
