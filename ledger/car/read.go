package car

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"

	"github.com/ipfs/go-cid"
	gocar "github.com/ipld/go-car/v2"

	"github.com/covey-mesh/covey/ledger/record"
)

// File is an export, which may have come from anyone.
type File struct {
	// Root is the CID that names the whole file.
	Root     string
	Mesh     record.Key
	Project  record.ID
	Exporter record.Credential

	root root
	scan scanner
}

var errNotExport = errors.New("it is not a Covey export")

// Open reads only the root, and checks that a member of its mesh signed it.
func Open(source io.ReaderAt) (*File, error) {
	f := &File{scan: scanner{source: source, in: bufio.NewReaderSize(io.NewSectionReader(source, 0, math.MaxInt64), 16<<10)}}
	top, err := f.scan.header()
	if err != nil {
		return nil, err
	}
	data, err := f.scan.block(cid.DagCBOR, top)
	if err != nil {
		return nil, err
	}
	var version struct {
		Format uint64 `cbor:"covey"`
	}
	if decoder.Unmarshal(data, &version) == nil && version.Format > format {
		return nil, fmt.Errorf("it has format %d, which needs a newer release of Covey", version.Format)
	}
	r := &f.root
	if !decode(data, r) || r.Format != format || r.Project != linkTo(cid.Raw, r.Project.id()) ||
		len(r.Records)+len(r.Blobs) > maxPages || record.Unmarshal(r.Exporter, &f.Exporter) != nil {
		return nil, errNotExport
	}
	unsigned := *r
	unsigned.Signature = nil
	if err := f.Exporter.CheckExport(r.Mesh, encode(unsigned), r.Signature); err != nil {
		return nil, err
	}
	f.Root, f.Mesh, f.Project = top.cid().String(), r.Mesh, r.Project.id()
	return f, nil
}

// Scan reads the rest of the file, once. Each byte must be the one that the root leads to.
func (f *File) Scan(ctx context.Context) (records, blobs *Index, err error) {
	if records, err = f.scan.list(ctx, f.root.Records, record.MaxBytes); err != nil {
		return nil, nil, err
	}
	if blobs, err = f.scan.list(ctx, f.root.Blobs, record.MaxBlob); err != nil {
		return nil, nil, err
	}
	if _, err := f.scan.in.ReadByte(); err == nil {
		return nil, nil, damaged(f.scan.at, "it goes on past its end")
	} else if err != io.EOF {
		return nil, nil, err
	}
	return records, blobs, nil
}

func damaged(at int64, how string) error { return fmt.Errorf("it is damaged at byte %d: %s", at, how) }

// scanner reads the blocks of a file in order.
type scanner struct {
	source io.ReaderAt
	in     *bufio.Reader
	blocks *gocar.BlockReader
	at     int64
}

// header returns the root. Of all the headers that CAR allows, it takes only the one that Write gives.
func (s *scanner) header() (root link, err error) {
	const longest = 128
	first, err := s.in.Peek(longest)
	if err != nil && err != io.EOF {
		return root, err
	}
	first = bytes.Clone(first)
	// block checks the hashes, and with none but SHA-256.
	s.blocks, err = gocar.NewBlockReader(s.in, gocar.WithTrustedCAR(true), gocar.MaxAllowedHeaderSize(longest), gocar.MaxAllowedSectionSize(uint64(linkSize+pieceSize)))
	if err != nil || len(s.blocks.Roots) != 1 || s.blocks.Roots[0].ByteLen() != linkSize {
		return root, errNotExport
	}
	var own bytes.Buffer
	if _, err := begin(&own, s.blocks.Roots[0]); err != nil || !bytes.HasPrefix(first, own.Bytes()) {
		return root, errNotExport
	}
	s.at = int64(own.Len())
	return link(s.blocks.Roots[0].Bytes()), nil
}

// block returns the next block, which must be the one named.
func (s *scanner) block(codec byte, want link) ([]byte, error) {
	b, err := s.blocks.Next()
	_, unreadable := errors.AsType[*fs.PathError](err)
	switch {
	case unreadable:
		return nil, err
	case err == io.EOF || err == io.ErrUnexpectedEOF:
		return nil, damaged(s.at, "it ends before the block that starts there does")
	case err != nil:
		return nil, damaged(s.at, "no block starts there")
	case b.Cid().KeyString() != string(want[:]):
		return nil, damaged(s.at, "a block is not the one that belongs there")
	}
	data := b.RawData()
	if linkTo(codec, record.Sum(data)) != want {
		return nil, damaged(s.at, "the block that starts there does not match its CID")
	}
	s.at += frameSize(int64(len(data))) + int64(len(data))
	return data, nil
}

func (s *scanner) list(ctx context.Context, pages []link, largest int64) (*Index, error) {
	x := &Index{source: s.source, find: map[record.ID]int{}}
	for _, l := range pages {
		at := s.at
		data, err := s.block(cid.DagCBOR, l)
		if err != nil {
			return nil, err
		}
		var p page
		if !decode(data, &p) || len(p) == 0 || len(slices.Concat(p...)) > pageLinks {
			return nil, damaged(at, "a list of its contents is malformed")
		}
		for _, parts := range p {
			at := s.at
			if len(parts) == 0 || len(parts) > pieces(largest) {
				return nil, damaged(at, "a record or file has no possible size")
			}
			item, err := s.item(ctx, parts)
			if err != nil {
				return nil, err
			}
			if _, twice := x.find[item.ID]; twice {
				return nil, damaged(at, "a record or file is there twice")
			}
			x.find[item.ID], x.Items, x.starts = len(x.Items), append(x.Items, item), append(x.starts, at)
		}
	}
	return x, nil
}

// item reads the pieces of a record or a blob, and names it.
func (s *scanner) item(ctx context.Context, parts []link) (item record.Blob, err error) {
	at, whole := s.at, sha256.New()
	for i, l := range parts {
		if err := ctx.Err(); err != nil {
			return item, err
		}
		data, err := s.block(cid.Raw, l)
		if err != nil {
			return item, err
		}
		if item.Size += int64(len(data)); len(parts) == 1 {
			return record.Blob{ID: l.id(), Size: item.Size}, nil
		}
		if len(data) == 0 || len(data) < pieceSize && i < len(parts)-1 {
			return item, damaged(at, "a record or file is not cut into whole pieces")
		}
		whole.Write(data)
	}
	item.ID = record.ID(whole.Sum(nil))
	return item, nil
}
