package checkpoints

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/covey-mesh/covey/ledger/blob"
)

// mostFrames bounds a chain that comes from a member.
const mostFrames = 4096

// pour copies exactly n bytes.
func pour(w io.Writer, r io.Reader, n int64) error {
	copied, err := blob.Pour(w, io.LimitReader(r, n))
	if err == nil && copied < n {
		return io.ErrUnexpectedEOF
	}
	return err
}

// writer adds frames to a file that is busy. After an error it can only be closed.
type writer struct {
	s *Store
	*file
	out *os.File
	at  extent
}

// newFile lists a busy file that is not yet on disk. The store must be locked.
func (s *Store) newFile(dir string, in slot, id uint64) *file {
	f := &file{slot: in, id: id, path: filepath.Join(dir, fmt.Sprintf("%016x", rand.Uint64())), busy: true}
	s.files[in.Key.Project] = append(s.files[in.Key.Project], f)
	return f
}

// create starts a chain of this node's.
func (s *Store) create(in slot) (*writer, error) {
	dir, err := s.ledger.Checkpoints(in.Key.Project)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	f := s.newFile(dir, in, rand.Uint64())
	s.mu.Unlock()
	return s.write(f)
}

// write opens a file that the caller has made busy, after its whole frames.
func (s *Store) write(f *file) (_ *writer, err error) {
	w := &writer{s: s, file: f}
	w.at, _ = s.look(f)
	if w.at.Frames > 0 {
		if w.out, err = f.open(os.O_WRONLY); err == nil {
			_, err = w.out.Seek(labelSize+w.at.Bytes, io.SeekStart)
		}
	} else if w.out, err = f.open(os.O_WRONLY | os.O_CREATE); err == nil {
		err = binary.Write(w.out, binary.BigEndian, label{f.slot, f.id})
	}
	if err != nil {
		s.delete(f)
		w.close()
		return nil, err
	}
	return w, nil
}

// add appends one frame.
func (w *writer) add(frame []byte, progress time.Duration) error {
	h := head{Size: int64(len(frame)), Progress: progress}
	h.Sum = h.sum(frame)
	return w.append(h, func() error {
		_, err := w.out.Write(frame)
		return err
	})
}

// copy appends frames from another chain's bytes, until it has some bytes in all.
func (w *writer) copy(r io.Reader, until int64) error {
	for w.at.Bytes < until {
		h, err := readHead(r, until-w.at.Bytes)
		if err != nil {
			return err
		}
		if w.at.Frames == mostFrames {
			return errors.New("a chain of checkpoints is too long")
		}
		err = w.append(h, func() error {
			sum := crc32.New(castagnoli())
			sum.Write(h.bytes()[:headSize-4])
			if err := pour(io.MultiWriter(w.out, sum), r, h.Size); err != nil || sum.Sum32() == h.Sum {
				return err
			}
			return errTorn
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) append(h head, body func() error) error {
	release, err := w.s.ledger.Reserve(headSize + h.Size)
	if err != nil {
		return err
	}
	defer release()
	if _, err := w.out.Write(h.bytes()); err != nil {
		return err
	}
	if err := body(); err != nil {
		return err
	}
	w.at = w.at.plus(h)
	w.s.mu.Lock()
	defer w.s.mu.Unlock()
	w.whole = w.at
	return nil
}

// supersede deletes the earlier chains of the slot, once this one is safe from a power cut.
func (w *writer) supersede() error {
	earlier := func(f *file) bool { return f.slot == w.slot && !f.busy }
	w.s.mu.Lock()
	some := slices.ContainsFunc(w.s.files[w.Key.Project], earlier)
	w.s.mu.Unlock()
	if !some {
		return nil
	}
	if err := errors.Join(w.out.Sync(), blob.SyncDir(filepath.Dir(w.path))); err != nil {
		return err
	}
	w.s.deleteIf(w.Key.Project, earlier)
	return nil
}

// close cuts off any torn frame, and deletes a file with none whole.
func (w *writer) close() {
	if w.out != nil {
		w.out.Truncate(labelSize + w.at.Bytes)
		w.out.Close()
	}
	w.s.mu.Lock()
	w.busy, w.claimed = false, w.at.Bytes
	useless := w.deleted || w.at.Frames == 0
	w.s.mu.Unlock()
	if useless {
		w.s.delete(w.file)
		os.Remove(w.path) // a Drop may have come before the file was made
	}
}
