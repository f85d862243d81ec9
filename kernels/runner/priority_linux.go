package runner

import "golang.org/x/sys/unix"

// yieldToOwner lets this thread run only when nothing else wants the core.
func yieldToOwner() {
	// Niceness still holds where a sandbox forbids the idle class.
	_ = unix.Setpriority(unix.PRIO_PROCESS, 0, 19)
	_ = unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_IDLE, Nice: 19}, 0)
}
