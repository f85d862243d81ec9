package blobs

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/covey-mesh/covey/ledger/blob"
	"github.com/covey-mesh/covey/ledger/record"
)

// linger is how long a flight goes on with nobody waiting. A job is often
// stopped, and the next one needs the same large file.
const linger = 10 * time.Second

var (
	errUnsound = errors.New("a file's stated size is beyond the limit")
	errClosed  = errors.New("the node is shutting down")
)

// effort is work that several callers share. err is set before done is closed.
type effort struct {
	done chan struct{}
	err  error
}

// begin runs work until it ends or the mesh closes, and then calls ended.
func (x *Exchange) begin(e *effort, work func(context.Context) error, ended func()) {
	end := func(err error) {
		x.mu.Lock()
		defer x.mu.Unlock()
		ended()
		e.err = err
		close(e.done)
	}
	if !x.mesh.Go(func(ctx context.Context) { end(work(ctx)) }) {
		go end(errClosed) // the caller holds the lock
	}
}

// flight gets one batch of blobs for all who wait for any of them.
type flight struct {
	effort
	blobs   []record.Blob
	waiters int
	// unwanted cancels the flight. It runs while nobody waits.
	unwanted *time.Timer
}

// booking is one caller's wait for some blobs.
type booking struct {
	x       *Exchange
	project record.ID
	// seats says which of the blobs are on which flight.
	seats map[*flight][]record.Blob
}

// book joins the flights that have some of the blobs, and starts one for the rest.
func (x *Exchange) book(project record.ID, blobs []record.Blob) *booking {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.flights == nil {
		x.flights = map[ref]*flight{}
	}
	own, seats := &flight{effort: effort{done: make(chan struct{})}}, map[*flight][]record.Blob{}
	for _, b := range blobs {
		switch f := x.flights[ref{project, b}]; f {
		case own:
		case nil:
			x.flights[ref{project, b}], own.blobs = own, append(own.blobs, b)
		default:
			seats[f] = append(seats[f], b)
		}
	}
	if len(own.blobs) > 0 {
		seats[own] = own.blobs
		x.launch(project, own)
	}
	for f := range seats {
		f.waiters++
		f.unwanted.Stop()
	}
	return &booking{x, project, seats}
}

func (x *Exchange) launch(project record.ID, f *flight) {
	ctx, cancel := context.WithCancel(context.Background())
	f.unwanted = time.AfterFunc(linger, cancel)
	x.begin(&f.effort, func(open context.Context) error {
		defer context.AfterFunc(open, cancel)()
		return x.obtain(ctx, project, f.blobs)
	}, func() {
		cancel()
		f.unwanted.Stop()
		f.unwanted = nil
		for _, b := range f.blobs {
			delete(x.flights, ref{project, b})
		}
		if len(x.flights) == 0 {
			x.flights = nil // a map never shrinks
		}
	})
}

// wait returns once the blobs are on disk, or one cannot be had. It ends the booking.
func (b *booking) wait(ctx context.Context) error {
	defer b.leave()
	var again []record.Blob
	for f, blobs := range b.seats {
		select {
		case <-f.done:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		switch {
		case f.err == nil:
		case len(blobs) < len(f.blobs) || errors.Is(f.err, context.Canceled):
			// The failure may be another caller's.
			again = append(again, blobs...)
		default:
			return f.err
		}
	}
	if len(again) > 0 {
		return b.x.book(b.project, again).wait(ctx)
	}
	return nil
}

func (b *booking) leave() {
	b.x.mu.Lock()
	defer b.x.mu.Unlock()
	for f := range b.seats {
		if f.waiters--; f.waiters == 0 && f.unwanted != nil {
			f.unwanted.Reset(linger)
		}
	}
}

// obtain checks the blobs that are on disk, and gets the others. What it gets
// stays, even if some cannot be had.
func (x *Exchange) obtain(ctx context.Context, project record.ID, blobs []record.Blob) error {
	blobs = slices.DeleteFunc(slices.Clone(blobs), func(b record.Blob) bool { return ctx.Err() == nil && x.disk.holds(project, b) })
	if len(blobs) == 0 {
		return nil
	}
	select {
	case x.transfers <- struct{}{}:
		defer func() { <-x.transfers }()
	case <-ctx.Done():
		return ctx.Err()
	}
	var room int64
	for _, b := range blobs {
		room += b.Size + fileOverhead
	}
	var failure error
	err := x.disk.Stage(project, room, func(staged blob.Folder) error {
		t := &transfer{x: x, project: project, staged: staged, wanted: x.disk.borrow(staged, project, blobs)}
		if failure = t.run(ctx); len(t.wanted) == len(blobs) {
			return failure
		}
		return nil
	})
	if err = cmp.Or(failure, err); err == nil {
		for _, b := range blobs {
			x.disk.note(project, b, nil)
		}
	}
	return err
}
