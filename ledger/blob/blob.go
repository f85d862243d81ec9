// Package blob keeps blobs as the files of one folder, each named by its CID.
package blob

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"sync"

	"github.com/covey-mesh/covey/ledger/record"
)

// ErrDamaged reports a file whose bytes are not those that its name stands for.
var ErrDamaged = errors.New("damaged on disk")

// Folder is the path of a folder of blobs. No method makes the folder, and only
// Sync syncs it. It is safe for concurrent use.
type Folder string

// Path returns where a blob is, or would be.
func (f Folder) Path(id record.ID) string { return filepath.Join(string(f), id.String()) }

// Has reports whether there is a file of the blob's name and size.
func (f Folder) Has(b record.Blob) bool {
	info, err := os.Stat(f.Path(b.ID))
	return err == nil && info.Size() == b.Size
}

type buffer [256 << 10]byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// Put stores all that r gives, up to record.MaxBlob.
func (f Folder) Put(r io.Reader) (record.Blob, error) {
	w, err := f.Create()
	if err != nil {
		return record.Blob{}, err
	}
	defer w.Discard()
	if _, err := w.ReadFrom(r); err != nil {
		return record.Blob{}, err
	}
	return w.Commit()
}

// Read returns a blob's bytes, checked against its name.
func (f Folder) Read(b record.Blob) (data []byte, err error) {
	err = f.with(b, func(file *os.File) error {
		if b.Size > math.MaxInt {
			return fmt.Errorf("file %s is too large for this device's memory", b.ID)
		}
		data = make([]byte, b.Size)
		if _, err := io.ReadFull(file, data); err != nil {
			return err
		}
		return verdict(b, record.Sum(data))
	})
	if err != nil {
		return nil, err
	}
	return data, nil
}

// Copy writes a blob's bytes to w, and then says whether they were right.
func (f Folder) Copy(w io.Writer, b record.Blob) error {
	hash := sha256.New()
	if err := f.CopyFrom(io.MultiWriter(w, hash), b, 0); err != nil {
		return err
	}
	return verdict(b, record.ID(hash.Sum(nil)))
}

// CopyFrom writes all but the first skip bytes of a blob to w, unchecked.
func (f Folder) CopyFrom(w io.Writer, b record.Blob, skip int64) error {
	return f.with(b, func(file *os.File) error {
		_, err := Pour(w, io.NewSectionReader(file, skip, b.Size-skip))
		return err
	})
}

// with opens a blob's file. Another size is not ErrDamaged, since it may be b that lies.
func (f Folder) with(b record.Blob, use func(*os.File) error) error {
	return withFile(f.Path(b.ID), os.O_RDONLY, func(file *os.File) error {
		info, err := file.Stat()
		if err != nil {
			return err
		}
		if info.Size() != b.Size {
			return fmt.Errorf("file %s has %d bytes on disk, not %d", b.ID, info.Size(), b.Size)
		}
		return use(file)
	})
}

func verdict(b record.Blob, found record.ID) error {
	if found != b.ID {
		return fmt.Errorf("file %s is %w", b.ID, ErrDamaged)
	}
	return nil
}

// Pour is io.Copy with a larger buffer, which it reuses.
func Pour(w io.Writer, r io.Reader) (int64, error) {
	buf := buffers.Get().(*buffer)
	defer buffers.Put(buf)
	return io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, buf[:])
}
