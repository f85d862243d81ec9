package blobs

import (
	"errors"
	"hash/maphash"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/covey-mesh/covey/ledger"
	"github.com/covey-mesh/covey/ledger/blob"
	"github.com/covey-mesh/covey/ledger/record"
)

const (
	// mostChecked bounds each set of checked files. A full set starts afresh.
	mostChecked = 1 << 15
	// largeFile has a set of its own, so that many small files do not push out
	// those that are slow to check.
	largeFile = 1 << 20
	hugeFile  = 256 << 20
	// checkLasts at most, since a failing disk changes bytes and not a file's time.
	checkLasts = 10 * time.Minute
	// fileOverhead is about what a file takes on disk beyond its bytes.
	fileOverhead = 4 << 10
)

// ref is a blob of one project.
type ref struct {
	project record.ID
	blob    record.Blob
}

// disk is the ledger's blobs. It remembers which files it has checked, and
// deletes any that it finds damaged.
type disk struct {
	*ledger.Ledger
	seed  maphash.Seed
	began time.Time

	mu           sync.Mutex // guards the sets of stamps
	small, large map[uint64]struct{}
}

func newDisk(l *ledger.Ledger) *disk {
	return &disk{Ledger: l, seed: maphash.MakeSeed(), began: time.Now(), small: map[uint64]struct{}{}, large: map[uint64]struct{}{}}
}

// stamp stands for a blob's file until that is next written to, or is due another check.
func (d *disk) stamp(project record.ID, b record.Blob) (stamp uint64, set map[uint64]struct{}, found bool) {
	info, err := os.Stat(d.Blobs(project).Path(b.ID))
	if err != nil || info.Size() != b.Size {
		return 0, nil, false
	}
	if set = d.small; b.Size >= largeFile {
		set = d.large
	}
	type version struct {
		ref
		written, age int64
	}
	return maphash.Comparable(d.seed, version{ref{project, b}, info.ModTime().UnixNano(), int64(time.Since(d.began) / checkLasts)}), set, true
}

func (d *disk) isChecked(project record.ID, b record.Blob) bool {
	stamp, set, _ := d.stamp(project, b)
	d.mu.Lock()
	defer d.mu.Unlock()
	_, checked := set[stamp]
	return checked
}

// note acts on the outcome of checking a file, and returns it.
func (d *disk) note(project record.ID, b record.Blob, outcome error) error {
	if errors.Is(outcome, blob.ErrDamaged) {
		d.DropBlobs(project, []record.Blob{b})
	}
	if outcome != nil {
		return outcome
	}
	if stamp, set, found := d.stamp(project, b); found {
		d.mu.Lock()
		defer d.mu.Unlock()
		if len(set) == mostChecked {
			clear(set)
		}
		set[stamp] = struct{}{}
	}
	return nil
}

// holds reports whether a blob is there and right.
func (d *disk) holds(project record.ID, b record.Blob) bool {
	return d.isChecked(project, b) || d.note(project, b, d.Blobs(project).Copy(io.Discard, b)) == nil
}

func (d *disk) read(project record.ID, b record.Blob) ([]byte, error) {
	data, err := d.Blobs(project).Read(b)
	return data, d.note(project, b, err)
}

// Has is for members. A huge file would keep them waiting, and is checked as it is first served.
func (d *disk) Has(project record.ID, b record.Blob) bool {
	return d.Blobs(project).Has(b) && (b.Size > hugeFile || d.holds(project, b))
}

// Copy checks a file as it first serves it, so that a node which only keeps
// blobs notices damage too.
func (d *disk) Copy(w io.Writer, project record.ID, b record.Blob, skip int64) error {
	if skip == 0 && !d.isChecked(project, b) {
		return d.note(project, b, d.Blobs(project).Copy(w, b))
	}
	return d.Blobs(project).CopyFrom(w, b, skip)
}

// borrow stages the blobs that other projects have, and returns the rest.
func (d *disk) borrow(staged blob.Folder, project record.ID, blobs []record.Blob) []record.Blob {
	staging := map[record.Blob]bool{}
	for _, other := range d.WithBlobs() {
		if other == project {
			continue
		}
		for _, b := range d.Blobs(other).Among(blobs) {
			staging[b] = staging[b] || d.holds(other, b) && staged.Share(d.Blobs(other), b) == nil
		}
	}
	return slices.DeleteFunc(slices.Clone(blobs), func(b record.Blob) bool { return staging[b] })
}
