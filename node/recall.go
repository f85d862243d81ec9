package node

import (
	"context"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

// recallPatience is how long a recall goes on with nothing arriving.
const recallPatience = 15 * time.Second

// recall is an evicted project on its way back. err is set before done is closed.
type recall struct {
	done chan struct{}
	err  error
}

// recall starts to fetch an evicted project, unless that is under way.
func (k *keeper) recall(id record.ID, was project.Status) *recall {
	k.mu.Lock()
	defer k.mu.Unlock()
	if r := k.recalls[id]; r != nil {
		return r
	}
	r := &recall{done: make(chan struct{})}
	k.recalls[id] = r
	work := func(context.Context) {
		r.err = k.bringBack(id, was)
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.recalls, id)
		close(r.done)
	}
	if !k.mesh.Go(work) {
		r.err = errClosed
		close(r.done)
	}
	return r
}

// bringBack gets all of a project or none: a part would count as running, and could not be evicted.
func (k *keeper) bringBack(id record.ID, was project.Status) (failure error) {
	var evicted bool
	err := k.commit(k.ctx, func() {
		if evicted = k.absent[id] != nil; evicted {
			if failure = k.ledger.Readmit(id); failure == nil {
				k.pool.Readmit(id)
				k.catalog.Readmit(id)
			}
		}
	})
	if !evicted {
		return err
	}
	// A turn that was undone has still lifted the tombstone.
	back := err == nil && failure == nil && k.catchUpWith(id, was)
	why := k.whyFull()
	err = k.commit(k.ctx, func() {
		if k.absent[id] == nil {
			return // it was removed meanwhile
		}
		if back = back && k.ledger.DeleteNote(evictedNote+was.ID) == nil; !back {
			_ = k.leaveStub(id, was) // or the next start does
			return
		}
		delete(k.absent, id)
		k.noteEnded(id)
		k.notify()
	})
	switch {
	case err != nil || back:
		return err
	case why != "":
		return refuse(Conflict, "this node evicted %q, and cannot fetch it again because %s", was.Name, why)
	}
	return refuse(Conflict, "this node evicted %q to keep within its disk budget, and no connected member has it all: try again when its publisher is running", was.Name)
}

// catchUpWith reports whether a project came to have the results that it had.
func (k *keeper) catchUpWith(id record.ID, was project.Status) bool {
	var stored uint64
	for moved := time.Now(); time.Since(moved) < recallPatience && k.ctx.Err() == nil; k.sleep(keeperRest) {
		finished, recounted := true, false
		for _, m := range k.mesh.Members() {
			finished = k.mesh.CatchUpAfresh(m) == nil && finished
			var back bool
			_ = k.query(k.ctx, func() {
				if p := k.pool.Project(id); p != nil {
					s := p.Status
					back, recounted = s.Verified >= was.Verified && (s.State != project.Running || s.Blocks > was.Blocks), p.Voided > 0
					if s.Verified+s.Computed > stored || len(k.fetches.all) > 0 {
						stored, moved = s.Verified+s.Computed, time.Now()
					}
				}
			})
			if back {
				return true
			}
		}
		if finished {
			return recounted // and so it may rightly have fewer
		}
	}
	return false
}

// reads is who is reading a project.
type reads struct {
	open int
	last time.Time
}

// pin keeps a project from eviction until ctx ends.
func (k *keeper) pin(ctx context.Context, id record.ID) {
	k.mu.Lock()
	defer k.mu.Unlock()
	r := k.reads[id]
	if r == nil {
		r = &reads{}
		k.reads[id] = r
	}
	r.open++
	context.AfterFunc(ctx, func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		r.open--
		r.last = time.Now()
		k.news.Store(true)
	})
}
