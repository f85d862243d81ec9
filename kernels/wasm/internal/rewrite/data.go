package rewrite

import (
	"cmp"
	"slices"
)

// segment is data that an instance starts with. Its offset is -1 if that is not a plain number.
type segment struct {
	offset int64
	data   []byte
}

func (s segment) end() int64 { return s.offset + int64(len(s.data)) }

func readSegments(r *reader) []segment {
	const passive, withMemory = 1, 2
	segments := make([]segment, r.count(maxSegments, "data segments"))
	for i := range segments {
		mode, offset := r.number(), int64(-1)
		if mode == withMemory {
			r.number()
		}
		if mode != passive {
			offset = r.constant()
		}
		if mode != 0 {
			offset = -1
		}
		segments[i] = segment{offset, r.sized()}
	}
	return segments
}

// joinData returns a data section with fewer segments, or nil if some overlap
// or are not plain. Go's linker leaves tens of thousands, and each costs every
// instance as much as copying a kilobyte does.
func joinData(segments []segment) []byte {
	const maxGap = 256
	slices.SortFunc(segments, func(a, b segment) int { return cmp.Compare(a.offset, b.offset) })
	var joined []segment
	for i, s := range segments {
		if s.offset < 0 || i > 0 && s.offset < segments[i-1].end() {
			return nil
		}
		if i == 0 || s.offset-segments[i-1].end() > maxGap {
			joined = append(joined, segment{offset: s.offset})
		}
		last := &joined[len(joined)-1]
		last.data = append(append(last.data, make([]byte, s.offset-last.end())...), s.data...)
	}
	out := appendNumber(nil, len(joined))
	for _, s := range joined {
		// Five bytes hold any offset, and leave its sign bit clear.
		at := s.offset
		out = append(out, 0, opI32, byte(at)|0x80, byte(at>>7)|0x80, byte(at>>14)|0x80, byte(at>>21)|0x80, byte(at>>28), opEnd)
		out = appendSized(out, s.data)
	}
	return out
}
