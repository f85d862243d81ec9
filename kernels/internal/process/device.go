package process

import (
	"math"
	"sync"

	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/mem"
)

// diskReserve is twice what a node keeps free for its store.
const diskReserve = 256 << 20

// Memory returns the bytes of memory that processes on this device can have between them.
var Memory = sync.OnceValue(func() int64 {
	m, err := mem.VirtualMemory()
	if err != nil {
		return math.MaxInt64
	}
	return allowance(int64(m.Total))
})

// InMemory reports whether a folder is on Linux's file system in memory.
func InMemory(folder string) bool {
	d, err := disk.Usage(folder)
	return err == nil && d.Fstype == "tmpfs"
}

// Room returns how many more bytes processes should write to a folder's disk. It may be negative.
func Room(folder string) int64 {
	d, err := disk.Usage(folder)
	if err != nil || d.Total == 0 {
		return math.MaxInt64
	}
	return int64(d.Free) - int64(min(diskReserve, d.Total/4))
}
