package project

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sort"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/klauspost/compress/zstd"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project/sheet"
)

const (
	maxFolderFiles = 1_000_000
	// A part ends with the row that takes it to partBytes. A value counts for
	// valueBytes more than its text.
	partBytes, valueBytes = 1 << 20, 8
	maxRowBytes           = sheet.MaxRowBytes + valueBytes*sheet.MaxColumns
	maxPartBytes          = 2*partBytes + maxRowBytes
	folderPartFiles       = 2048
	cachedParts           = 4
)

// fileField is a folder's one input.
var fileField = kernels.Field{Name: "file", Type: kernels.Text}

// Table is rows of inputs, kept in blobs so that a node fetches only those that it needs.
type Table struct {
	Fields []kernels.Field `cbor:"1,keyasint"`
	Parts  []TablePart     `cbor:"2,keyasint"`
	// Folder says that each row stands for a file, which its one field names.
	Folder bool `cbor:"3,keyasint,omitempty"`
	// Widest bounds the bytes in one row.
	Widest uint64 `cbor:"4,keyasint"`
}

// TablePart is consecutive rows. Its blob is a Zstandard frame, which holds a
// packed table or, for a folder, a CBOR array of File.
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

func (t *Table) check(m *Manifest) error {
	switch {
	case t == nil:
		return nil
	case len(t.Fields) == 0 || len(t.Fields) > sheet.MaxColumns:
		return fmt.Errorf("its table does not have from 1 to %d columns", sheet.MaxColumns)
	case t.Folder && (m.Program == nil || !slices.Equal(t.Fields, []kernels.Field{fileField})):
		return errors.New("its folder is not one of files for a program")
	case t.Widest < valueBytes || t.Widest > maxRowBytes:
		return errors.New("its table's rows have no possible size")
	}
	mostRows, partRows := uint64(sheet.MaxRows), uint64(partBytes/valueBytes/len(t.Fields)+1)
	if t.Folder {
		mostRows, partRows = maxFolderFiles, folderPartFiles
	}
	for _, part := range t.Parts {
		if part.Rows == 0 || part.Rows > partRows || part.Blob.Size <= 0 || part.Blob.Size > maxPartBytes {
			return errors.New("a part of its table has no possible size")
		}
	}
	if rows := t.Rows(); rows == 0 || rows > mostRows || m.combinations() > maxTasks/rows {
		return fmt.Errorf("its table does not have from 1 to %d rows, or makes over 10^15 tasks", mostRows)
	}
	return nil
}

// rowBytes is what a row counts for.
func rowBytes(t *kernels.Table, row int) uint64 {
	n := valueBytes * len(t.Columns)
	for i := range t.Columns {
		if texts := t.Columns[i].Texts; texts != nil {
			n += len(texts[row])
		}
	}
	return uint64(n)
}

var (
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		return must(zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxPartBytes)))
	})

	errBadPart = errors.New("a part of the project's table is not what its manifest says")
)

// part is a TablePart that has been read. Only a folder's has files.
type part struct {
	rows  *kernels.Table
	files []File
}

func (t *Table) unpack(data []byte, rows uint64) (p part, err error) {
	if data, err = decompressor().DecodeAll(data, nil); err != nil {
		return p, errBadPart
	}
	if t.Folder {
		if record.Unmarshal(data, &p.files) != nil || checkFiles(p.files) != nil {
			return p, errBadPart
		}
		p.rows = kernels.NewTable(t.Fields, len(p.files))
		for i, f := range p.files {
			p.rows.Columns[0].Texts[i] = f.Name
		}
	} else if shape := binary.AppendUvarint(binary.AppendUvarint(nil, rows), uint64(len(t.Fields))); !bytes.HasPrefix(data, shape) {
		return p, errBadPart // before a lie can take up memory
	} else if p.rows, err = kernels.Unpack(data); err != nil {
		return p, errBadPart
	}
	if uint64(p.rows.Rows) != rows || p.rows.Errors != nil || !slices.Equal(p.rows.Fields(), t.Fields) {
		return p, errBadPart
	}
	for row := range p.rows.Rows {
		if rowBytes(p.rows, row) > t.Widest {
			return p, errBadPart
		}
	}
	return p, nil
}

type tableReader struct {
	*Table
	read ReadBlob
	// ends has the row after each part.
	ends  []uint64
	cache *lru.Cache[int, part]
}

func newTableReader(t *Table, read ReadBlob) *tableReader {
	if t == nil {
		return nil
	}
	r := &tableReader{Table: t, read: read, cache: must(lru.New[int, part](cachedParts))}
	var end uint64
	for _, part := range t.Parts {
		end += part.Rows
		r.ends = append(r.ends, end)
	}
	return r
}

func (r *tableReader) part(i int) (part, error) {
	p, ok := r.cache.Get(i)
	if ok {
		return p, nil
	}
	data, err := r.read(r.Parts[i].Blob)
	if err != nil {
		return p, err
	}
	if p, err = r.unpack(data, r.Parts[i].Rows); err == nil {
		r.cache.Add(i, p)
	}
	return p, err
}

// tasks returns the row, and the file if any, of each task from up to to, when each row serves repeat tasks.
func (r *tableReader) tasks(from, to, repeat uint64) (*kernels.Table, []File, error) {
	rows := kernels.NewTable(r.Fields, 0)
	var files []File
	for from < to {
		i := sort.Search(len(r.ends), func(i int) bool { return r.ends[i] > from/repeat })
		if i == len(r.ends) {
			return nil, nil, fmt.Errorf("task %d is past the end of the project's table", from)
		}
		p, err := r.part(i)
		if err != nil {
			return nil, nil, err
		}
		end := min(to, r.ends[i]*repeat)
		w := window{first: from - (r.ends[i]-r.Parts[i].Rows)*repeat, rows: int(end - from), run: repeat, count: r.Parts[i].Rows}
		piece := &kernels.Table{Rows: w.rows}
		for _, c := range p.rows.Columns {
			piece.Columns = append(piece.Columns, kernels.Column{
				Floats: pick(w, c.Floats), Ints: pick(w, c.Ints), Bools: pick(w, c.Bools), Texts: pick(w, c.Texts), Missing: pick(w, c.Missing),
			})
		}
		rows.Append(piece)
		files, from = append(files, pick(w, p.files)...), end
	}
	return rows, files, nil
}

// pick returns a window of values, if there are any. It may share their memory.
func pick[T any](w window, values []T) []T {
	switch {
	case len(values) == 0:
		return nil
	case w.run == 1:
		return values[w.first:][:w.rows]
	}
	return spread(w, func(i uint64) T { return values[i] })
}
