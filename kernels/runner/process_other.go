//go:build unix && !linux

package runner

import "golang.org/x/sys/unix"

// yieldToOwner gives this process the lowest priority.
func yieldToOwner() { _ = unix.Setpriority(unix.PRIO_PROCESS, 0, 19) }
