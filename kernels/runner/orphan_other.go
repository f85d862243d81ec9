//go:build !linux

package runner

import "runtime"

// dieWith gives Serve a thread of its own, on which to notice that the parent has
// ended while a module loops.
func dieWith(int) (release func()) {
	runtime.GOMAXPROCS(2)
	return func() {}
}
