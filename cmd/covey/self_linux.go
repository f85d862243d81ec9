package main

import (
	"fmt"
	"os"
)

// emulator returns the program that the system is really running, if that is
// one such as qemu-user, without which this binary cannot be started again.
func emulator() []string {
	// An emulator answers for /proc/self/exe with its guest, but not for a thread's.
	actual, err := os.Readlink(fmt.Sprintf("/proc/self/task/%d/exe", os.Getpid()))
	if told, _ := os.Readlink("/proc/self/exe"); err != nil || actual == told {
		return nil
	}
	return []string{actual}
}
