package runner

import "golang.org/x/sys/windows"

// yieldToOwner lets this process run only when nothing else wants the core.
func yieldToOwner() {
	_ = windows.SetPriorityClass(windows.CurrentProcess(), windows.IDLE_PRIORITY_CLASS)
}
