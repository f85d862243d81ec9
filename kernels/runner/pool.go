package runner

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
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

	mu     sync.Mutex // guards unused
	unused []*process
}

type process struct {
	cmd    *exec.Cmd
	to     *gob.Encoder
	from   *gob.Decoder
	buffer []byte
	retire *time.Timer
}

// Run computes every row of in. An error is a fault of the device, never a
// result. If ctx ends first, the runner is killed.
func (p *Pool) Run(ctx context.Context, k *kernels.Kernel, in *kernels.Table) (*kernels.Table, error) {
	r, err := p.take()
	if err != nil {
		return nil, fmt.Errorf("cannot start a runner: %w", err)
	}
	spare := context.AfterFunc(ctx, func() { _ = r.cmd.Process.Kill() })
	r.buffer = in.Encode(r.buffer[:0], 0, in.Rows)
	var a response
	if err = r.to.Encode(request{k.Name, k.Revision, p.Idle, in.Fields(), in.Rows, r.buffer}); err == nil {
		err = r.from.Decode(&a)
	}
	if !spare() {
		r.kill()
		return nil, ctx.Err()
	}
	if err != nil {
		r.kill()
		return nil, fmt.Errorf("a runner ended in mid-task (%v)", r.cmd.ProcessState)
	}
	p.put(r)
	if a.Fault != "" {
		return nil, errors.New(a.Fault)
	}
	out := kernels.NewTable(k.Outputs, 0)
	return out, out.Decode(a.Outputs, in.Rows)
}

func (p *Pool) take() (*process, error) {
	p.mu.Lock()
	if n := len(p.unused); n > 0 {
		defer p.mu.Unlock()
		r := p.unused[n-1]
		p.unused = p.unused[:n-1]
		r.retire.Stop()
		return r, nil
	}
	p.mu.Unlock()

	cmd := exec.Command(p.Command[0], p.Command[1:]...)
	// A runner stands for one core, its garbage collector included.
	cmd.Env, cmd.Stderr = append(os.Environ(), "GOMAXPROCS=1"), os.Stderr
	to, errIn := cmd.StdinPipe()
	from, errOut := cmd.StdoutPipe()
	if err := errors.Join(errIn, errOut); err != nil {
		return nil, err
	}
	return &process{cmd: cmd, to: gob.NewEncoder(to), from: gob.NewDecoder(from)}, cmd.Start()
}

func (p *Pool) put(r *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unused = append(p.unused, r)
	r.retire = time.AfterFunc(linger, func() { p.end(func(q *process) bool { return q == r }) })
}

// Close ends the unused runners. Call it once every Run has returned.
func (p *Pool) Close() { p.end(func(*process) bool { return true }) }

func (p *Pool) end(which func(*process) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unused = slices.DeleteFunc(p.unused, func(r *process) bool {
		if !which(r) {
			return false
		}
		r.retire.Stop()
		r.kill()
		return true
	})
}

func (r *process) kill() {
	_ = r.cmd.Process.Kill()
	_ = r.cmd.Wait()
}
