package results

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"slices"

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
	// pending holds a built-in kernel's rows that do not yet fill a group. It is nil for a program.
	pending *kernels.Table
	buffer  []byte
	columns []*kernels.Column
}

// NewDigest starts the digest of a project's outputs.
func NewDigest(m *project.Manifest) *Digest {
	if m.Program != nil {
		d := &Digest{hash: sha256.New()}
		d.hash.Write([]byte{0}) // no built-in kernel has zero outputs
		return d
	}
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
	if d.pending == nil {
		d.addRows(outputs)
		return
	}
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

// addRows hashes a program's outputs, in which each row names its own values.
func (d *Digest) addRows(t *kernels.Table) {
	const enough = 16 << 10
	d.columns = byName(d.columns[:0], t)
	b := d.buffer[:0]
	for row := range t.Rows {
		for _, c := range d.columns {
			if t.Has(c, row) {
				b = c.AppendKey(append(append(b, byte(len(c.Name))), c.Name...), row)
			}
		}
		message := t.Error(row)
		b = append(binary.AppendUvarint(append(b, 0), uint64(len(message))), message...)
		if len(b) >= enough || row == t.Rows-1 {
			d.hash.Write(b)
			b = b[:0]
		}
	}
	d.buffer = b
}

// byName appends a table's columns in the order of their names.
func byName(dst []*kernels.Column, t *kernels.Table) []*kernels.Column {
	for i := range t.Columns {
		dst = append(dst, &t.Columns[i])
	}
	slices.SortFunc(dst, func(a, b *kernels.Column) int { return cmp.Compare(a.Name, b.Name) })
	return dst
}

// Sum returns the CID of the outputs so far. More may be added afterwards.
func (d *Digest) Sum() string {
	// Neither cloning SHA-256 nor framing its sum can fail.
	h, _ := d.hash.(hash.Cloner).Clone()
	if d.pending != nil && d.pending.Rows > 0 {
		d.write(h, d.pending)
	}
	sum, _ := multihash.Encode(h.Sum(nil), multihash.SHA2_256)
	return cid.NewCidV1(cid.Raw, sum).String()
}
