// Package command starts a scientist's command in a folder of its own, and sees
// that nothing of it is left behind. Only a runner may call Run, which takes
// every child of its process for part of the command.
package command

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/internal/process"
)

// defaults keep a command to one core, and the order of Python's sets the same.
var defaults = []string{
	"OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", "MKL_NUM_THREADS=1", "VECLIB_MAXIMUM_THREADS=1", "PYTHONHASHSEED=0",
}

// ErrDiskFull is a fault of the device.
var ErrDiskFull = errors.New("its disk is too full for the command's files")

// Lacks says why a command cannot start here, if its name shows that.
func Lacks(command []string) string {
	if !strings.ContainsAny(command[0], `/\{`) {
		if _, err := exec.LookPath(command[0]); err != nil {
			return fmt.Sprintf("it has no %.60q on its PATH", command[0])
		}
	}
	return ""
}

// Run starts a command in the working folder, and returns once all its processes
// have ended. It kills them if a write to s.Stdout fails. Its files are those
// of the last Reset. The command's own failure is a kernels.Crash, and any other
// error is a fault of the device.
func (w *Workspace) Run(command, environment []string, limits kernels.Limits, s kernels.Start) error {
	if why := Lacks(command); why != "" {
		return errors.New(why)
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = w.working()
	temporary := w.temporary()
	// The last entry for a name stands.
	cmd.Env = slices.Concat(defaults, environment,
		[]string{"PWD=" + cmd.Dir, marker + w.Path, "TMPDIR=" + temporary, "TMP=" + temporary, "TEMP=" + temporary})
	if limits.Checkpoint > 0 {
		file, stop, err := w.keepCheckpoints(command, limits, s)
		if err != nil {
			return err
		}
		defer stop()
		cmd.Env = append(cmd.Env, "COVEY_CHECKPOINT="+file)
	}
	stdin, errIn := cmd.StdinPipe()
	stdout, errOut := cmd.StdoutPipe()
	stderr, errErr := cmd.StderrPipe()
	if err := cmp.Or(errIn, errOut, errErr); err != nil {
		return err
	}
	shortages := process.Shortages()
	g, err := start(cmd)
	if reason := (*fs.PathError)(nil); errors.As(err, &reason) {
		err = reason.Err
	}
	if err != nil {
		return fmt.Errorf("cannot start %.60q: %w", command[0], err)
	}
	var copying sync.WaitGroup
	copying.Go(func() {
		_, _ = io.Copy(stdin, s.Stdin) // a command need not read its input
		_ = stdin.Close()
	})
	drain := func(to io.Writer, from io.ReadCloser) {
		if _, err := io.Copy(to, from); err != nil {
			g.kill()
		}
		_ = from.Close()
	}
	closed := make(chan struct{})
	copying.Go(func() { drain(s.Stdout, stdout); close(closed) })
	copying.Go(func() { drain(s.Stderr, stderr) })
	err = g.wait(func() { linger(closed) })
	copying.Wait()
	g.release()
	switch {
	case err != nil && process.Shortages() != shortages:
		return errors.New("it ran short of memory")
	case process.Room(w.Path) < 0 && w.Size() > w.Shipped():
		return ErrDiskFull // a write may have failed
	}
	return err
}

// linger gives a filter that outlives its script, as in "exec > >(tee log)", a second
// to close standard output. It counts short waits, which stretch when cores are scarce.
func linger(closed <-chan struct{}) {
	for range 100 {
		select {
		case <-closed:
			return
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func exited(status int) error {
	if status == 0 {
		return nil
	}
	return kernels.Crash(fmt.Sprintf("the kernel exited with status %d", status))
}
