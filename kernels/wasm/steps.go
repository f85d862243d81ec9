package wasm

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/tetratelabs/wazero/api"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/checkpoint"
)

// The parts of a snapshot.
const (
	partMemory = iota
	partGlobals
	partSystem
	partOutput
	parts
)

// maxReplay is the most output that a snapshot holds. Past it, none are taken.
const maxReplay = 2 * kernels.MaxBlockOutput

// recorder keeps a copy of standard output.
type recorder struct {
	to       io.Writer
	kept     []byte
	overflow bool
}

func (r *recorder) Write(p []byte) (int, error) {
	if r.overflow = r.overflow || len(p) > maxReplay-len(r.kept); r.overflow {
		r.kept = nil
	} else {
		r.kept = append(r.kept, p...)
	}
	return r.to.Write(p)
}

// steps calls the guest's step function until it is done.
func (in *instance) steps() error {
	// A timer sets due, since a step may take less time than reading the clock.
	var due atomic.Bool
	var save func()
	if in.output != nil {
		writer, err := in.resume()
		if err != nil {
			return err
		}
		timer := time.AfterFunc(in.limits.Checkpoint, func() { due.Store(true) })
		defer timer.Stop()
		save = func() {
			if due.Store(false); !in.output.overflow {
				writer.Save(in.system.Memory, in.saveGlobals(), in.system.State(), in.output.kept)
				timer.Reset(in.limits.Checkpoint)
			}
		}
	}
	step, result := in.guest.ExportedFunction(stepExport), make([]uint64, 1)
	for {
		if err := step.CallWithStack(in.ctx, result); err != nil || uint32(result[0]) == 0 {
			return err
		}
		if due.Load() {
			save()
		}
	}
}

func (in *instance) saveGlobals() (saved []byte) {
	for _, name := range in.globals {
		saved = binary.LittleEndian.AppendUint64(saved, in.guest.ExportedGlobal(name).Get())
	}
	return saved
}

// subject names what a chain of snapshots is of. The number changes whenever
// the sandbox answers a guest differently, or the parts change.
func (m *Module) subject(seed [32]byte, files string) [32]byte {
	return sha256.Sum256(fmt.Appendf(nil, "covey wasm 1 %x %x %d %d %d\n%s", m.hash, seed, m.limits.Memory, m.limits.Time, m.limits.Output, files))
}

// resume moves a guest that has just asked for steps on to the last snapshot, if one fits it.
func (in *instance) resume() (*checkpoint.Writer, error) {
	files, err := in.system.Listing()
	if err != nil {
		return nil, err
	}
	subject := in.subject(in.start.Seed, files)
	const maxSmallParts = 1 << 20
	writer, state := checkpoint.Restore(in.start.Checkpoints, subject, int64(in.memory.limit)+maxReplay+maxSmallParts)
	var resumeSystem func() error
	if len(state) == parts && state[partGlobals].Len() == 8*len(in.globals) && state[partSystem].Len() < maxSmallParts &&
		state[partOutput].Len() >= len(in.output.kept) && state[partOutput].Len() <= maxReplay {
		resumeSystem = in.system.Resume(state[partSystem].Bytes())
	}
	if resumeSystem == nil || !in.growTo(state[partMemory].Len()) {
		return checkpoint.NewWriter(in.start.Checkpoints, subject), nil
	}
	in.resumed = true
	state[partMemory].CopyTo(in.system.Memory)
	globals := state[partGlobals].Bytes()
	for i, name := range in.globals {
		in.guest.ExportedGlobal(name).(api.MutableGlobal).Set(binary.LittleEndian.Uint64(globals[8*i:]))
	}
	if err := resumeSystem(); err == io.EOF {
		return nil, kernels.Crash("it had read more input than there is")
	} else if err != nil {
		return nil, err
	}
	_, err = in.output.Write(state[partOutput].Bytes()[len(in.output.kept):])
	return writer, err
}

// growTo gives the memory a size, unless the guest could not have, or the device cannot.
func (in *instance) growTo(size int) bool {
	have := len(in.system.Memory)
	if size == have {
		return true
	}
	if in.system.Memory == nil || size < have || size%pageSize != 0 || uint64(size) > in.memory.limit || commit(in.memory.space[have:size]) != nil {
		return false
	}
	_, grown := in.guest.Memory().Grow(uint32((size - have) / pageSize))
	return grown
}
