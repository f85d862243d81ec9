// Package blobs gets a project's blobs from the disk or from other members,
// and has members keep them.
package blobs

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/covey-mesh/covey/ledger"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
)

const (
	// mostTransfers run at once.
	mostTransfers = 12
	// A batch shares one request and one sync. It has one blob, or at most batchBytes.
	batchBytes = 64 << 20
	// batchesAhead are on their way while one is synced.
	batchesAhead = 2
)

// Inputs yields every blob that a project's tasks need, or an error if the node
// does not have the project. It may call Read.
type Inputs func(ctx context.Context, project record.ID) iter.Seq2[record.Blob, error]

// Exchange is safe for concurrent use. Its work ends when its mesh is closed.
type Exchange struct {
	disk      *disk
	mesh      *mesh.Mesh
	inputs    Inputs
	transfers chan struct{} // holds a token for each that is running
	// brisk is the member to ask first: the last transfer's, if that went well.
	brisk atomic.Pointer[mesh.Member]
	// sent is the bytes served so far.
	sent atomic.Int64
	// letDown has the invites of which a device was the last to withhold, drip or falsify a blob. They are asked last.
	letDown sync.Map

	mu      sync.Mutex // guards these, and the flights' waiters
	flights map[ref]*flight
	keeping map[record.ID]*effort
}

// New serves the ledger's blobs to members. It must be called before the mesh starts.
func New(l *ledger.Ledger, m *mesh.Mesh, inputs Inputs) *Exchange {
	x := &Exchange{disk: newDisk(l), mesh: m, inputs: inputs, transfers: make(chan struct{}, mostTransfers), keeping: map[record.ID]*effort{}}
	m.ServeBlobs(source{x.disk, &x.sent})
	mesh.Serve(m, keepProtocol, x.serveKeep)
	return x
}

// Get returns the path of a blob's file, which it has checked, and fetched if
// need be. The file must not be changed.
func (x *Exchange) Get(ctx context.Context, project record.ID, b record.Blob) (string, error) {
	if err := x.GetAll(ctx, project, []record.Blob{b}); err != nil {
		return "", err
	}
	return x.disk.Blobs(project).Path(b.ID), nil
}

// GetAll is Get for many blobs, and much quicker.
func (x *Exchange) GetAll(ctx context.Context, project record.ID, blobs []record.Blob) error {
	return x.getEach(ctx, project, each(blobs))
}

func each(blobs []record.Blob) iter.Seq2[record.Blob, error] {
	return func(yield func(record.Blob, error) bool) {
		for _, b := range blobs {
			if !yield(b, nil) {
				return
			}
		}
	}
}

// Read returns a blob's bytes, which it checks every time.
func (x *Exchange) Read(ctx context.Context, project record.ID, b record.Blob) ([]byte, error) {
	if data, err := x.disk.read(project, b); err == nil {
		return data, nil
	}
	if _, err := x.Get(ctx, project, b); err != nil {
		return nil, err
	}
	return x.disk.read(project, b)
}

// Put stores one of the node's own outputs. It is synced on return.
func (x *Exchange) Put(project record.ID, data []byte) error {
	_, err := x.disk.PutBlob(project, data)
	return err
}

// getEach gets blobs in batches, a few at a time.
func (x *Exchange) getEach(ctx context.Context, project record.ID, blobs iter.Seq2[record.Blob, error]) error {
	var (
		batch  []record.Blob
		bytes  int64
		ahead  []*booking
		settle = func(leaving int) (err error) {
			for ; len(ahead) > leaving && err == nil; ahead = ahead[1:] {
				err = ahead[0].wait(ctx)
			}
			return err
		}
	)
	defer func() {
		for _, b := range ahead {
			b.leave()
		}
	}()
	for b, err := range blobs {
		if err != nil {
			return err
		}
		if !b.Sound() {
			return errUnsound
		}
		if x.disk.isChecked(project, b) {
			continue
		}
		if len(batch) == mesh.MaxBlobs || len(batch) > 0 && bytes+b.Size > batchBytes {
			ahead, batch, bytes = append(ahead, x.book(project, batch)), nil, 0
			if err := settle(batchesAhead); err != nil {
				return err
			}
		}
		batch, bytes = append(batch, b), bytes+b.Size
	}
	if len(batch) > 0 {
		ahead = append(ahead, x.book(project, batch))
	}
	return settle(0)
}
