package runner

import (
	"os"

	"golang.org/x/sys/windows"
)

// yieldToOwner lets this process run only when nothing else wants the core.
func yieldToOwner() {
	_ = windows.SetPriorityClass(windows.CurrentProcess(), windows.IDLE_PRIORITY_CLASS)
}

func stdin() *os.File { return os.Stdin }
