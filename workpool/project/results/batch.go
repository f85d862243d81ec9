package results

import (
	"iter"

	"github.com/covey-mesh/covey/kernels"
)

// A batch is worth a goroutine, yet small enough to stay in cache. It ends with
// the row that brings it to either size.
const batchCells, batchBytes = 1 << 15, 1 << 20

// batch is consecutive tasks.
type batch struct {
	pieces []piece
	// bytes counts those of text and arrays.
	rows, bytes int
}

// piece is part of a chunk. Its inputs are nil if they are the manifest's Grid.
type piece struct {
	Chunk
	inputs *kernels.Table
}

// batches splits large chunks and gathers small ones, with paths in place of files.
// With uniform, each piece has the shape's outputs, and batches end at the same
// tasks however the chunks do, since a Parquet file's bytes depend on that.
func (s *shape) batches(set Set, files *Files, uniform bool) iter.Seq2[batch, error] {
	return func(yield func(batch, error) bool) {
		var b batch
		flush := func() bool {
			full := b
			b = batch{}
			return full.rows == 0 || yield(full, nil)
		}
		fields := withoutFiles(s.outputs)
		for c, err := range set.Chunks {
			if err == nil {
				c.Outputs, err = files.take(c)
			}
			if err != nil {
				yield(batch{}, err)
				return
			}
			if b.rows > 0 && c.First != b.pieces[0].First+uint64(b.rows) && !flush() {
				return
			}
			size := batchCells / (len(s.inputs) + max(len(s.outputs), len(c.Outputs.Columns)) + 2)
			for from := 0; from < c.Outputs.Rows; {
				if b.rows >= size && !flush() {
					return
				}
				p := piece{Chunk: c.slice(from, min(from+size-b.rows, c.Outputs.Rows))}
				if uniform && s.Program != nil {
					p.Outputs = p.Outputs.As(fields)
				}
				if !s.grid {
					if p.inputs, err = set.Map.Inputs(p.First, p.end()); err != nil {
						yield(batch{}, err)
						return
					}
				}
				from += p.Outputs.Rows
				// A built-in kernel's grid has only short text.
				for light := s.grid && s.Program == nil; b.add(&p, light); {
					if !flush() {
						return
					}
				}
			}
		}
		flush()
	}
}

// add moves rows from p, and reports whether they brought the batch to batchBytes.
func (b *batch) add(p *piece, light bool) bool {
	all := p.Outputs.Rows
	rows := 0
	if light {
		rows = all
	}
	for ; rows < all && b.bytes < batchBytes; rows++ {
		b.bytes += textBytes(p.Outputs, rows) + textBytes(p.inputs, rows)
	}
	if rows > 0 {
		b.pieces, b.rows = append(b.pieces, p.slice(0, rows)), b.rows+rows
	}
	full := b.bytes >= batchBytes
	if full {
		*p = p.slice(rows, all)
	}
	return full
}

func (p piece) slice(from, to int) piece {
	if p.inputs != nil && to-from < p.inputs.Rows {
		p.inputs = p.inputs.Slice(from, to)
	}
	return piece{p.Chunk.slice(from, to), p.inputs}
}

func textBytes(t *kernels.Table, row int) (n int) {
	if t == nil {
		return 0
	}
	for i := range t.Columns {
		if c := &t.Columns[i]; c.Texts != nil && t.Has(c, row) {
			n += len(c.Texts[row])
		}
	}
	return n
}
