package node

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"runtime"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/covey-mesh/covey/ledger/car"
	"github.com/covey-mesh/covey/ledger/record"
)

const (
	// Signatures are checked ahead of the pool, in batches of up to this many records or bytes.
	checkedRecords, checkedBytes, mostBatches = 64, 256 << 10, 16
	// recentRecords spares reading again the seals that a reveal cites.
	recentRecords = 8
)

// fileStore is an export, as a pool's Store and as a keep.
type fileStore struct {
	records, blobs *car.Index
	recent         *lru.Cache[record.ID, *record.Record]

	// Only the pool's goroutine touches these. It has accepted the first records, this many.
	accepted int
	headers  map[record.ID][]record.Header
	err      error
}

func openStore(ctx context.Context, f *car.File) (s *fileStore, err error) {
	s = &fileStore{headers: map[record.ID][]record.Header{}}
	s.recent, _ = lru.New[record.ID, *record.Record](recentRecords)
	s.records, s.blobs, err = f.Scan(ctx)
	return s, err
}

// load reads the record at some place, with record.Decode or a Checker.
func (s *fileStore) load(i int, decode func([]byte) (*record.Record, error)) (*record.Record, error) {
	raw, err := s.records.Unchecked(i)
	if err != nil {
		return nil, err
	}
	id := s.records.Items[i].ID
	r, err := decode(raw)
	if err != nil {
		// The decoder may quote what it found.
		return nil, fmt.Errorf("%s is a %s", id, record.Printable(err.Error(), record.MaxReason))
	}
	if r.ID != id {
		return nil, car.ErrChanged
	}
	return r, nil
}

// checked yields the records in order, while other cores check the signatures of those that follow.
func (s *fileStore) checked(ctx context.Context, checker *record.Checker) iter.Seq2[*record.Record, error] {
	type batch struct {
		records []*record.Record
		err     error
	}
	return func(yield func(*record.Record, error) bool) {
		var running sync.WaitGroup
		defer running.Wait()
		var queue []chan batch
		for next, items := 0, s.records.Items; next < len(items) || len(queue) > 0; queue = queue[1:] {
			for next < len(items) && len(queue) < min(2*runtime.GOMAXPROCS(0), mostBatches) {
				from, done := next, make(chan batch, 1)
				for bytes := int64(0); next < len(items) && next-from < checkedRecords && bytes < checkedBytes; next++ {
					bytes += items[next].Size
				}
				to := next
				queue = append(queue, done)
				running.Go(func() {
					var b batch
					for i := from; i < to && b.err == nil; i++ {
						var r *record.Record
						r, b.err = s.load(i, checker.Check)
						b.records = append(b.records, r)
					}
					done <- b
				})
			}
			b := <-queue[0]
			if err := cmp.Or(b.err, ctx.Err()); err != nil {
				yield(nil, err)
				return
			}
			for _, r := range b.records {
				if !yield(r, nil) {
					return
				}
			}
		}
	}
}

// keep takes in the record that the pool has just accepted.
func (s *fileStore) keep(e record.Entry) {
	s.accepted++
	s.headers[e.Record.Project] = append(s.headers[e.Record.Project], e.Header)
	s.recent.Add(e.Record.ID, e.Record)
}

func (s *fileStore) record(id record.ID) (*record.Record, error) {
	if r, ok := s.recent.Get(id); ok {
		return r, nil
	}
	i, ok := s.records.Find(id)
	if !ok {
		return nil, fmt.Errorf("it lacks record %s", id)
	}
	r, err := s.load(i, record.Decode)
	if err == nil {
		s.recent.Add(id, r)
	}
	return r, err
}

func (s *fileStore) read(b record.Blob) ([]byte, error) { return s.blobs.Read(b) }

func (s *fileStore) Record(project, id record.ID) *record.Record {
	if i, ok := s.records.Find(id); !ok || i >= s.accepted {
		return nil
	}
	r, err := s.record(id)
	if s.err = cmp.Or(s.err, err); err != nil || r.Project != project {
		return nil
	}
	return r
}

func (s *fileStore) Held(_, _ record.ID) record.Outputs { return nil }

func (s *fileStore) Headers(project record.ID) []record.Header { return s.headers[project] }

func (s *fileStore) HasBlob(_ record.ID, b record.Blob) bool { return s.blobs.Has(b) }

func (s *fileStore) Blob(_ record.ID, b record.Blob) []byte {
	data, err := s.blobs.Read(b)
	s.err = cmp.Or(s.err, err)
	return data
}
