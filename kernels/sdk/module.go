//go:build wasip1

package sdk

import (
	"io"
	"iter"
	"syscall"
)

// descriptor skips the locks and the poller of os.File, which cost more than a short task.
type descriptor int

func stdin() io.Reader  { return descriptor(syscall.Stdin) }
func stdout() io.Writer { return descriptor(syscall.Stdout) }

func (d descriptor) Read(b []byte) (int, error) {
	n, err := syscall.Read(int(d), b)
	if n == 0 && err == nil {
		err = io.EOF
	}
	return n, err
}

func (d descriptor) Write(b []byte) (done int, err error) {
	for n := 0; done < len(b) && err == nil; done += n {
		n, err = syscall.Write(int(d), b[done:])
	}
	return done, err
}

// The tasks run in a coroutine. While it is paused its stack is in the module's
// memory, so a snapshot of that holds all of a task's state.
var (
	pause  func(handOver func()) bool
	resume func() (handOver func(), more bool)
)

// drive hands over to the host at the first step. Only step names the import,
// so the linker leaves it out of a module that takes none.
func drive(serve func()) {
	resume, _ = iter.Pull(func(yield func(func()) bool) {
		pause = yield
		serve()
	})
	if handOver, more := resume(); more {
		handOver()
	}
}

func step() { pause(func() { hostSteps() }) }

// hostSteps calls coveyStep until that returns 0, and never returns itself.
//
//go:wasmimport covey steps
func hostSteps()

//go:wasmexport covey_step
func coveyStep() int32 {
	if _, more := resume(); more {
		return 1
	}
	return 0
}
