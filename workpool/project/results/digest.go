package results

import (
	"crypto/sha256"
	"encoding/binary"
	"hash"

	"github.com/ipfs/go-cid"
	"github.com/multiformats/go-multihash"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/workpool/project"
)

// digestGroup is the rows that are encoded together. It is part of the
// digest's definition, and stands in for the block size, which is not.
const digestGroup = 4096

// Digest names a project's outputs, whatever blocks they were computed in.
type Digest struct {
	hash hash.Hash
	// pending holds the rows that do not yet fill a group.
	pending *kernels.Table
	buffer  []byte
}

// NewDigest starts the digest of a project's outputs.
func NewDigest(m *project.Manifest) *Digest {
	d := &Digest{hash: sha256.New(), pending: kernels.NewTable(m.Outputs, 0)}
	described := kernels.Column{Field: kernels.Field{Type: kernels.Text}}
	for _, f := range m.Outputs {
		described.Texts = append(described.Texts, f.Name, string(f.Type), f.Unit)
	}
	d.write(d.hash, &kernels.Table{Rows: len(described.Texts), Columns: []kernels.Column{described}})
	return d
}

func (d *Digest) write(h hash.Hash, group *kernels.Table) {
	d.buffer = group.Encode(binary.AppendUvarint(d.buffer[:0], uint64(group.Rows)), 0, group.Rows)
	h.Write(d.buffer)
}

// Add takes in the outputs of the next tasks.
func (d *Digest) Add(outputs *kernels.Table) {
	for from := 0; from < outputs.Rows; {
		to := min(outputs.Rows, from+digestGroup-d.pending.Rows)
		part := outputs
		if to-from < outputs.Rows {
			part = outputs.Slice(from, to)
		}
		from = to
		if part.Rows == digestGroup {
			d.write(d.hash, part)
			continue
		}
		if d.pending.Append(part); d.pending.Rows == digestGroup {
			d.write(d.hash, d.pending)
			d.pending = kernels.NewTable(d.pending.Fields(), 0)
		}
	}
}

// Sum returns the CID of the outputs so far. More may be added afterwards.
func (d *Digest) Sum() string {
	// Neither cloning SHA-256 nor framing its sum can fail.
	h, _ := d.hash.(hash.Cloner).Clone()
	if d.pending.Rows > 0 {
		d.write(h, d.pending)
	}
	sum, _ := multihash.Encode(h.Sum(nil), multihash.SHA2_256)
	return cid.NewCidV1(cid.Raw, sum).String()
}
