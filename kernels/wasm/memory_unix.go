//go:build unix && !linux

package wasm

import "golang.org/x/sys/unix"

func reserve(size int) ([]byte, error) {
	return unix.Mmap(-1, 0, size, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
}

func commit(space []byte) error {
	if len(space) == 0 {
		return nil
	}
	return unix.Mprotect(space, unix.PROT_READ|unix.PROT_WRITE)
}

func unmap(space []byte) { _ = unix.Munmap(space) }
