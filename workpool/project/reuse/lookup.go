package reuse

// lookup is a hash table from keys to old rows. It keeps half of a key, since
// the other half chose the slot.
type lookup []struct{ low, high, row uint32 }

func newLookup(rows int) lookup { return make(lookup, rows+rows/3+1) }

// slot returns the place that has the key, or else a free one.
func (l lookup) slot(k key) int {
	i := int(k[0] >> 32 * uint64(len(l)) >> 32)
	for l[i].row != 0 && uint64(l[i].high)<<32|uint64(l[i].low) != k[1] {
		if i++; i == len(l) {
			i = 0
		}
	}
	return i
}

// put keeps the first row that has a key.
func (l lookup) put(k key, row uint32) {
	if s := &l[l.slot(k)]; s.row == 0 && k != (key{}) {
		s.low, s.high, s.row = uint32(k[1]), uint32(k[1]>>32), row+1
	}
}

func (l lookup) get(k key) (row uint32, ok bool) {
	row = l[l.slot(k)].row
	return row - 1, row != 0
}
