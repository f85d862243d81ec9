package car

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"github.com/covey-mesh/covey/ledger/record"
)

// Index finds the records of a file, or its blobs. It is safe for concurrent use.
type Index struct {
	// Items are in the file's order.
	Items  []record.Blob
	starts []int64
	find   map[record.ID]int
	source io.ReaderAt
}

// ErrChanged reports bytes that are not those that Scan read.
var ErrChanged = errors.New("it has changed while it was being read")

// Find returns an ID's place among the Items.
func (x *Index) Find(id record.ID) (i int, ok bool) {
	i, ok = x.find[id]
	return i, ok
}

// Has reports whether there is an item of that name and size.
func (x *Index) Has(b record.Blob) bool {
	i, ok := x.find[b.ID]
	return ok && x.Items[i] == b
}

// Unchecked returns the bytes now at an item's place. The caller must compare their ID.
func (x *Index) Unchecked(i int) ([]byte, error) {
	data := make([]byte, x.Items[i].Size)
	_, err := io.ReadFull(x.reader(i), data)
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		err = ErrChanged
	}
	return data, err
}

// Read returns a blob's bytes, checked against its name.
func (x *Index) Read(b record.Blob) ([]byte, error) {
	if !x.Has(b) {
		return nil, Missing(b)
	}
	data, err := x.Unchecked(x.find[b.ID])
	if err == nil && record.Sum(data) != b.ID {
		return nil, ErrChanged
	}
	return data, err
}

// Copy writes a blob's bytes to w, and then says whether they were right.
func (x *Index) Copy(w io.Writer, b record.Blob) error {
	if !x.Has(b) {
		return Missing(b)
	}
	hash := sha256.New()
	_, err := io.Copy(io.MultiWriter(w, hash), x.reader(x.find[b.ID]))
	if err == nil && record.ID(hash.Sum(nil)) != b.ID {
		return ErrChanged
	}
	return err
}

// Missing is the error for a blob that a file should have.
func Missing(b record.Blob) error {
	return fmt.Errorf("it lacks the file %s, of %d bytes", b.ID, b.Size)
}

func (x *Index) reader(i int) io.Reader {
	var parts []io.Reader
	for at, left := x.starts[i], x.Items[i].Size; left > 0; {
		size := min(left, pieceSize)
		at += frameSize(size)
		parts = append(parts, io.NewSectionReader(x.source, at, size))
		at, left = at+size, left-size
	}
	return io.MultiReader(parts...)
}
