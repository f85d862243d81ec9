package record

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
)

func fromBits(mask uint64) (s Ranges) {
	for b := range uint64(64) {
		if mask>>b&1 == 1 {
			s = s.Append(b, b+1)
		}
	}
	return s
}

func TestRangesActLikeBitSets(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	draw := func() uint64 {
		return [...]uint64{0, rng.Uint64(), rng.Uint64() & rng.Uint64() & rng.Uint64(), rng.Uint64() | rng.Uint64() | rng.Uint64()}[rng.IntN(4)]
	}
	for range 5000 {
		a, b := draw(), draw()
		s, u := fromBits(a), fromBits(b)
		skip, n, block := rng.Uint64N(40), rng.Uint64N(40), rng.Uint64N(64)
		var sliced uint64
		for i, block := range slices.Collect(s.All()) {
			if uint64(i) >= skip && uint64(i) < skip+n {
				sliced |= 1 << block
			}
		}
		for name, c := range map[string]struct {
			got  Ranges
			want uint64
		}{"union": {s.Union(u), a | b}, "intersect": {s.Intersect(u), a & b}, "minus": {s.Minus(u), a &^ b}, "slice": {s.Slice(skip, n), sliced}, "operand": {s, a}} {
			if !c.got.wellFormed() || !slices.Equal(c.got, fromBits(c.want)) {
				t.Fatalf("%s of %v and %v is %v", name, s, u, c.got)
			}
		}
		if s.Count() != uint64(bits.OnesCount64(a)) || s.End() != uint64(bits.Len64(a)) || s.Has(block) != (a>>block&1 == 1) {
			t.Fatalf("%v: count %d, end %d, has %d: %v", s, s.Count(), s.End(), block, s.Has(block))
		}
	}
}
