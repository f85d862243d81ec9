package checkpoint

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/covey-mesh/covey/kernels/internal/gotest"
	"github.com/klauspost/compress/zstd"
)

var subject = [32]byte{1}

const limit = 1 << 20

func restored(frames ...[]byte) (state [][]byte) {
	_, parts := Restore(&gotest.Chains{Chain: frames}, subject, limit)
	for _, part := range parts {
		state = append(state, part.Bytes())
	}
	return state
}

func same(a, b [][]byte) bool { return slices.EqualFunc(a, b, bytes.Equal) }

func noise(size int) []byte {
	data := make([]byte, size)
	rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestEveryStateComesBack(t *testing.T) {
	random, s := rand.New(rand.NewPCG(1, 2)), &gotest.Chains{}
	w, state := NewWriter(s, subject), [][]byte{noise(100_000)}
	for i := range 500 {
		part := &state[random.IntN(len(state))]
		switch at := random.IntN(len(*part) + 1); random.IntN(8) {
		case 0:
			*part = (*part)[:at]
		case 1:
			*part = append(*part, make([]byte, random.IntN(3*pageSize))...)
		case 2:
			*part = append(*part, noise(random.IntN(9*pageSize))...)
		case 3:
			clear((*part)[at:min(at+2*pageSize, len(*part))])
		case 4:
			state = resized(state, 1+random.IntN(3))
		case 5:
			w, _ = Restore(s, subject, limit)
		default:
			for ; at < len(*part); at += 1 + random.IntN(900) {
				(*part)[at]++
			}
		}
		if w.Save(state...); !same(restored(s.Chain...), state) {
			t.Fatalf("state %d came back changed from %d frames", i, len(s.Chain))
		}
	}
}

func TestThreeTiers(t *testing.T) {
	s, state := &gotest.Chains{}, noise(limit)
	w := NewWriter(s, subject)
	for i := range 120 {
		state[i*pageSize]++
		if i%7 == 0 {
			w, _ = Restore(s, subject, limit)
		}
		if w.Save(state); len(s.Chain) != i%51+1 || len(s.Chain) > 1 && len(s.Chain[len(s.Chain)-1]) > 100 {
			t.Fatalf("save %d made frame %d, of %d bytes", i, len(s.Chain), len(s.Chain[len(s.Chain)-1]))
		}
	}
	for i := range 10 {
		if w.Save(append(make([]byte, i+1), state[:limit-20]...)); i > 1 && len(s.Chain) > 3 {
			t.Fatalf("%d frames, though each delta is as large as the base", len(s.Chain))
		}
	}
	NewWriter(s, subject).Save(bytes.Repeat([]byte("compressible"), 80_000))
	if len(s.Chain[0]) > 10_000 {
		t.Errorf("a base of %d bytes", len(s.Chain[0]))
	}
}

func TestProgressAddsUpOverResumes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &gotest.Chains{}
		for range 3 {
			w, _ := Restore(s, subject, limit)
			time.Sleep(time.Minute)
			w.Save([]byte("state"))
			time.Sleep(time.Hour)
		}
		if s.Progress != 3*time.Minute {
			t.Error(s.Progress)
		}
	})
}

func TestTheLongestGoodPrefixIsUsed(t *testing.T) {
	s, state := &gotest.Chains{}, noise(300)
	w, states := NewWriter(s, subject), [][][]byte{nil}
	for i := range 4 {
		state[i*50]++
		w.Save(state)
		states = append(states, [][]byte{slices.Clone(state)})
	}
	for i, frame := range s.Chain {
		bad := [][]byte{s.Chain[(i+1)%4]}
		for at := range frame {
			flipped := slices.Clone(frame)
			flipped[at] ^= 4
			bad = append(bad, flipped, frame[:at])
		}
		for _, frame := range bad {
			if !same(restored(slices.Replace(slices.Clone(s.Chain), i, i+1, frame)...), states[i]) {
				t.Fatalf("frame %d as %x is not left out", i, frame)
			}
		}
	}
	if _, parts := Restore(s, [32]byte{2}, limit); parts != nil {
		t.Error("restored another subject's chain")
	}
	if _, parts := Restore(s, subject, 299); parts != nil {
		t.Error("restored a state over the limit")
	}
	s.Chain[2] = nil
	w, _ = Restore(s, subject, limit)
	if w.Save(state); !same(restored(s.Chain...), states[4]) {
		t.Error("a save after a bad frame was lost")
	}
}

// forged gives bodies the checksums of a chain.
func forged(bodies ...[]byte) (frames [][]byte) {
	w := NewWriter(nil, subject)
	zip, _ := zstd.NewWriter(nil, zstd.WithWindowSize(window), zstd.WithSingleSegment(false), zstd.WithEncoderLevel(zstd.SpeedFastest))
	for _, body := range bodies {
		packed := zip.EncodeAll(body, nil)
		w.chain.add(w.checksum(packed), 0)
		frames = append(frames, append(binary.LittleEndian.AppendUint64([]byte{version}, w.chain.checksum), packed...))
	}
	return frames
}

func numbers(all ...uint64) (body []byte) {
	for _, n := range all {
		body = binary.AppendUvarint(body, n)
	}
	return body
}

func TestForgedFramesCostLittleAndChangeNothing(t *testing.T) {
	base, overwrite := append(numbers(0, 1, 8, 1, 0), "original\x00"...), append(numbers(0, 1, 8, 1, 0), "replaced"...)
	for name, body := range map[string][]byte{
		"a huge part":       numbers(0, 1, 1<<40, 0),
		"two large parts":   numbers(0, 2, limit, 0, limit, 0),
		"a run outside":     slices.Concat(overwrite, numbers(1, 1<<64-1), make([]byte, 9)),
		"a run over a page": slices.Concat(overwrite, numbers(pageWords, 0), make([]byte, pageSize+1)),
		"no end":            overwrite,
		"a bomb":            slices.Concat(overwrite, make([]byte, 64<<20)),
	} {
		frames := forged(base, body)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := restored(frames...)
		runtime.ReadMemStats(&after)
		if spent := after.TotalAlloc - before.TotalAlloc; !same(got, [][]byte{[]byte("original")}) || spent > 16<<20 {
			t.Errorf("%s gave %.20q for %d bytes", name, got, spent)
		}
	}
}
