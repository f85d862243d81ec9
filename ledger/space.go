package ledger

import (
	"errors"
	"fmt"
)

// ErrFull reports a disk with too little room to write to safely.
var ErrFull = errors.New("the disk is full")

// Badger writes through memory maps, where a full disk is a crash and not an
// error. So a reserve is left for its own use, and writes are refused outright
// once an eighth of that is left.
const mostReserve = 128 << 20

// room returns the bytes free beyond some eighths of the reserve. A disk that
// will not say has room.
func room(dir string, eighths int64) int64 {
	free, total, err := diskSpace(dir)
	if err != nil || total == 0 {
		return mostReserve
	}
	return free - min(mostReserve, total/8)*eighths/8
}

// Room returns how many more bytes the node should store. It may be negative.
func (l *Ledger) Room() int64 { return room(l.dir, 8) }

func checkWritable(dir string) error {
	if short := -room(dir, 1); short > 0 {
		return fmt.Errorf("%w: free at least %d MiB", ErrFull, short>>20+1)
	}
	return nil
}
