package reuse

// lookup is a hash table from keys to old rows.
type lookup struct {
	slots  []slot
	warmed uint32
}

// slot keeps half of a key, since the other half chose its place. Rows count from 1 here.
type slot struct{ low, high, row uint32 }

func newLookup(rows int) *lookup { return &lookup{slots: make([]slot, rows+rows/3+1)} }

func (l *lookup) home(k key) int { return int(k[0] >> 32 * uint64(len(l.slots)) >> 32) }

// warm brings the keys' slots into the cache, with reads that overlap as those of a search cannot.
func (l *lookup) warm(keys []key) {
	const perLine = 5
	var sum uint32
	for _, k := range keys {
		i := l.home(k)
		sum += l.slots[i].row + l.slots[min(i+perLine, len(l.slots)-1)].row
	}
	l.warmed = sum
}

// find returns the slot that has the key, or else a free one.
func (l *lookup) find(k key) *slot {
	i := l.home(k)
	for l.slots[i].row != 0 && uint64(l.slots[i].high)<<32|uint64(l.slots[i].low) != k[1] {
		if i++; i == len(l.slots) {
			i = 0
		}
	}
	return &l.slots[i]
}

// put keeps the first row that has a key.
func (l *lookup) put(k key, row uint32) {
	if s := l.find(k); s.row == 0 && k != (key{}) {
		*s = slot{uint32(k[1]), uint32(k[1] >> 32), row + 1}
	}
}

func (l *lookup) get(k key) (row uint32, ok bool) {
	row = l.find(k).row
	return row - 1, row != 0
}
