package checkpoints

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
)

const (
	// holders is how many members get a chain.
	holders = 2
	// lookAround is the time between looks at who has come or gone.
	lookAround = 500 * time.Millisecond
)

// copies keeps a chain's holders up with it. It sends from the disk, so a
// holder that falls behind costs no memory.
type copies struct {
	s       *Store
	sharing *sharing
	latest  atomic.Pointer[file]
	wake    [holders]chan struct{}
	// last is closed when no more will be saved.
	last chan struct{}

	mu      sync.Mutex // guards these
	chosen  [holders]record.Key
	resting mesh.Rests
}

func (s *Store) startCopies(h *sharing, first *file) *copies {
	c := &copies{s: s, sharing: h, last: make(chan struct{}), resting: mesh.Rests{}}
	c.latest.Store(first)
	for i := range holders {
		c.wake[i] = make(chan struct{}, 1)
		s.mesh.Go(func(ctx context.Context) { c.supply(ctx, i) })
	}
	return c
}

// follow says that a file is the chain now, and has grown.
func (c *copies) follow(f *file) {
	c.latest.Store(f)
	for _, wake := range c.wake {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
}

// supply keeps one member up with the chain, and finds another if it fails.
func (c *copies) supply(ctx context.Context, seat int) {
	type delivery struct {
		to   record.Key
		file *file
		at   extent
	}
	var done delivery
	tick := time.NewTicker(lookAround)
	defer tick.Stop()
	for ending := false; ctx.Err() == nil; {
		f := c.latest.Load()
		at, there := c.s.look(f)
		m, found := c.holder(seat)
		if next := (delivery{m.Node, f, at}); found && there && next != done {
			if err := c.s.offer(ctx, m, f, at); err == nil {
				done = next
			} else if _, there := c.s.look(f); there {
				c.fail(seat)
				if ending {
					return
				}
			}
			continue
		}
		if ending {
			return
		}
		select {
		case <-c.wake[seat]:
		case <-tick.C:
		case <-c.last:
			ending = true
		case <-ctx.Done():
		}
	}
}

// holder returns a seat's member while that is connected, and otherwise picks one.
func (c *copies) holder(seat int) (m mesh.Member, found bool) {
	members := c.s.members(c.sharing)
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(members, func(m mesh.Member) bool { return m.Node == c.chosen[seat] }); i >= 0 {
		return members[i], true
	}
	members = slices.DeleteFunc(members, func(m mesh.Member) bool {
		return slices.Contains(c.chosen[:], m.Node) || c.resting.Resting(m.Node)
	})
	if found = len(members) > 0; found {
		m = members[rand.N(len(members))]
	}
	c.chosen[seat] = m.Node
	return m, found
}

func (c *copies) fail(seat int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.resting.Fail(c.chosen[seat])
	c.chosen[seat] = record.Key{}
}

// offer sends a member what it lacks of a chain's first bytes. It finishes even
// if a new base comes meanwhile, or a slow member would never hold any.
func (s *Store) offer(ctx context.Context, m mesh.Member, f *file, at extent) error {
	r, err := f.open(os.O_RDONLY)
	if err != nil {
		return err
	}
	defer r.Close()
	q := f.request()
	q.ID, q.Bytes = f.id, at.Bytes
	stream, err := s.mesh.Call(ctx, m, holdProtocol, q)
	if err != nil {
		return err
	}
	defer stream.HangUp()
	var held extent
	if err := stream.Receive(&held); err != nil {
		return err
	}
	if held.Bytes < 0 || held.Bytes > at.Bytes {
		return errors.New("the member claims more than was sent")
	}
	if err := pour(stream, section(r, held.Bytes, at.Bytes), at.Bytes-held.Bytes); err != nil {
		return err
	}
	return stream.Receive(&held)
}
