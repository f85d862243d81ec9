package blobs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"sync/atomic"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
)

// A keeper is asked for sampleBytes from each of so many blobs.
const samples, sampleBytes = 4, 4 << 10

var errSampled = errors.New("the sample has been read")

// keeps reports whether a member can show random pieces of a project's inputs.
func (x *Exchange) keeps(ctx context.Context, m mesh.Member, project record.ID) bool {
	var chosen []record.Blob
	seen := 0
	for b, err := range x.inputs(ctx, project) {
		if err != nil {
			break
		}
		if seen++; len(chosen) < samples {
			chosen = append(chosen, b)
		} else if i := rand.IntN(seen); i < samples {
			chosen[i] = b
		}
	}
	ctx, cancel := context.WithTimeout(ctx, samples*askTimeout)
	defer cancel()
	for _, b := range chosen {
		ours := make([]byte, min(b.Size, sampleBytes))
		at, same := rand.Int64N(b.Size-int64(len(ours))+1), false
		if x.readAt(project, b, ours, at) != nil {
			continue
		}
		_ = x.mesh.FetchBlobs(ctx, m, project, []record.Blob{b}, at, func(_ record.Blob, r io.Reader) error {
			theirs, _ := io.ReadAll(io.LimitReader(r, int64(len(ours))))
			same = bytes.Equal(theirs, ours)
			return errSampled
		})
		if !same {
			return false
		}
	}
	return true
}

func (x *Exchange) readAt(project record.ID, b record.Blob, p []byte, at int64) error {
	file, err := os.Open(x.disk.Blobs(project).Path(b.ID))
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.ReadAt(p, at)
	return err
}

// source serves the disk's blobs, and counts the bytes.
type source struct {
	*disk
	sent *atomic.Int64
}

func (s source) Copy(w io.Writer, project record.ID, b record.Blob, skip int64) error {
	return s.disk.Copy(io.MultiWriter(w, tally{s.sent}), project, b, skip)
}

type tally struct{ *atomic.Int64 }

func (t tally) Write(p []byte) (int, error) {
	t.Add(int64(len(p)))
	return len(p), nil
}
