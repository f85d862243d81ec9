package checkpoint

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/covey-mesh/covey/kernels"
)

// Restore loads the store's chain. It returns the last state that good frames
// lead to, or nil, and a Writer that goes on from there. A frame is bad if it
// is damaged, is for another subject, or has a state of over limit bytes.
// The parts are valid until the Writer's first Save.
func Restore(store kernels.Checkpoints, subject [32]byte, limit int64) (*Writer, []Part) {
	frames := store.Load()
	for good := len(frames); good > 0; {
		w := NewWriter(store, subject)
		// A frame that fails may be half applied, so the ones before it are read again.
		if n := w.replay(frames[:good], min(max(limit, 0), math.MaxInt-pageSize)); n < good {
			good = n
			continue
		}
		if good < len(frames) {
			w.chain = chain{} // a delta would follow the bad frame
		}
		return w, w.parts
	}
	return NewWriter(store, subject), nil
}

// replay returns how many frames it could apply.
func (w *Writer) replay(frames [][]byte, limit int64) int {
	unzip, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window)) // the options are valid
	defer unzip.Close()
	for i, frame := range frames {
		if len(frame) < headerSize || frame[0] != version || i > 0 && !w.chain.takesDelta() {
			return i
		}
		checksum := w.checksum(frame[headerSize:])
		if checksum != binary.LittleEndian.Uint64(frame[1:]) || unzip.Reset(bytes.NewReader(frame[headerSize:])) != nil {
			return i
		}
		counted := &io.LimitedReader{R: unzip, N: math.MaxInt64}
		if !w.apply(bufio.NewReader(counted), limit) {
			return i
		}
		w.chain.add(checksum, math.MaxInt64-counted.N)
	}
	return len(frames)
}

func (w *Writer) apply(body *bufio.Reader, limit int64) bool {
	progress, err := binary.ReadUvarint(body)
	if err != nil || progress > math.MaxInt64/2 {
		return false
	}
	w.began = time.Now().Add(-time.Duration(progress))
	count, err := body.ReadByte()
	if err != nil || count > maxParts {
		return false
	}
	w.parts = resized(w.parts, int(count))
	for i := range w.parts {
		if !w.parts[i].apply(body, limit) {
			return false
		}
		limit -= int64(w.parts[i].size)
	}
	_, err = body.ReadByte()
	return err == io.EOF
}
