package ledger

import (
	"errors"
	"fmt"
	"sync"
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
		return 1 << 50
	}
	return free - min(mostReserve, total/8)*eighths/8
}

// Room returns how many more bytes the node should store. It may be negative.
func (l *Ledger) Room() int64 { return room(l.dir, 8) }

// reserved is the room that is promised to writes under way.
type reserved struct {
	sync.Mutex
	bytes int64
}

// Reserve promises room for some bytes until release is called, or says how
// much is lacking with ErrFull.
func (l *Ledger) Reserve(bytes int64) (release func(), err error) {
	r := &l.reserved
	r.Lock()
	defer r.Unlock()
	if short := r.bytes + bytes - l.Room(); short > 0 {
		return nil, lacking(short)
	}
	r.bytes += bytes
	return func() {
		r.Lock()
		defer r.Unlock()
		r.bytes -= bytes
	}, nil
}

func lacking(bytes int64) error { return fmt.Errorf("%w: free at least %d MiB", ErrFull, bytes>>20+1) }

func checkWritable(dir string) error {
	if short := -room(dir, 1); short > 0 {
		return lacking(short)
	}
	return nil
}
