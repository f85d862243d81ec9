package wasm

import "golang.org/x/sys/unix"

// reserve makes all of the space usable at once, so that it can have huge
// pages, which a guest fills several times faster.
func reserve(size int) ([]byte, error) {
	space, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err == nil && size > keepMemory {
		_ = unix.Madvise(space[keepMemory:], unix.MADV_HUGEPAGE) // without them it is only slower
	}
	return space, err
}

func commit([]byte) error { return nil }

func unmap(space []byte) { _ = unix.Munmap(space) }
