package mesh

import (
	"bufio"
	"context"
	"io"

	"github.com/covey-mesh/covey/ledger/record"
)

const (
	blobProtocol = "/covey/blob/1"
	// MaxBlobs is the most blobs in one request.
	MaxBlobs = 1024
	// blobBuffer gathers small blobs into few writes and reads.
	blobBuffer = 32 << 10
)

// blobRequest is answered with a byte for each blob, 1 if the member has it and
// otherwise 0. Unless Asking is set, each 1 is followed by the blob's bytes.
// Nothing lists blobs, since an output's name is secret until its reveal.
type blobRequest struct {
	Project record.ID     `cbor:"1,keyasint"`
	Blobs   []record.Blob `cbor:"2,keyasint"`
	// Skip is the bytes of the first blob that the asker has already.
	Skip   int64 `cbor:"3,keyasint,omitempty"`
	Asking bool  `cbor:"4,keyasint,omitempty"`
}

// BlobSource is the blobs that a node serves. Its methods are called concurrently.
type BlobSource interface {
	Has(project record.ID, b record.Blob) bool
	// Copy writes all but the first skip bytes of a blob.
	Copy(w io.Writer, project record.ID, b record.Blob, skip int64) error
}

// ServeBlobs answers members' requests for blobs. It must be called before Start.
func (m *Mesh) ServeBlobs(source BlobSource) {
	Serve(m, blobProtocol, func(_ context.Context, s *Stream, q blobRequest) {
		if len(q.Blobs) == 0 || len(q.Blobs) > MaxBlobs || q.Skip < 0 || q.Skip > q.Blobs[0].Size {
			return
		}
		w := bufio.NewWriterSize(s, blobBuffer)
		defer w.Flush()
		for _, b := range q.Blobs {
			if !source.Has(q.Project, b) {
				s.tab.charge(served, 5*perItem)
				w.WriteByte(0)
			} else if w.WriteByte(1) != nil || !q.Asking && source.Copy(w, q.Project, b, q.Skip) != nil {
				return
			} else if q.Asking {
				s.tab.charge(served, 5*perItem)
			} else {
				s.tab.charge(served, -5*perRequest) // for this request, and the asking before it
			}
			q.Skip = 0
		}
	})
}

// HasBlob reports whether a member says that it has a blob.
func (m *Mesh) HasBlob(ctx context.Context, member Member, project record.ID, b record.Blob) bool {
	return m.anyTwin(member.ID, func() bool { return m.hasBlob(ctx, member, project, b) })
}

func (m *Mesh) hasBlob(ctx context.Context, member Member, project record.ID, b record.Blob) bool {
	s, err := m.Call(ctx, member, blobProtocol, blobRequest{Project: project, Blobs: []record.Blob{b}, Asking: true})
	if err != nil {
		return false
	}
	defer s.HangUp()
	var has [1]byte
	_, err = io.ReadFull(s, has[:])
	return err == nil && has[0] == 1
}

// FetchBlobs asks a member for up to MaxBlobs blobs, less skip bytes of the
// first. For each that the member has, take must read r to its end, and check it.
func (m *Mesh) FetchBlobs(ctx context.Context, member Member, project record.ID, blobs []record.Blob, skip int64, take func(b record.Blob, r io.Reader) error) error {
	s, err := m.Call(ctx, member, blobProtocol, blobRequest{Project: project, Blobs: blobs, Skip: skip})
	if err != nil {
		return err
	}
	defer s.HangUp()
	r := bufio.NewReaderSize(s, blobBuffer)
	for _, b := range blobs {
		has, err := r.ReadByte()
		if err == nil && has == 1 {
			err = take(b, io.LimitReader(r, b.Size-skip))
		}
		if err != nil {
			return err
		}
		skip = 0
	}
	return nil
}
