//go:build unix

package localmesh

import (
	"os"
	"syscall"
)

// killGroup can fail only for a group that has already ended.
func killGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }

func freezeGroup(leader *os.Process, frozen bool) error {
	if frozen {
		return syscall.Kill(-leader.Pid, syscall.SIGSTOP)
	}
	return syscall.Kill(-leader.Pid, syscall.SIGCONT)
}
