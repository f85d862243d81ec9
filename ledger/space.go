package ledger

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
)

// ErrFull reports too little room to write to, on the disk or in the budget.
var ErrFull = errors.New("the disk is full")

// Badger writes through memory maps, where a full disk is a crash and not an
// error. So a reserve is left for its own use, and writes are refused outright
// once an eighth of that is left.
const mostReserve = 128 << 20

const (
	// MinBudget is the smallest disk budget.
	MinBudget = 64 << 20
	// The default budget is a tenth of the disk, or leastDefault.
	leastDefault = 2 << 30
	// A compaction writes its tables before it deletes the old ones, so some of the budget is left for it.
	leastHeadroom, mostHeadroom = 24 << 20, 256 << 20

	budgetNote = "disk"
)

// room returns the bytes free beyond some eighths of the reserve. A disk that
// will not say has room.
func room(dir string, eighths int64) int64 {
	free, total, err := diskSpace(dir)
	if err != nil || total == 0 {
		return 1 << 50
	}
	return free - min(mostReserve, total/8)*eighths/8
}

// space is the budget, and the claims on it that the meter has not seen.
type space struct {
	budget   atomic.Int64
	promise  sync.Mutex // held while room is promised
	reserved atomic.Int64
}

// Budget returns the most bytes that the data folder may take.
func (l *Ledger) Budget() int64 { return l.space.budget.Load() }

// SetBudget changes the budget, and remembers it.
func (l *Ledger) SetBudget(bytes int64) error {
	if bytes == l.Budget() {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.writeLocked(urgent, notePair(budgetNote, bytes))
	if err == nil {
		l.space.budget.Store(bytes)
	}
	return err
}

// loadBudget gives a folder from before budgets one that it fits in.
func (l *Ledger) loadBudget(upgraded bool) error {
	_, total, _ := diskSpace(l.dir)
	budget := max(leastDefault, total/10)
	set, err := l.Note(budgetNote, &budget)
	if l.space.budget.Store(budget); err != nil || set || !upgraded {
		return err
	}
	l.Measure()
	return l.SetBudget(max(budget, 2*l.Used()))
}

// DiskRoom returns how many more bytes the disk should take. It may be negative.
func (l *Ledger) DiskRoom() int64 { return room(l.dir, 8) }

// BudgetRoom returns how many more bytes the budget allows. It may be negative.
func (l *Ledger) BudgetRoom() int64 {
	budget := l.Budget()
	return budget - min(max(budget/8, leastHeadroom), mostHeadroom) - l.Used() - l.space.reserved.Load()
}

// Room returns how many more bytes the node should store. It may be negative.
func (l *Ledger) Room() int64 { return min(l.DiskRoom(), l.BudgetRoom()) }

// MakeRoom has the Keeper evict if some bytes would not fit the budget. It says
// how much is still lacking with ErrFull.
func (l *Ledger) MakeRoom(bytes int64) error {
	if short := bytes - l.BudgetRoom(); short > 0 && short <= l.guessed() {
		l.Measure()
	} else if short > 0 || l.meter.measured.Load() == 0 {
		l.remeasure(eagerly)
	}
	if k := l.keeper.Load(); k != nil && l.BudgetRoom() < bytes && bytes < l.Budget() {
		(*k).Evict(bytes)
	}
	return l.lacks(bytes)
}

func (l *Ledger) lacks(bytes int64) error {
	if short := l.space.reserved.Load() + bytes - l.DiskRoom(); short > 0 {
		return lacking(short)
	}
	if short := bytes - l.BudgetRoom(); short > 0 {
		return overBudget(short)
	}
	return nil
}

// Reserve promises room for some bytes until release is called, once they are
// written. It says how much is lacking with ErrFull.
func (l *Ledger) Reserve(bytes int64) (release func(), err error) {
	if err := l.reserve(bytes); err != nil {
		return nil, err
	}
	return func() {
		l.Wrote(bytes)
		l.space.reserved.Add(-bytes)
	}, nil
}

func (l *Ledger) reserve(bytes int64) error {
	if err := l.MakeRoom(bytes); err != nil {
		return err
	}
	l.space.promise.Lock()
	defer l.space.promise.Unlock()
	err := l.lacks(bytes)
	if err == nil {
		l.space.reserved.Add(bytes)
	}
	return err
}

func lacking(bytes int64) error { return fmt.Errorf("%w: free at least %d MiB", ErrFull, bytes>>20+1) }

// overBudget is the bytes by which a write would pass the budget.
type overBudget int64

func (o overBudget) Is(target error) bool { return target == ErrFull }

func (o overBudget) Error() string {
	return fmt.Sprintf("the disk budget is used up: free at least %d MiB of it, or raise --disk", o>>20+1)
}

// urgency says whether a write may use up the spare.
type urgency bool

const routine, urgent urgency = false, true

// lastRoom is what an urgent write needs.
const lastRoom = 1 << 20

func (l *Ledger) checkWritable(u urgency) error {
	short := -room(l.dir, 1)
	if short > 0 && u == urgent {
		l.useSpare()
		short = min(-room(l.dir, 1), lastRoom-room(l.dir, 0))
	}
	if short > 0 {
		return lacking(short)
	}
	return nil
}
