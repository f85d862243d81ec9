package record

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

const sealSize = sha256.Size

// Output is one block's encoded results.
type Output struct {
	_     struct{} `cbor:",toarray"`
	Block uint64
	Data  []byte
	// Log is what failed tasks wrote to standard error. No seal covers it.
	Log []byte `cbor:"-"`
	sum ID     // of Data, once a seal has needed it
}

// Outputs are in block order, one per block.
type Outputs []Output

// Sorted puts outputs in order, in place, and keeps one for each block.
func (outs Outputs) Sorted() Outputs {
	slices.SortStableFunc(outs, func(a, b Output) int { return cmp.Compare(a.Block, b.Block) })
	return slices.CompactFunc(outs, func(a, b Output) bool { return a.Block == b.Block })
}

// Blocks returns the blocks that the outputs belong to.
func (outs Outputs) Blocks() (s Ranges) {
	for i := range outs {
		s = s.Append(outs[i].Block, outs[i].Block+1)
	}
	return s
}

// Bytes returns the outputs' total size.
func (outs Outputs) Bytes() (n int) {
	for i := range outs {
		n += len(outs[i].Data) + len(outs[i].Log)
	}
	return n
}

// Within returns the outputs in one range, sharing their memory.
func (outs Outputs) Within(r Range) Outputs {
	byBlock := func(o Output, block uint64) int { return cmp.Compare(o.Block, block) }
	from, _ := slices.BinarySearchFunc(outs, r.From, byBlock)
	to, _ := slices.BinarySearchFunc(outs, r.To, byBlock)
	return outs[from:to:to]
}

// Only returns the outputs of the given blocks.
func (outs Outputs) Only(blocks Ranges) (kept Outputs) {
	for _, r := range blocks {
		kept = append(kept, outs.Within(r)...)
	}
	return kept
}

// Differ returns the blocks for which both have an output, but not the same one.
func (outs Outputs) Differ(others Outputs) (s Ranges) {
	for _, o := range outs {
		for len(others) > 0 && others[0].Block < o.Block {
			others = others[1:]
		}
		if len(others) > 0 && others[0].Block == o.Block && !bytes.Equal(others[0].Data, o.Data) {
			s = s.Append(o.Block, o.Block+1)
		}
	}
	return s
}

// Revealed returns the body of a reveal or a ruling.
func (outs Outputs) Revealed(kind Kind, project ID) Body {
	b := Body{Kind: kind, Project: project, Blocks: outs.Blocks(), Data: make([]byte, 0, outs.Bytes()), Sizes: make([]uint32, len(outs)), Logs: outs.logs()}
	for i, o := range outs {
		b.Data, b.Sizes[i] = append(b.Data, o.Data...), uint32(len(o.Data))
	}
	return b
}

// Outputs returns what a reveal or a ruling shows.
func (b *Body) Outputs() Outputs {
	outs, data := make(Outputs, 0, len(b.Sizes)), b.Data
	for block := range b.Blocks.All() {
		size := b.Sizes[len(outs)]
		outs, data = append(outs, Output{Block: block, Data: data[:size:size]}), data[size:]
	}
	return outs.attach(b.Logs)
}

// Sealed returns the body of a node's seal on the outputs.
func (outs Outputs) Sealed(project ID, round Round, node Key) Body {
	name := round.Name(project)
	b := Body{Kind: Seal, Project: project, Round: round, Blocks: outs.Blocks(), Data: make([]byte, 0, len(outs)*sealSize)}
	for i := range outs {
		seal := outs[i].seal(name, node)
		b.Data = append(b.Data, seal[:]...)
	}
	return b
}

// Open tries the outputs on a seal record, and returns the blocks whose seals they open.
func (outs Outputs) Open(seals *Record) (opened Ranges) {
	data, name := seals.Data, seals.Round.Name(seals.Project)
	for _, r := range seals.Blocks {
		within := outs.Within(r)
		for i := range within {
			o := &within[i]
			if o.seal(name, seals.Author.Node) == ID(data[(o.Block-r.From)*sealSize:]) {
				opened = opened.Append(o.Block, o.Block+1)
			}
		}
		data = data[(r.To-r.From)*sealSize:]
	}
	return opened
}

// seal hashes in the node's key, so a seal copied by another node opens for nobody.
func (o *Output) seal(round ID, node Key) ID {
	if o.sum == (ID{}) {
		o.sum = Sum(o.Data)
	}
	const part = 0 // a block's final output
	b := append(make([]byte, 0, 128), "seal"...)
	b = binary.BigEndian.AppendUint64(append(b, round[:]...), o.Block)
	b = append(binary.BigEndian.AppendUint32(b, part), node[:]...)
	return Sum(append(append(b, cidPrefix...), o.sum[:]...))
}
