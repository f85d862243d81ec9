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
	_, trace, traced := strings.Cut(err.Error(), "\nwasm stack trace:")
	cause := err
	if traced {
		// wazero wraps a panic once, and again if a start section was running.
		for strings.Contains(cause.Error(), "\nwasm stack trace:") && errors.Unwrap(cause) != nil {
			cause = errors.Unwrap(cause)
		}
	} else if inner := errors.Unwrap(err); isTrap(inner) {
		cause = inner
	}
	switch status, exited := cause.(wasi.Exit); {
	case exited && status == 0:
		return nil
	case exited:
		return kernels.Crash(fmt.Sprint("the kernel exited with status ", int32(status)))
	case cause == errSteps:
		cause = kernels.Crash("the kernel crashed: it called covey.steps from outside its main function")
	case isTrap(cause) && cause.Error() == "stack overflow" && !compiles():
		return errors.New("the kernel nests calls deeper than the 2000 that this device's interpreter allows")
	case isTrap(cause):
		cause = kernels.Crash("the kernel crashed: " + cause.Error())
	}
	if _, crashed := cause.(kernels.Crash); crashed && traced {
		fmt.Fprintf(stderr, "wasm stack trace:%s\n", trace)
	}
	return cause
}

// isTrap goes by the type's name, since wazero does not export it.
func isTrap(err error) bool { return fmt.Sprintf("%T", err) == "*wasmruntime.Error" }
