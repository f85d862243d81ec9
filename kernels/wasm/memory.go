package wasm

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/wasm/internal/wasi"
)

const (
	pageSize = 64 << 10
	// maxMemory is a page short of 4 GiB, since wazero keeps sizes in 32 bits.
	maxMemory = 1<<32 - pageSize
	// keepMemory is the largest memory that is zeroed for the next instance,
	// which is several times faster than faulting its pages in again.
	keepMemory = 16 << 20
)

// mapping is address space outside the Go heap. Pages cost nothing until they
// are used, and growing copies nothing.
type mapping struct{ space []byte }

func (m *mapping) release() {
	if m != nil {
		unmap(m.space)
	}
}

// memory is one instance's, as wazero takes it.
type memory struct {
	*mapping
	system *wasi.System
	limit  uint64
}

func outOfMemory(limit uint64) error {
	return kernels.Crash("the task used more than " + humanize.IBytes(limit) + " of memory: raise limits.memory")
}

func deviceMemory(size uint64, err error) error {
	return fmt.Errorf("this device cannot give the kernel %s of memory: %w", humanize.IBytes(size), err)
}

func (m *Module) newMemory(system *wasi.System, limit uint64) (*memory, error) {
	if m.initial > limit {
		return nil, outOfMemory(limit)
	}
	size := int(min(max(limit, pageSize), math.MaxInt))
	spare := m.spare.Swap(nil)
	if spare == nil || len(spare.space) != size {
		spare.release()
		space, err := reserve(size)
		if err != nil {
			return nil, deviceMemory(limit, err)
		}
		spare = &mapping{space}
	}
	if err := commit(spare.space[:m.initial]); err != nil {
		spare.release()
		return nil, deviceMemory(m.initial, err)
	}
	return &memory{spare, system, limit}, nil
}

func (m *Module) recycle(used *memory) {
	if len(used.system.Memory) > keepMemory {
		used.release()
		return
	}
	clear(used.system.Memory)
	m.spare.Swap(used.mapping).release()
}

func (m *memory) Allocate(_, _ uint64) experimental.LinearMemory { return m }

// Reallocate ends a guest that asks for too much. If it only refused, C would
// go on with a null pointer, which in WebAssembly is an address like any other.
func (m *memory) Reallocate(size uint64) []byte {
	if size > m.limit {
		panic(outOfMemory(m.limit))
	}
	if err := commit(m.space[len(m.system.Memory):size]); err != nil {
		panic(deviceMemory(size, err))
	}
	m.system.Memory = m.space[:size:size]
	return m.system.Memory
}

// Free leaves it to recycle, because wazero does not call it if a start fails.
func (*memory) Free() {}
