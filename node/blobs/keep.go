package blobs

import (
	"context"
	"errors"
	"time"

	"github.com/covey-mesh/covey/ledger"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
)

const (
	keepProtocol = "/covey/keep/1"
	// beat is the time between a keeper's reports.
	beat = 500 * time.Millisecond
)

// report is a keeper's answer to a project's ID. All but working are its last.
type report uint8

const (
	working report = iota + 1
	holding
	// notYet is for a project that has not arrived, or a blob that could not be had.
	notYet
	// refused is for a project that does not fit, or was removed.
	refused
)

func (x *Exchange) serveKeep(ctx context.Context, s *mesh.Stream, project record.ID) {
	e := x.startKeeping(project)
	for {
		select {
		case <-time.After(beat):
			if s.Send(working) != nil {
				return
			}
		case <-e.done:
			last := notYet
			if e.err == nil {
				last = holding
			} else if errors.Is(e.err, ledger.ErrFull) || errors.Is(e.err, ledger.ErrRemoved) {
				last = refused
			}
			s.Send(last)
			return
		case <-ctx.Done():
			return
		}
	}
}

// startKeeping goes on if the asker leaves, since another keeper may have the rest.
func (x *Exchange) startKeeping(project record.ID) *effort {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.keeping[project] == nil {
		x.keeping[project] = &effort{done: make(chan struct{})}
		x.begin(x.keeping[project], func(ctx context.Context) error { return x.keep(ctx, project) }, func() { delete(x.keeping, project) })
	}
	return x.keeping[project]
}

// keep gets all of a project's inputs, if they all fit.
func (x *Exchange) keep(ctx context.Context, project record.ID) error {
	if x.disk.IsRemoved(project) {
		return ledger.ErrRemoved
	}
	var lacking int64
	for b, err := range x.inputs(ctx, project) {
		if err != nil {
			return err
		}
		if !x.disk.Blobs(project).Has(b) {
			lacking += b.Size + fileOverhead
		}
	}
	if lacking > 0 {
		if err := x.disk.MakeRoom(lacking); err != nil {
			return err
		}
	}
	return x.getEach(ctx, project, x.inputs(ctx, project))
}
