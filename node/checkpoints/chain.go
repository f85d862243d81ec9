package checkpoints

import (
	"cmp"
	"context"
	"os"
	"sync"
	"time"
)

// mostQueued bounds the deltas that wait for the disk, in bytes and in number.
// Beyond it, the chain ends until its next base.
const mostQueued, mostQueuedFrames = 64 << 20, 1024

// Chain is a block's kernels.Checkpoints. Save may be called from any goroutine.
type Chain struct {
	s       *Store
	in      slot
	sharing *sharing // nil if the chain stays here

	mu      sync.Mutex // guards these
	idle    sync.Cond  // is signalled when writing ends
	queue   []saved
	queued  int  // bytes of deltas
	broken  bool // a frame was lost, so deltas are no use
	writing bool // a goroutine is emptying the queue
	closed  bool

	// These belong to that goroutine, or while there is none, to whoever holds mu.
	w       *writer
	resumed *resumed
	copies  *copies
	err     error
}

type saved struct {
	frame    []byte
	base     bool
	progress time.Duration
}

// resumed is a chain that was loaded. Its author may still be adding to it, so
// the first delta goes after a copy.
type resumed struct {
	file *os.File
	at   extent
	// frames are kept from Open until the first Load.
	frames [][]byte
}

// Open finds the chain with the most progress that a policy allows, here or
// with a member. It may have none. The caller must Close it.
func (s *Store) Open(ctx context.Context, key Key, policy Policy) *Chain {
	c := &Chain{s: s, in: slot{key, s.ownCircle(policy), s.node}}
	c.idle.L = &c.mu
	if h := s.sharing(key.Project); h != nil && h.policy == policy {
		c.sharing = h
	}
	c.resume()
	if c.sharing != nil && c.fetchBetter(ctx) {
		c.resume()
	}
	return c
}

// Progress returns that of the chain that Open found, or 0. It must be called before Load.
func (c *Chain) Progress() time.Duration {
	if c.resumed == nil {
		return 0
	}
	return c.resumed.at.Progress
}

// resume loads the best chain on disk that is sound.
func (c *Chain) resume() {
	c.detach()
	for {
		f, at := c.s.best(c.in.Key, c.in.Circle)
		if f == nil {
			return
		}
		r, err := f.open(os.O_RDONLY)
		if err != nil {
			c.s.delete(f)
			continue
		}
		frames, sound := readFrames(r, at.Bytes)
		if sound == at {
			c.resumed = &resumed{r, at, frames}
			return
		}
		r.Close()
		c.s.cut(f, sound)
	}
}

// cut leaves a damaged file with its sound frames, and deletes it if that cannot be.
func (s *Store) cut(f *file, sound extent) {
	s.deleteIf(f.Key.Project, func(g *file) bool {
		if g == f && !f.busy {
			f.whole = sound
		}
		return g == f && (f.busy || sound.Frames == 0)
	})
}

// detach lets go of the chain that deltas were being added to.
func (c *Chain) detach() {
	if c.w != nil {
		c.w.close()
	}
	if c.resumed != nil {
		c.resumed.file.Close()
	}
	c.w, c.resumed = nil, nil
}

// settle locks the chain once all that was saved is written.
func (c *Chain) settle() {
	for c.mu.Lock(); c.writing; {
		c.idle.Wait()
	}
}

// Load returns the chain that Open found, or one saved since if that is further on.
func (c *Chain) Load() (frames [][]byte) {
	c.settle()
	defer c.mu.Unlock()
	if !c.closed && (c.resumed == nil || c.resumed.frames == nil) {
		c.resume()
	}
	if c.broken = false; c.resumed != nil {
		frames, c.resumed.frames = c.resumed.frames, nil
	}
	return frames
}

// Save queues a frame for the disk, and so for other members.
func (c *Chain) Save(frame []byte, base bool, progress time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if base {
		c.queue, c.queued, c.broken = nil, 0, false
	} else {
		c.broken = c.broken || c.queued > mostQueued || len(c.queue) > mostQueuedFrames
		c.queued += len(frame)
	}
	if c.broken || c.closed {
		return
	}
	if c.queue = append(c.queue, saved{frame, base, progress}); !c.writing {
		c.writing = true
		go c.drain()
	}
}

func (c *Chain) drain() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.queue) > 0 {
		next := c.queue[0]
		if c.queue[0], c.queue = (saved{}), c.queue[1:]; !next.base {
			c.queued -= len(next.frame)
		}
		c.mu.Unlock()
		if err := c.write(next); err != nil {
			c.err = cmp.Or(c.err, err)
			c.detach()
		}
		c.mu.Lock()
	}
	c.writing = false
	c.idle.Broadcast()
}

func (c *Chain) write(next saved) (err error) {
	if next.base {
		c.detach()
	} else if c.w == nil && c.resumed == nil {
		return nil // it has nothing to follow
	}
	starts := c.w == nil
	if starts {
		if c.w, err = c.s.create(c.in); err != nil {
			return err
		}
	}
	if r := c.resumed; r != nil {
		c.resumed = nil
		defer r.file.Close()
		if err := c.w.copy(section(r.file, 0, r.at.Bytes), r.at.Bytes); err != nil {
			return err
		}
	}
	if err := c.w.add(next.frame, next.progress); err != nil {
		return err
	}
	if c.sharing != nil {
		if c.copies == nil {
			c.copies = c.s.startCopies(c.sharing, c.w.file)
		}
		c.copies.follow(c.w.file)
	}
	if starts {
		return c.w.supersede()
	}
	return nil
}

// Close returns once what was saved is written, with the first error in that.
// The chain stays on disk until Drop, and members still get the last of it.
func (c *Chain) Close() error {
	c.settle()
	defer c.mu.Unlock()
	if c.detach(); c.copies != nil && !c.closed {
		close(c.copies.last)
	}
	c.closed = true
	return c.err
}
