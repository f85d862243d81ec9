package wasm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/wasm/internal/wasi"
)

// ErrResumed is in the error of a run that failed after resuming. The checkpoint
// may be to blame, so only a run that loads none can tell the task's outcome.
var ErrResumed = errors.New("the kernel failed after resuming from a checkpoint")

// instance is one run of a module.
type instance struct {
	*Module
	start  kernels.Start
	ctx    context.Context
	system *wasi.System
	memory *memory
	guest  api.Module
	// output is nil unless checkpoints are made.
	output  *recorder
	resumed bool
}

// Run runs a fresh instance to its end. The guest's own failure is a
// kernels.Crash, with any stack trace written to Stderr. An error from Stdout
// ends the guest, and is returned. Any other error but ErrResumed is a fault of
// the device.
func (m *Module) Run(start kernels.Start) error {
	return m.run(start, uint64(max(m.limits.Memory, 0)))
}

func (m *Module) run(start kernels.Start, memoryLimit uint64, env ...string) (err error) {
	in := &instance{Module: m}
	if start.Checkpoints != nil && m.resumable && m.limits.Checkpoint > 0 {
		in.output = &recorder{to: start.Stdout}
		start.Stdout = in.output
	}
	in.start, in.system = start, wasi.New(start, env...)
	defer in.system.Close()
	if in.memory, err = m.newMemory(in.system, min(memoryLimit, maxMemory)); err != nil {
		return err
	}
	defer m.recycle(in.memory)
	in.ctx = context.WithValue(context.Background(), systemKey{}, in.system)
	err = explain(in.execute(), start.Stderr)
	if crash, ok := errors.AsType[kernels.Crash](err); ok && in.resumed {
		return fmt.Errorf("%w: %s", ErrResumed, crash)
	}
	return err
}

func (in *instance) execute() (err error) {
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions()
	if in.guest, err = in.runtime.InstantiateModule(experimental.WithMemoryAllocator(in.ctx, in.memory), in.code, config); err != nil {
		return err
	}
	defer in.guest.Close(in.ctx)
	if _, err = in.guest.ExportedFunction(startExport).Call(in.ctx); errors.Is(err, errSteps) {
		return in.steps()
	}
	return err
}

// explain turns what ended a guest into what Run returns.
func explain(err error, stderr io.Writer) error {
	if err == nil {
		return nil
	}
	// wazero adds the trace to a panic's error, and wraps any from a start section.
	const heading = "\nwasm stack trace:"
	_, trace, _ := strings.Cut(err.Error(), heading)
	for inner := errors.Unwrap(err); inner != nil && (isTrap(inner) || strings.Contains(err.Error(), heading)); inner = errors.Unwrap(err) {
		err = inner
	}
	if status, exited := err.(wasi.Exit); exited && status == 0 {
		return nil
	} else if exited {
		return kernels.Crash(fmt.Sprint("the kernel exited with status ", int32(status)))
	}
	crash, crashed := err.(kernels.Crash)
	switch text := err.Error(); {
	case crashed:
	case err == errSteps:
		crash = "the kernel crashed: it called covey.steps from outside its main function"
	case !isTrap(err):
		return err
	case text == "stack overflow" && !compiles():
		return errors.New("the kernel nests calls deeper than the 2000 that this device's interpreter allows")
	case text == "stack overflow" || text == "out of bounds memory access":
		// C and Rust have a second stack in memory, and which of the two runs out first depends on the processor.
		crash = "the kernel crashed: stack overflow or out of bounds memory access"
	default:
		crash = kernels.Crash("the kernel crashed: " + text)
	}
	fmt.Fprintf(stderr, "%v%s\n", err, trace)
	return crash
}

// isTrap goes by the type's name, since wazero does not export it.
func isTrap(err error) bool { return fmt.Sprintf("%T", err) == "*wasmruntime.Error" }
