// Package car writes and reads the file of an export: a CAR (version 1) whose
// signed root leads to every record and blob in it. It knows nothing of what
// they mean. docs/export.md has the format.
package car

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/fxamacker/cbor/v2"
	"github.com/ipfs/go-cid"
	gocar "github.com/ipld/go-car/v2"
	"github.com/ipld/go-car/v2/storage"

	"github.com/covey-mesh/covey/ledger/record"
)

// MediaType is that of a CAR file.
const MediaType = "application/vnd.ipld.car; version=1"

const (
	format = 1
	// pieceSize bounds every block of the file, since other tools refuse larger ones.
	pieceSize = 1 << 20
	// A page names up to pageLinks pieces, and a root up to maxPages pages.
	pageLinks, maxPages = 1 << 14, 1 << 10

	linkTag  = 42
	linkSize = 4 + len(record.ID{})
)

// link is a CID in binary: version 1, a codec, and a SHA-256 digest.
type link [linkSize]byte

func linkTo(codec byte, id record.ID) link {
	l := link{1, codec, 0x12, byte(len(id))}
	copy(l[4:], id[:])
	return l
}

func (l link) id() record.ID { return record.ID(l[4:]) }

func (l link) cid() cid.Cid { return must(cid.Cast(l[:])) }

// linkStart is the tag, the length of a byte string, and the zero that DAG-CBOR puts before a CID.
var linkStart = []byte{0xd8, linkTag, 0x58, byte(1 + linkSize), 0}

func (l link) MarshalCBOR() ([]byte, error) { return append(bytes.Clone(linkStart), l[:]...), nil }

func (l *link) UnmarshalCBOR(data []byte) error {
	rest, ok := bytes.CutPrefix(data, linkStart)
	if !ok || len(rest) != linkSize {
		return errors.New("not a link")
	}
	*l = link(rest)
	return nil
}

type root struct {
	Format  uint64     `cbor:"covey"`
	Mesh    record.Key `cbor:"mesh"`
	Project link       `cbor:"project"`
	// Records and Blobs are pages.
	Records []link `cbor:"records"`
	Blobs   []link `cbor:"blobs"`
	// Exporter is a credential, whose node signed the root without Signature.
	Exporter  []byte `cbor:"exporter"`
	Signature []byte `cbor:"signature,omitempty"`
}

// page has the pieces of some records, or of some blobs.
type page [][]link

var (
	encoder = must(cbor.EncOptions{Sort: cbor.SortLengthFirst, NilContainers: cbor.NilContainerAsEmpty}.EncMode())
	decoder = must(cbor.DecOptions{MaxNestedLevels: 4, MaxArrayElements: pageLinks, MaxMapPairs: 16}.DecMode())
)

func encode(v any) []byte { return must(encoder.Marshal(v)) }

// decode reports whether data is the one encoding of a value, so that no byte of it is free to change.
func decode(data []byte, v any) bool {
	return decoder.Unmarshal(data, v) == nil && bytes.Equal(encode(v), data)
}

// frameSize is the bytes that come before a block of some size: a varint and its CID.
func frameSize(size int64) int64 {
	return int64(len(binary.AppendUvarint(nil, uint64(size)+uint64(linkSize))) + linkSize)
}

// begin writes a file's header. Pieces may repeat, so that each item lies in one place.
func begin(w io.Writer, root cid.Cid) (storage.WritableCar, error) {
	return storage.NewWritable(w, []cid.Cid{root}, gocar.WriteAsCarV1(true), gocar.AllowDuplicatePuts(true))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
