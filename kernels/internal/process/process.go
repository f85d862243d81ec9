// Package process measures and ends trees of processes.
package process

import (
	"os"
	"time"
)

// Usage is what a process and its descendants take.
type Usage struct {
	// CPU is the processor time so far.
	CPU time.Duration
	// Ready is set if a thread wants a core, or the root has been stopped. Time
	// that passes then without processor time is none of the tree's doing.
	Ready bool
	// Own and Below are the bytes of memory of the root, and of its descendants.
	// On Linux they leave out mapped files, which the system can take back.
	Own, Below int64
}

// KillBelow kills the descendants of a process. One that is starting may be missed.
func KillBelow(root int) {
	for _, pid := range descendants(root) {
		kill(pid)
	}
}

func kill(pid int) {
	if p, err := os.FindProcess(pid); err == nil {
		_ = p.Kill()
		_ = p.Release()
	}
}
