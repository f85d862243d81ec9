package blob

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"

	"github.com/covey-mesh/covey/ledger/record"
)

// Writer gathers a blob under a temporary name. It must end in Commit or Discard.
type Writer struct {
	folder Folder
	file   *os.File // nil once it has ended
	hash   hash.Hash
	size   int64
}

// Create starts a blob whose bytes come in several goes.
func (f Folder) Create() (*Writer, error) {
	file, err := os.CreateTemp(string(f), "part-")
	if err != nil {
		return nil, err
	}
	return &Writer{folder: f, file: file, hash: sha256.New()}, nil
}

func (w *Writer) Write(p []byte) (int, error) {
	if w.size+int64(len(p)) > record.MaxBlob {
		return 0, fmt.Errorf("a file may have at most %d GiB", record.MaxBlob>>30)
	}
	n, err := w.file.Write(p)
	w.hash.Write(p[:n])
	w.size += int64(n)
	return n, err
}

// ReadFrom writes all that r gives.
func (w *Writer) ReadFrom(r io.Reader) (int64, error) { return Pour(w, r) }

// Blob names what has been written so far.
func (w *Writer) Blob() record.Blob {
	return record.Blob{ID: record.ID(w.hash.Sum(nil)), Size: w.size}
}

// Commit gives the blob its name.
func (w *Writer) Commit() (record.Blob, error) {
	b, file := w.Blob(), w.file
	w.file = nil
	err := file.Close()
	if err == nil {
		err = place(file.Name(), w.folder.Path(b.ID))
	}
	if err != nil {
		return record.Blob{}, errors.Join(err, os.Remove(file.Name()))
	}
	return b, nil
}

// Discard deletes what was written, unless it was committed.
func (w *Writer) Discard() {
	if w.file != nil {
		w.file.Close()
		os.Remove(w.file.Name())
		w.file = nil
	}
}
