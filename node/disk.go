package node

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/covey-mesh/covey/ledger"
	"github.com/covey-mesh/covey/ledger/record"
)

const (
	diskFull   = "its disk is nearly full"
	budgetUsed = "its disk budget is used up"

	// The keeper rests between rounds, and for less when it is short of room.
	keeperRest, shortRest = 250 * time.Millisecond, 20 * time.Millisecond
	// evictWait is how long a write waits for the keeper to make room.
	evictWait = 10 * time.Second
)

// keeper looks after the data folder, in a goroutine of its own. Only turns of
// the loop wake it, so it costs an idle node nothing.
type keeper struct {
	*Node
	wake    chan struct{}
	wants   chan want
	damaged chan record.Ref
	// fruitless puts off the next search for something to evict, until there is news or the members change.
	fruitless retry
	news      atomic.Bool
	members   int
	// lostRetry spaces out the requests for lost records.
	lostRetry retry

	mu      sync.Mutex // guards these
	doubts  map[record.ID]*doubt
	reads   map[record.ID]*reads
	recalls map[record.ID]*recall
	// lost has a record for each project that cannot do without it.
	lost map[record.ID]record.ID
	// checking is held while a member is told whether this node has a project's inputs.
	checking sync.Mutex
}

// want asks for room. done is closed when the keeper has tried.
type want struct {
	bytes int64
	done  chan struct{}
}

func newKeeper(n *Node) *keeper {
	return &keeper{
		Node: n, wake: make(chan struct{}, 1), wants: make(chan want), damaged: make(chan record.Ref, 16),
		doubts: map[record.ID]*doubt{}, reads: map[record.ID]*reads{}, recalls: map[record.ID]*recall{}, lost: map[record.ID]record.ID{},
	}
}

func (k *keeper) run() {
	for {
		var w want
		select {
		case <-k.ctx.Done():
			return
		case ref := <-k.damaged:
			k.heal(k.ctx, ref)
		case w = <-k.wants:
		case <-k.wake:
		}
		again := k.tidy()
		short := k.ledger.BudgetRoom() < w.bytes+k.slack()
		if short {
			again = k.makeRoom(w.bytes) || again
		}
		if w.done != nil {
			close(w.done)
		}
		if again = k.confirm() || again; k.retrieveLost() || again {
			time.AfterFunc(time.Second, k.nudge)
		}
		if short {
			k.sleep(shortRest)
		} else {
			k.sleep(keeperRest)
		}
	}
}

func (k *keeper) nudge() {
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

func (k *keeper) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-k.ctx.Done():
	}
}

// tidy measures the folder, and reports whether files are still being deleted.
func (k *keeper) tidy() (deleting bool) {
	deleting, err := k.ledger.Tidy()
	if err != nil {
		k.config.Log.Warn("cannot finish removing a project", "error", err)
	}
	k.ledger.Refresh()
	return deleting
}

// slack is the room below which the node evicts, so that work seldom has to wait for that.
func (k *keeper) slack() int64 { return k.ledger.Budget() / 10 }

// Evict waits for the keeper to try to make room for some bytes.
func (k *keeper) Evict(bytes int64) {
	ctx, cancel := context.WithTimeout(k.ctx, evictWait)
	defer cancel()
	w := want{bytes, make(chan struct{})}
	select {
	case k.wants <- w:
	case <-ctx.Done():
	}
	select {
	case <-w.done:
	case <-ctx.Done():
	}
}

// retry spaces attempts out, from a second to five minutes.
type retry struct {
	at   time.Time
	wait time.Duration
}

func (r *retry) due() bool { return time.Now().After(r.at) }

func (r *retry) fail() {
	r.wait = min(max(2*r.wait, time.Second), 5*time.Minute)
	r.at = time.Now().Add(r.wait)
}

// Disk returns the bytes that the data folder takes, and the most that it may.
func (n *Node) Disk() (used, budget int64) {
	n.ledger.Refresh()
	return n.ledger.Used(), n.ledger.Budget()
}

func checkBudget(bytes int64) error {
	if bytes < ledger.MinBudget {
		return refuse(BadInput, "a disk budget of %s is too small: the least is %s", humanize.IBytes(uint64(max(0, bytes))), humanize.IBytes(ledger.MinBudget))
	}
	return nil
}

// SetDisk changes the disk budget, and remembers it.
func (n *Node) SetDisk(bytes int64) error {
	if err := checkBudget(bytes); err != nil {
		return err
	}
	defer n.post(func() {}) // a turn of the loop acts on it
	return n.ledger.SetBudget(bytes)
}

// MakeRoom counts bytes just written to a folder from Scratch, and makes room
// for those that are coming or says what is lacking.
func (n *Node) MakeRoom(written, coming int64) error {
	n.ledger.Wrote(written)
	return n.ledger.MakeRoom(coming)
}

// whyFull says why the node has no room, or returns "".
func (n *Node) whyFull() string {
	switch {
	case n.ledger.DiskRoom() <= 0:
		return diskFull
	case n.ledger.BudgetRoom() <= 0:
		return budgetUsed
	}
	return ""
}

// checkRoom pauses work while there is no room. The node goes on answering, so
// that its owner can read results and remove projects.
func (n *Node) checkRoom() {
	reason := n.whyRevoked()
	if n.room = n.ledger.Room(); n.room <= 0 && reason == "" {
		reason = n.whyFull()
	}
	if reason == n.pool.Paused() {
		return
	}
	switch n.pool.Pause(reason); reason {
	case "":
		n.config.Log.Info("resumed")
	case diskFull:
		n.config.Log.Warn("paused, because the disk is nearly full: free some space, or `covey remove` a project")
	case budgetUsed:
		n.config.Log.Warn("paused, because the disk budget is used up: raise --disk, or `covey remove` a project", "budget", humanize.IBytes(uint64(n.ledger.Budget())))
	}
}

// fits takes room for a peer's record, if there is any. What is turned away
// comes again by catch-up.
func (n *Node) fits(r *record.Record) bool {
	if r.Kind == record.Lease || ledger.IsUrgent(r) {
		return true
	}
	fits := n.room > 0
	n.room -= int64(len(r.Raw))
	return fits
}

func isFull(err error) bool { return errors.Is(err, ledger.ErrFull) }
