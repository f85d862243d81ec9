package command

import (
	"os"
	"os/exec"
	"unsafe"

	"golang.org/x/sys/windows"
)

// group is the processes of one start, in a job that ends when this process does.
type group struct {
	leader *os.Process
	job    windows.Handle
}

func start(cmd *exec.Cmd) (*group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | windows.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION
	if _, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		_ = windows.CloseHandle(job)
		return nil, err
	}
	// This fails only for a command that has ended already.
	_ = cmd.Process.WithHandle(func(handle uintptr) { _ = windows.AssignProcessToJobObject(job, windows.Handle(handle)) })
	return &group{cmd.Process, job}, nil
}

func (g *group) kill() { _ = windows.TerminateJobObject(g.job, 1) }

// wait returns how the leader ended, and ends the others: after linger, if it ended well.
func (g *group) wait(linger func()) error {
	defer g.kill()
	state, err := g.leader.Wait()
	if err != nil {
		return err
	}
	if state.Success() {
		linger()
	}
	return exited(state.ExitCode())
}

func (g *group) release() { _ = windows.CloseHandle(g.job) }
