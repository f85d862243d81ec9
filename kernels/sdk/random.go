package sdk

import (
	"math"
	"math/bits"
	"strconv"
)

// source is xoshiro256++, seeded from a line when the first number is drawn.
// covey.h gives the same numbers.
type source struct {
	line   *line
	seeded bool
	s      [4]uint64
}

func (r *source) Uint64() uint64 {
	s := &r.s
	if !r.seeded {
		seed := r.line.hash(root)
		for i := range s {
			s[i] = mix(seed, uint64(i))
		}
		r.seeded = true
	}
	a, b, c, d := s[0], s[1], s[2]^s[0], s[3]^s[1]
	result := bits.RotateLeft64(a+s[3], 23) + a
	s[0], s[1], s[2], s[3] = a^d, b^c, c^b<<17, bits.RotateLeft64(d, 45)
	return result
}

// mix adds n to a hash, with the finaliser of SplitMix64.
func mix(hash, n uint64) uint64 {
	z := hash + (n+1)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func hashText(text []byte) uint64 {
	hash := uint64('"')
	for _, c := range text {
		hash = mix(hash, uint64(c))
	}
	return hash
}

// hash depends on what value i means, and not on how it is written.
func (l *line) hash(i int) uint64 {
	v := &l.values[i]
	hash := uint64(v.kind)
	switch v.kind {
	case '"':
		return hashText(l.bytes(v.text))
	case 'n':
		return hashWord("null")
	case 'w':
		return hashWord(l.word(i))
	case '[':
		for i = v.first; i != 0; i = l.values[i].next {
			hash = mix(hash, l.hash(i))
		}
	case '{':
		for i = v.first; i != 0; i = l.values[i].next {
			if l.values[i].kind != 'n' {
				hash += mix(hashText(l.bytes(l.values[i].key)), l.hash(i))
			}
		}
	}
	return hash
}

func hashWord(word string) uint64 {
	f, ok := parseFloat(word)
	switch {
	case !ok:
		return mix('w', uint64(word[0]))
	case math.IsNaN(f):
		return mix('w', 'N')
	case math.Abs(f) >= exactInts:
		// Neighbouring integers would be the same float.
		if n, err := strconv.ParseInt(word, 10, 64); err == nil {
			return mix('i', uint64(n))
		}
	}
	if f == math.Trunc(f) && math.Abs(f) < 1<<63 {
		return mix('i', uint64(int64(f)))
	}
	return mix('f', math.Float64bits(f))
}
