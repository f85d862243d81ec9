package checkpoint

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
)

type framesInMemory [][]byte

func (s *framesInMemory) Load() [][]byte { return *s }

func (s *framesInMemory) Save(frame []byte, base bool, _ time.Duration) {
	if base {
		*s = nil
	}
	*s = append(*s, frame)
}

// FuzzRestore compresses and sums its input as a second frame, so that it reaches the parser.
func FuzzRestore(f *testing.F) {
	const limit = 1 << 16
	var seed framesInMemory
	w := NewWriter(&seed, [32]byte{})
	w.Save(bytes.Repeat([]byte("state"), 1000), []byte("more"))
	first := *w
	w.Save(bytes.Repeat([]byte("state"), 1001), []byte("less"))
	zip, _ := zstd.NewWriter(nil, zstd.WithWindowSize(window), zstd.WithEncoderConcurrency(1))
	unzip, _ := zstd.NewReader(nil)
	defer unzip.Close()
	for _, frame := range seed {
		body, _ := unzip.DecodeAll(frame[headerSize:], nil)
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		zipped := zip.EncodeAll(body, nil)
		store := framesInMemory{seed[0], slices.Concat(binary.LittleEndian.AppendUint64([]byte{version}, first.checksum(zipped)), zipped)}
		w, parts := Restore(&store, [32]byte{}, limit)
		var state [][]byte
		for _, p := range parts {
			state = append(state, p.Bytes())
		}
		if size := len(slices.Concat(state...)); size > limit {
			t.Fatalf("the state has %d bytes", size)
		}
		w.Save(state...)
		_, parts = Restore(&store, [32]byte{}, limit)
		if !slices.EqualFunc(parts, state, func(p Part, want []byte) bool { return bytes.Equal(p.Bytes(), want) }) {
			t.Fatal("the next checkpoint does not restore")
		}
	})
}
