package checkpoints

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func framed(frame []byte, progress time.Duration) []byte {
	h := head{Size: int64(len(frame)), Progress: progress}
	h.Sum = h.sum(frame)
	return append(h.bytes(), frame...)
}

// FuzzFile holds that whatever follows a good frame, that frame is kept and nothing is made up.
func FuzzFile(f *testing.F) {
	f.Add(slices.Concat(framed([]byte("second"), 2), framed(nil, 3)))
	f.Add(make([]byte, 100))
	path := filepath.Join(f.TempDir(), "chain")
	f.Fuzz(func(t *testing.T, rest []byte) {
		data := slices.Concat(make([]byte, labelSize), framed([]byte("first"), 1), rest)
		size := int64(len(data) - labelSize)
		frames, whole := readFrames(bytes.NewReader(data), size)
		if len(frames) == 0 || string(frames[0]) != "first" || whole.Bytes != int64(len(slices.Concat(frames...))+headSize*len(frames)) {
			t.Fatalf("%d frames, of extent %+v", len(frames), whole)
		}
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if file, err := survey(path); err != nil || file.whole.Bytes < whole.Bytes || file.whole.Bytes > size {
			t.Fatalf("the survey found %+v in %d bytes: %v", file, size, err)
		}
	})
}
