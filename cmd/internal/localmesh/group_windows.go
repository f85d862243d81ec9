package localmesh

import (
	"errors"
	"os"
	"syscall"
)

func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// killGroup counts on runners ending with their node.
func killGroup(leader *os.Process) { _ = leader.Kill() }

func freezeGroup(*os.Process, bool) error { return errors.ErrUnsupported }
