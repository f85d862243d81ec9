package runner

import (
	"os"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

// yieldToOwner lets this process run only when nothing else wants the core.
// Priority belongs to a thread, and new threads inherit it.
func yieldToOwner() {
	// If memory runs out, the system takes this process and its commands first.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		// Niceness still holds where a sandbox forbids the idle class.
		_ = unix.Setpriority(unix.PRIO_PROCESS, id, 19)
		_ = unix.SchedSetAttr(id, &unix.SchedAttr{Policy: unix.SCHED_IDLE, Nice: 19}, 0)
	}
}

// dieWith has this process killed if its parent ends before release is called.
// While a module loops, no goroutine could notice.
func dieWith(parent int) (release func()) {
	runtime.LockOSThread()
	_ = unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0)
	if os.Getppid() != parent {
		os.Exit(0)
	}
	return func() {
		_ = unix.Prctl(unix.PR_SET_PDEATHSIG, 0, 0, 0, 0)
		runtime.UnlockOSThread()
	}
}
