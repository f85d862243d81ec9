package record

import (
	"iter"
	"sort"
)

// Range is the blocks from From up to, but not including, To.
type Range struct {
	_        struct{} `cbor:",toarray"`
	From, To uint64
}

// Ranges is a set of blocks: ranges in order, none empty and none touching.
// Only Append changes one in place.
type Ranges []Range

// Span returns the blocks from up to to.
func Span(from, to uint64) Ranges { return Ranges(nil).Append(from, to) }

// Append adds blocks that begin no earlier than the last range does.
func (s Ranges) Append(from, to uint64) Ranges {
	if from >= to {
		return s
	}
	if n := len(s); n > 0 && from <= s[n-1].To {
		s[n-1].To = max(s[n-1].To, to)
		return s
	}
	return append(s, Range{From: from, To: to})
}

// Count returns the number of blocks.
func (s Ranges) Count() (n uint64) {
	for _, r := range s {
		n += r.To - r.From
	}
	return n
}

// End returns the number after the last block, or 0.
func (s Ranges) End() uint64 {
	if len(s) == 0 {
		return 0
	}
	return s[len(s)-1].To
}

// All yields each block in order.
func (s Ranges) All() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, r := range s {
			for b := r.From; b < r.To; b++ {
				if !yield(b) {
					return
				}
			}
		}
	}
}

// after skips the ranges that end at or before block.
func (s Ranges) after(block uint64) Ranges {
	return s[sort.Search(len(s), func(i int) bool { return s[i].To > block }):]
}

// Has reports whether the set holds block.
func (s Ranges) Has(block uint64) bool {
	s = s.after(block)
	return len(s) > 0 && s[0].From <= block
}

// Union returns the blocks in either set.
func (s Ranges) Union(t Ranges) Ranges {
	out := make(Ranges, 0, len(s)+len(t))
	for len(s)+len(t) > 0 {
		if len(s) == 0 || len(t) > 0 && t[0].From < s[0].From {
			s, t = t, s
		}
		out, s = out.Append(s[0].From, s[0].To), s[1:]
	}
	return out
}

// Intersect returns the blocks in both sets.
func (s Ranges) Intersect(t Ranges) (out Ranges) {
	if len(t) < len(s) {
		s, t = t, s
	}
	for _, r := range s {
		t = t.after(r.From)
		for i := 0; i < len(t) && t[i].From < r.To; i++ {
			out = out.Append(max(r.From, t[i].From), min(r.To, t[i].To))
		}
	}
	return out
}

// Minus returns the blocks that are not in t.
func (s Ranges) Minus(t Ranges) (out Ranges) {
	for _, r := range s {
		t = t.after(r.From)
		from := r.From
		for i := 0; i < len(t) && t[i].From < r.To; i++ {
			out, from = out.Append(from, t[i].From), t[i].To
		}
		out = out.Append(from, r.To)
	}
	return out
}

// Slice skips the first blocks of the set and returns at most the next n.
func (s Ranges) Slice(skip, n uint64) (out Ranges) {
	for _, r := range s {
		if n == 0 {
			break
		}
		skipped := min(skip, r.To-r.From)
		taken := min(n, r.To-r.From-skipped)
		out = out.Append(r.From+skipped, r.From+skipped+taken)
		skip, n = skip-skipped, n-taken
	}
	return out
}

func (s Ranges) wellFormed() bool {
	for i, r := range s {
		if r.From >= r.To || i > 0 && r.From <= s[i-1].To {
			return false
		}
	}
	return true
}
