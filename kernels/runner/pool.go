package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/covey-mesh/covey/kernels"
)

// linger is how long an unused runner waits for more work before it gives its memory back.
const linger = 5 * time.Second

// Pool starts a runner for each call in progress, and reuses them.
type Pool struct {
	// Command starts a process that calls Serve.
	Command []string
	// Idle makes the runners yield to everything else on the device.
	Idle bool
	// Folder keeps compiled modules, and holds the workspaces of commands. Without
	// one, each runner compiles for itself and workspaces are temporary folders.
	Folder string

	mu     sync.Mutex // guards unused
	unused []*child
	// ending counts the runners that have been retired, and are not gone yet.
	ending sync.WaitGroup
	sweep  sync.Once
	// logDebt is the time spent on fetching logs, less what running blocks has earned.
	logDebt atomic.Int64
}

// Run computes every row of in. An error is a fault of the device, never a
// result. If ctx ends first, the runner is killed.
func (p *Pool) Run(ctx context.Context, k *kernels.Kernel, in *kernels.Table) (*kernels.Table, error) {
	r, err := p.take("")
	if err != nil {
		return nil, err
	}
	r.buffer = in.Encode(r.buffer[:0], 0, in.Rows)
	a, err := r.ask(ctx, &request{Idle: p.Idle, Kernel: k.Name, Revision: k.Revision, Fields: in.Fields(), Rows: in.Rows, Inputs: r.buffer}, nil)
	if err != nil {
		return nil, err
	}
	p.put(r)
	if a.Fault != "" {
		return nil, errors.New(a.Fault)
	}
	out := kernels.NewTable(k.Outputs, 0)
	return out, out.Decode(a.body, in.Rows)
}

// take prefers a runner that is warm for a program, and then the one used last.
func (p *Pool) take(program string) (*child, error) {
	p.mu.Lock()
	if len(p.unused) > 0 {
		defer p.mu.Unlock()
		at := len(p.unused) - 1
		for i, r := range p.unused {
			if slices.Contains(r.warm, program) {
				at = i
			}
		}
		r := p.unused[at]
		p.unused = slices.Delete(p.unused, at, at+1)
		r.retire.Stop()
		return r, nil
	}
	p.mu.Unlock()
	r, err := startChild(p.Command)
	if err != nil {
		return nil, fmt.Errorf("cannot start a runner: %w", err)
	}
	return r, nil
}

func (p *Pool) put(r *child) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unused = append(p.unused, r)
	r.retire = time.AfterFunc(linger, func() { p.end(func(q *child) bool { return q == r }) })
}

// Close ends the unused runners. Call it once every other call has returned.
func (p *Pool) Close() {
	p.end(func(*child) bool { return true })
	p.ending.Wait()
}

func (p *Pool) end(which func(*child) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unused = slices.DeleteFunc(p.unused, func(r *child) bool {
		if !which(r) {
			return false
		}
		r.retire.Stop()
		p.ending.Go(r.end) // removing a workspace takes a while
		return true
	})
}
