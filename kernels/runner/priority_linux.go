package runner

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// yieldToOwner lets this process run only when nothing else wants the core.
// Priority belongs to a thread, and new threads inherit it.
func yieldToOwner() {
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		// Niceness still holds where a sandbox forbids the idle class.
		_ = unix.Setpriority(unix.PRIO_PROCESS, id, 19)
		_ = unix.SchedSetAttr(id, &unix.SchedAttr{Policy: unix.SCHED_IDLE, Nice: 19}, 0)
	}
}
