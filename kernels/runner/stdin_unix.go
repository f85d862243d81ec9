//go:build unix

package runner

import (
	"os"
	"syscall"
)

// stdin is read through Go's poller. A thread that blocks in a read sets the
// runtime's monitor polling, which takes 2% of a core from short jobs.
func stdin() *os.File {
	_ = syscall.SetNonblock(syscall.Stdin, true)
	return os.NewFile(uintptr(syscall.Stdin), "stdin")
}
