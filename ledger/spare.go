package ledger

import (
	"os"
	"path/filepath"
)

// The spare is a file that takes up room, and is deleted when another program has
// filled the disk, so that the node can still start, remove and cancel.
const (
	spareFile = "blobs/spare"
	// spareStep holds a memtable as a table, and the write that filled it.
	spareStep = 4 << 20
)

func (l *Ledger) useSpare() {
	if l.root != nil {
		_ = l.root.Remove(l.below(filepath.Join(l.dir, spareFile)))
	}
}

// fillSpare makes the spare as large as a compaction of Badger's tables, where there is room.
func (l *Ledger) fillSpare(tables int64) {
	_, total, _ := diskSpace(l.dir)
	size := min(spareStep+min(tables/spareStep*spareStep, leastHeadroom), l.Budget()/16, total/8)
	name := l.below(filepath.Join(l.dir, spareFile))
	var has int64
	if info, err := l.root.Lstat(name); err == nil {
		has = info.Size()
	}
	if has >= size || l.Room() < 2*(size-has) {
		return
	}
	if f, err := l.root.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		defer f.Close()
		_ = allocate(f, size) // a disk that will not has no spare
		l.Wrote(size - has)
	}
}
