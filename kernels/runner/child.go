package runner

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/covey-mesh/covey/kernels/command"
	"github.com/covey-mesh/covey/kernels/internal/process"
)

// eagerBody is the most that is set aside for a response on a runner's word alone.
const eagerBody = 16 << 20

// child is the parent's side of one runner.
type child struct {
	cmd    *exec.Cmd
	to     *gob.Encoder
	pipe   *bufio.Reader
	from   *gob.Decoder
	buffer []byte
	retire *time.Timer

	// warm names the last few programs that it ran.
	warm []string
	// setup is the last one that it was sent.
	setup *setup
	// claim is nil until it runs a command.
	claim *command.Claim
}

func startChild(arguments []string) (*child, error) {
	cmd := exec.Command(arguments[0], arguments[1:]...)
	// A runner stands for one core, its garbage collector included.
	cmd.Env, cmd.Stderr = append(os.Environ(), "GOMAXPROCS=1"), os.Stderr
	to, errIn := cmd.StdinPipe()
	from, errOut := cmd.StdoutPipe()
	if err := errors.Join(errIn, errOut); err != nil {
		return nil, err
	}
	pipe := bufio.NewReader(from)
	return &child{cmd: cmd, to: gob.NewEncoder(to), pipe: pipe, from: gob.NewDecoder(pipe)}, cmd.Start()
}

// ask returns the last response to a request, and gives the others to hear.
// After an error the runner is gone.
func (r *child) ask(ctx context.Context, q *request, hear func(*response)) (a *response, err error) {
	spare := context.AfterFunc(ctx, r.kill)
	for err = r.to.Encode(q); err == nil; hear(a) {
		if a, err = r.receive(); err != nil || a.News == ended {
			break
		}
	}
	if !spare() {
		r.end()
		return nil, ctx.Err()
	}
	if err != nil {
		r.end()
		return nil, fmt.Errorf("a runner ended in mid-task (%v)", r.cmd.ProcessState)
	}
	return a, nil
}

func (r *child) receive() (*response, error) {
	a := new(response)
	if err := r.from.Decode(a); err != nil {
		return nil, err
	}
	if a.Size < 0 {
		return nil, errors.New("a negative size")
	}
	for len(a.body) < a.Size {
		read := len(a.body)
		a.body = append(a.body, make([]byte, min(a.Size-read, max(read, eagerBody)))...)
		if _, err := io.ReadFull(r.pipe, a.body[read:]); err != nil {
			return a, err
		}
	}
	return a, nil
}

func (r *child) warmFor(program string) {
	r.warm = slices.DeleteFunc(r.warm, func(other string) bool { return other == program })
	r.warm = append(r.warm[max(0, len(r.warm)+1-warmModules):], program)
}

func (r *child) kill() {
	// Once it has been waited for, its ID may be another process's.
	if r.claim != nil && !errors.Is(r.cmd.Process.Signal(syscall.Signal(0)), os.ErrProcessDone) {
		process.KillBelow(r.cmd.Process.Pid)
	}
	_ = r.cmd.Process.Kill()
}

func (r *child) end() {
	r.kill()
	_ = r.cmd.Wait()
	if r.claim != nil {
		r.claim.Release()
	}
}
