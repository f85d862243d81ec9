//go:build unix

package command

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/internal/process"
)

// group is the processes of one start. They have a process group of their own,
// or a script's "kill 0" would end the node.
type group struct {
	leader *os.Process
	// lifeline is a pipe that nothing is written to, and that only this process could write to.
	lifeline [2]*os.File
}

var prepare = sync.OnceFunc(func() {
	// The runner must live to tidy up after a node that was killed.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	_ = unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{})
	adoptOrphans()
})

func start(cmd *exec.Cmd) (g *group, err error) {
	prepare()
	g = new(group)
	if g.lifeline[0], g.lifeline[1], err = os.Pipe(); err != nil {
		return nil, err
	}
	// Descriptors up to 9 are left for shell scripts.
	cmd.ExtraFiles, cmd.SysProcAttr = append(make([]*os.File, 7), g.lifeline[0]), &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		g.release()
		return nil, err
	}
	g.leader = cmd.Process
	killOnHangup(g.lifeline[0], g.leader.Pid)
	return g, nil
}

func (g *group) kill() { _ = syscall.Kill(-g.leader.Pid, syscall.SIGKILL) }

// wait returns how the leader ended, once the others have too. If it ended
// well, they are killed only after linger.
func (g *group) wait(linger func()) error {
	var status syscall.WaitStatus
	for pid := 0; pid != g.leader.Pid; {
		var err error
		if pid, err = syscall.Wait4(-1, &status, 0, nil); err != nil && !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
	if status.ExitStatus() == 0 {
		linger()
	}
	for g.kill(); ; {
		if pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); errors.Is(err, syscall.ECHILD) {
			break
		} else if pid == 0 {
			process.KillBelow(os.Getpid())
		}
	}
	if status.Signaled() {
		return kernels.Crash("the kernel crashed: " + unix.SignalName(status.Signal()))
	}
	return exited(status.ExitStatus())
}

func (g *group) release() {
	_, _ = g.lifeline[0].Close(), g.lifeline[1].Close()
	if g.leader != nil {
		_ = g.leader.Release()
	}
}
