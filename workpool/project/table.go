package project

import (
	"errors"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
)

// Table is rows of inputs, kept in blobs so that a node fetches only those that it needs.
type Table struct {
	Fields []kernels.Field `cbor:"1,keyasint"`
	Parts  []TablePart     `cbor:"2,keyasint"`
	// Folder says that each row stands for a file, which its one field names.
	Folder bool `cbor:"3,keyasint,omitempty"`
}

// TablePart is consecutive rows.
type TablePart struct {
	_    struct{} `cbor:",toarray"`
	Rows uint64
	Blob record.Blob
}

// Rows counts the rows.
func (t *Table) Rows() (n uint64) {
	for _, part := range t.Parts {
		n += part.Rows
	}
	return n
}

func (t *Table) check(*Manifest) error { return nil }

type tableReader struct{}

func newTableReader(t *Table, _ ReadBlob) *tableReader {
	if t == nil {
		return nil
	}
	return &tableReader{}
}

// tasks returns the row, and the file if any, of each task from up to to, when each row serves repeat tasks.
func (r *tableReader) tasks(from, to, repeat uint64) (*kernels.Table, []File, error) {
	return nil, nil, errors.New("tables are not supported by this release of Covey")
}
