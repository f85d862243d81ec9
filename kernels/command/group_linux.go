package command

import (
	"os"

	"golang.org/x/sys/unix"
)

// adoptOrphans keeps a command's daemons among this process's descendants.
func adoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// killOnHangup has the system kill a process group once a pipe has no writer,
// however this process ends.
func killOnHangup(pipe *os.File, group int) {
	_, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETOWN, -group)
	_, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETSIG, int(unix.SIGKILL))
	_, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETFL, unix.O_ASYNC)
}
