package wasm

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/internal/gotest"
)

func BenchmarkOpenFromTheCache(b *testing.B) {
	for _, probe := range probes {
		b.Run(probe, func(b *testing.B) {
			path := build(b, probe)
			open(b, path, testLimits)
			for b.Loop() {
				m, err := Open(path, filepath.Join(shared, "cache"), testLimits)
				check(b, err)
				m.Close()
			}
		})
	}
}

func BenchmarkRun(b *testing.B) {
	for _, c := range [][3]string{{"start Go", "probe"}, {"start C", "probe.c"}, {"start Rust", "probe.rs"}, {"stencil", "probe.c", "stencil 2000\n"}} {
		path, input := build(b, c[1]), c[2]
		b.Run(c[0]+"/sandbox", func(b *testing.B) {
			m := open(b, path, kernels.DefaultLimits)
			for b.Loop() {
				check(b, m.Run(starting(input, nil)))
			}
		})
		b.Run(c[0]+"/bare wazero", func(b *testing.B) {
			binary, err := os.ReadFile(path)
			check(b, err)
			bare := wazero.NewRuntime(b.Context())
			defer bare.Close(b.Context())
			wasi_snapshot_preview1.MustInstantiate(b.Context(), bare)
			code, err := bare.CompileModule(b.Context(), binary)
			check(b, err)
			for b.Loop() {
				guest, err := bare.InstantiateModule(b.Context(), code, wazero.NewModuleConfig().WithStdin(strings.NewReader(input)))
				check(b, err)
				guest.Close(b.Context())
			}
		})
	}
}

func BenchmarkFill256MiB(b *testing.B) {
	m := open(b, assemble(b, `(memory 1) (func (export "_start") (local $at i32) (loop
		(local.set $at (memory.grow (i32.const 1)))
		(memory.fill (i32.shl (local.get $at) (i32.const 16)) (i32.const 1) (i32.const 65536))
		(br_if 0 (i32.lt_u (local.get $at) (i32.const 4096)))))`), kernels.DefaultLimits)
	for b.Loop() {
		check(b, m.Run(starting("", nil)))
	}
}

func BenchmarkEmptyStep(b *testing.B) {
	m := open(b, assemble(b, fmt.Sprintf(`(import "covey" "steps" (func $steps)) (global $left (mut i32) (i32.const %d))
		(func (export "_start") (call $steps)) (func (export "covey_step") (result i32)
		(global.set $left (i32.sub (global.get $left) (i32.const 1))) (global.get $left))`, b.N)), testLimits)
	start := starting("", nil)
	start.Checkpoints = &gotest.Chains{}
	b.ResetTimer()
	check(b, m.Run(start))
}

// pauses times each checkpoint, from the end of the step before it.
type pauses struct {
	gotest.Chains
	stepEnd time.Time
	total   time.Duration
}

func (p *pauses) Save(frame []byte, base bool, progress time.Duration) {
	p.total += time.Since(p.stepEnd)
	p.Chains.Save(frame, base, progress)
}

// BenchmarkCheckpoints runs a task of about 10 s with 16 MB of random state.
func BenchmarkCheckpoints(b *testing.B) {
	limits := kernels.DefaultLimits
	limits.Checkpoint = time.Second / 2
	for _, stepper := range steppers {
		for pattern, stride := range map[string]int{"contiguous": 1, "scattered": 100} {
			b.Run(stepper+"/"+pattern, func(b *testing.B) {
				m, files := open(b, build(b, stepper), limits), map[string]string{"data": write(b, "")}
				run := func(steps int) (*pauses, time.Duration) {
					p, start, began := &pauses{}, starting(fmt.Sprintln(steps, 2_000_000, stride, 100), files), time.Now()
					start.Checkpoints = p
					start.Stderr = writerFunc(func(dot []byte) (int, error) { p.stepEnd = time.Now(); return len(dot), nil })
					check(b, m.Run(start))
					return p, time.Since(began)
				}
				_, trial := run(100)
				for b.Loop() {
					p, took := run(int(100 * 10 * time.Second / trial))
					b.ReportMetric(100*p.total.Seconds()/(took-p.total).Seconds(), "%slower")
					b.ReportMetric(float64(len(p.History)), "checkpoints")
					b.ReportMetric(float64(len(p.Chain[0])), "B/base")
					b.ReportMetric(float64(len(p.Chain[len(p.Chain)-1])), "B/delta")
				}
			})
		}
	}
}
