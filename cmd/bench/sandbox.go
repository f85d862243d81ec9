package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

const sweeps, sandboxPairs = 60_000, 6

func sandboxRows() []row {
	measures := []measure{
		{label: "C stencil, time beyond bare wazero", format: percent, target: 10},
		{label: "  its standard error", format: percent},
		{label: "  the task in bare wazero", format: "%.2f s"},
	}
	return []row{{"sandbox", measures, (*bench).stencils}}
}

// stencils takes the right answers from bare wazero.
func (b *bench) stencils() ([]float64, error) {
	kernel, err := b.module("stencil", "c")
	if err != nil {
		return nil, err
	}
	binary, err := os.ReadFile(filepath.Join(b.scratch, "stencil", "kernel.wasm"))
	if err != nil {
		return nil, err
	}
	runtime := wazero.NewRuntime(b.ctx)
	defer runtime.Close(b.ctx)
	wasi_snapshot_preview1.MustInstantiate(b.ctx, runtime)
	code, err := runtime.CompileModule(b.ctx, binary)
	if err != nil {
		return nil, err
	}
	var last struct{ Answer float64 }
	bare := func(size int) (seconds float64, err error) {
		// The collector cannot stop a guest, and more than doubles its time by trying.
		defer debug.SetGCPercent(debug.SetGCPercent(-1))
		var out bytes.Buffer
		config := wazero.NewModuleConfig().WithStdin(strings.NewReader(fmt.Sprintf("{\"size\":%d}\n", size))).WithStdout(&out)
		began := time.Now()
		guest, err := runtime.InstantiateModule(b.ctx, code, config)
		if err != nil {
			return 0, err
		}
		defer guest.Close(b.ctx)
		return time.Since(began).Seconds(), json.Unmarshal(out.Bytes(), &last)
	}
	if _, err := bare(0); err != nil {
		return nil, err
	}
	return b.withMesh(1, func(t *trial) ([]float64, error) {
		s, err := t.startSeries(kernel, last.Answer)
		if err != nil {
			return nil, err
		}
		outside, inside, err := interleave(sandboxPairs,
			func() (float64, error) { return bare(sweeps) },
			func() (float64, error) { return s.add(sweeps, last.Answer) })
		slower, doubt := excess(outside, inside)
		return []float64{slower, doubt, mean(outside)}, err
	})
}
