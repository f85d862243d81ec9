package project

import (
	"encoding/binary"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/detmath"
	"github.com/covey-mesh/covey/ledger/record"
)

// inlineBytes is the largest output of a program's block that rides in a record.
const inlineBytes = 1 << 20

// ReadBlob returns a blob's bytes, checked against its name.
type ReadBlob func(record.Blob) ([]byte, error)

// Work counts the tasks that blocks hold: all but those kept from an earlier project.
func (m *Manifest) Work() uint64 {
	if m.roundTasks > 0 {
		return m.roundTasks
	}
	return m.Tasks() - m.Reuse.Kept()
}

// ForRound returns the manifest with the blocks of a later round of that many tasks, or with its own for 0.
func (m *Manifest) ForRound(tasks uint64) *Manifest {
	round := *m
	round.roundTasks = tasks
	return &round
}

// Blocks counts the blocks. BlockSize must be set.
func (m *Manifest) Blocks() uint64 { return (m.Work() + m.BlockSize - 1) / m.BlockSize }

// BlockTasks returns a block's part of the Work, from up to to: none, for a block past the last.
func (m *Manifest) BlockTasks(block uint64) (from, to uint64) {
	work := m.Work()
	if block >= (work+m.BlockSize-1)/m.BlockSize {
		return work, work
	}
	from = block * m.BlockSize
	return from, min(from+m.BlockSize, work)
}

// WorkOf returns the part of the Work that some blocks hold.
func (m *Manifest) WorkOf(blocks record.Ranges) (work record.Ranges) {
	for _, r := range blocks {
		from, _ := m.BlockTasks(r.From)
		_, to := m.BlockTasks(r.To - 1)
		work = work.Append(from, to)
	}
	return work
}

// Scatter cuts the numbers up to count into n equal parts, and returns a run of
// that length from each. The first run starts its part. The others lie at fixed
// but haphazard places, so that they never keep step with a sweep's grid.
func Scatter(count, n, length uint64) (s record.Ranges) {
	for i := range n {
		from, to := i*count/n, (i+1)*count/n
		if i > 0 && to-from > length {
			from += detmath.Random(0, i) % (to - from - length + 1)
		}
		s = s.Append(from, min(from+length, to))
	}
	return s
}

// PackBlock returns the output of a program's block. A large one is a blob,
// and data only names it.
func PackBlock(outputs *kernels.Table) (data, blob []byte) {
	packed := outputs.Canonical().Pack(nil)
	if len(packed) <= inlineBytes {
		return packed, nil
	}
	id := record.Sum(packed)
	// No table of outputs has zero rows.
	return binary.BigEndian.AppendUint32(append([]byte{0}, id[:]...), uint32(len(packed))), packed
}

// OutputBlob returns the blob that a block's output names, if it names one.
func (m *Manifest) OutputBlob(data []byte) (b record.Blob, ok bool) {
	if m.Program == nil || len(data) != 1+len(b.ID)+4 || data[0] != 0 {
		return b, false
	}
	b = record.Blob{ID: record.ID(data[1:]), Size: int64(binary.BigEndian.Uint32(data[1+len(b.ID):]))}
	return b, b.Size > inlineBytes && b.Size <= kernels.MaxBlockOutput
}

// DecodeBlock appends the output of a built-in kernel's block to a table of the project's outputs.
func (m *Manifest) DecodeBlock(outputs *kernels.Table, block uint64, data []byte) error {
	from, to := m.BlockTasks(block)
	return outputs.Decode(data, int(to-from))
}

// UnpackBlock reads the output of a program's block.
func (m *Manifest) UnpackBlock(block uint64, data []byte, read ReadBlob) (t *kernels.Table, err error) {
	if b, ok := m.OutputBlob(data); ok {
		if data, err = read(b); err != nil {
			return nil, err
		}
	}
	t, err = kernels.Unpack(data)
	if from, to := m.BlockTasks(block); err == nil && uint64(t.Rows) != to-from {
		return nil, kernels.ErrMalformed
	}
	return t, err
}
