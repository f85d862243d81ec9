// Package checkpoint turns a program's state into a chain of frames, and back.
// docs/sandbox.md has the format.
package checkpoint

import (
	"bytes"
	"encoding/binary"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/zstd"

	"github.com/covey-mesh/covey/kernels"
)

const (
	version = 1
	// A frame starts with the version and a checksum.
	headerSize = 1 + 8
	maxDeltas  = 50
	maxParts   = 8
	window     = 1 << 20
)

// Writer saves the states of one computation. It keeps a copy of the last one.
type Writer struct {
	store   kernels.Checkpoints
	subject [32]byte
	// began is when the computation would have started, had it never stopped.
	began time.Time
	parts []Part
	chain chain
	zip   *zstd.Encoder
}

// chain is what the frames so far mean for the next one.
type chain struct {
	frames   int
	checksum uint64
	// base and deltas count bytes before compression, which bounds a restore's work.
	base, deltas int64
}

func (c *chain) takesDelta() bool {
	return c.frames > 0 && c.frames <= maxDeltas && c.deltas <= c.base
}

func (c *chain) add(checksum uint64, size int64) {
	if c.frames == 0 {
		c.base = size
	} else {
		c.deltas += size
	}
	c.frames++
	c.checksum = checksum
}

// NewWriter starts from nothing. The subject is a hash of what is computed:
// the program, its inputs and its limits.
func NewWriter(store kernels.Checkpoints, subject [32]byte) *Writer {
	return &Writer{store: store, subject: subject, began: time.Now()}
}

// Save gives the store a frame for a state of up to 8 parts. Each part is
// compared with the same part of the last state, so keep apart what may shift.
func (w *Writer) Save(state ...[]byte) {
	base := !w.chain.takesDelta()
	w.parts = resized(w.parts, len(state))
	room := 0
	if base {
		w.chain = chain{}
		for i, part := range state {
			w.parts[i].forget()
			room += used(part)
		}
	}
	frame := bytes.NewBuffer(make([]byte, headerSize, headerSize+room+room/64))
	if w.zip == nil {
		// The options are valid, and nothing below can fail on a bytes.Buffer.
		w.zip, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(window), zstd.WithEncoderCRC(false))
	}
	w.zip.Reset(frame)
	progress := time.Since(w.began)
	size, _ := w.zip.Write(append(binary.AppendUvarint(nil, uint64(progress)), byte(len(state))))
	total := int64(size)
	for i, part := range state {
		total += w.parts[i].update(part, w.zip)
	}
	_ = w.zip.Close()
	w.zip.Reset(nil)

	done := frame.Bytes()
	w.chain.add(w.checksum(done[headerSize:]), total)
	done[0] = version
	binary.LittleEndian.PutUint64(done[1:], w.chain.checksum)
	w.store.Save(done, base, progress)
}

// checksum ties a frame's body to the subject and to the frames before it.
func (w *Writer) checksum(body []byte) uint64 {
	h := xxhash.NewWithSeed(w.chain.checksum)
	_, _ = h.Write(w.subject[:])
	_, _ = h.Write(body)
	return h.Sum64()
}

// resized cuts a slice to n elements, or adds zero ones.
func resized[T any](s []T, n int) []T {
	if n > len(s) {
		return append(s, make([]T, n-len(s))...)
	}
	clear(s[n:])
	return s[:n]
}
