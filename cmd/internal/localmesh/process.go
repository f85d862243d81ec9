package localmesh

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
)

// Process is a child, with the processes that it starts in turn. On Linux the
// child dies with its parent, however that ends.
type Process struct {
	cmd    *exec.Cmd
	stderr lockedBuffer
	exited chan struct{}
	err    error // set before exited is closed
}

// Start runs cmd, and keeps what it writes to standard error.
func Start(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	cmd.Stderr, cmd.SysProcAttr = &p.stderr, childAttributes()
	started := make(chan error)
	go func() {
		// Linux kills the child when the thread that started it ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if started <- err; err == nil {
			// Runners share standard error, so this waits for them too.
			p.err = cmd.Wait()
			close(p.exited)
		}
	}()
	return p, <-started
}

// Wait returns once the child and its own children have ended, and kills them
// if ctx ends first.
func (p *Process) Wait(ctx context.Context) error {
	select {
	case <-p.exited:
	case <-ctx.Done():
		p.Kill()
		return context.Cause(ctx)
	}
	if p.err != nil {
		return fmt.Errorf("%w: %s", p.err, strings.TrimSpace(p.Stderr()))
	}
	return nil
}

// Kill ends the child and its own children without warning, and waits for that.
func (p *Process) Kill() {
	if p.Running() {
		killGroup(p.cmd.Process)
		<-p.exited
	}
}

// Freeze suspends the child and its own children. Their sockets stay open.
func (p *Process) Freeze() error { return freezeGroup(p.cmd.Process, true) }

// Thaw undoes Freeze.
func (p *Process) Thaw() error { return freezeGroup(p.cmd.Process, false) }

// Signal reaches the child alone.
func (p *Process) Signal(s os.Signal) error { return p.cmd.Process.Signal(s) }

// Running reports whether the child or any of its own children is still there.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Stderr returns standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

type lockedBuffer struct {
	mu     sync.Mutex // guards buffer
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
