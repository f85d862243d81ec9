// Package clock puts a program's wall clock wrong, and leaves its monotonic clock alone.
//
// Go does not ask libc for the time, and an overlay of package time would compile
// everything again. So this replaces the runtime's pointer to clock_gettime.
package clock

import (
	"os"
	"syscall"
	"unsafe"
)

// offset is the seconds to add. It is the file that CLOCK_OFFSET names, so a test can step the clock.
var offset *int64

func install()

func init() {
	file, err := os.Open(os.Getenv("CLOCK_OFFSET"))
	if err != nil {
		return
	}
	defer file.Close()
	shared, err := syscall.Mmap(int(file.Fd()), 0, 8, syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		panic(err)
	}
	offset = (*int64)(unsafe.Pointer(&shared[0]))
	install()
}
