package wasm

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

func address(space []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(space))) }

func reserve(size int) ([]byte, error) {
	at, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_RESERVE, windows.PAGE_NOACCESS)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(unsafe.Add(nil, at)), size), nil
}

func commit(space []byte) error {
	if len(space) == 0 {
		return nil
	}
	_, err := windows.VirtualAlloc(address(space), uintptr(len(space)), windows.MEM_COMMIT, windows.PAGE_READWRITE)
	return err
}

func unmap(space []byte) { _ = windows.VirtualFree(address(space), 0, windows.MEM_RELEASE) }
