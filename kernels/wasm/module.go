// Package wasm runs WebAssembly kernels in a sandbox, with the same result on
// every device. docs/sandbox.md says what a guest can do.
//
// Nothing here stops a guest that loops, and while it loops the process's
// garbage collector cannot stop it either: use a process that can be killed.
package wasm

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync/atomic"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
	"golang.org/x/sys/cpu"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/wasm/internal/rewrite"
)

// Module is a compiled kernel.
type Module struct {
	runtime wazero.Runtime
	cache   wazero.CompilationCache
	code    wazero.CompiledModule
	limits  kernels.Limits
	// hash is of the file as it was built.
	hash [32]byte
	// initial is the memory's size at the start, in bytes.
	initial uint64
	globals []string
	// resumable is set if the module runs in steps, and all of its state can be saved.
	resumable bool
	// mayDeclare is set if the file mentions describeVariable.
	mayDeclare bool
	// spare is the last instance's memory, zeroed.
	spare atomic.Pointer[mapping]
}

// compiles reports whether wazero makes machine code for this processor. Left
// to itself, it would interpret on Android.
func compiles() bool {
	return runtime.GOARCH == "arm64" || runtime.GOARCH == "amd64" && cpu.X86.HasSSE41
}

// Open compiles a module, or loads it from the folder cacheDir, which processes
// may share. With an empty cacheDir it always compiles.
func Open(path, cacheDir string, limits kernels.Limits) (*Module, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	binary, err := io.ReadAll(io.LimitReader(file, kernels.MaxModule+1))
	if err != nil {
		return nil, err
	}
	m := &Module{limits: limits, hash: sha256.Sum256(binary), mayDeclare: bytes.Contains(binary, []byte(describeVariable))}
	if err := m.load(binary, cacheDir); err != nil {
		m.Close()
		return nil, fmt.Errorf("the kernel is not a WASI module that Covey can run: %w", err)
	}
	return m, nil
}

func (m *Module) load(binary []byte, cacheDir string) error {
	if len(binary) > kernels.MaxModule {
		return fmt.Errorf("it is larger than %d MiB: ship its data as files", kernels.MaxModule>>20)
	}
	prepared, err := rewrite.Prepare(binary)
	if err != nil {
		return err
	}
	if err := checkImports(prepared.Imports); err != nil {
		return err
	}
	m.initial, m.globals = prepared.Pages*pageSize, prepared.Globals
	compile := func(dir string) error { return m.compile(prepared.Binary, dir) }
	// A cache that fails, as on a full disk, only costs time.
	if cacheDir == "" || !compiles() || withCache(cacheDir, m.hash, compile) != nil {
		if err := compile(""); err != nil {
			return err
		}
	}
	steps, err := m.link()
	m.resumable = steps && !prepared.Opaque
	return err
}

func (m *Module) compile(binary []byte, cacheDir string) (err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("the compiler failed: %v", failure)
		}
	}()
	m.Close()
	config := wazero.NewRuntimeConfigInterpreter()
	if compiles() {
		config = wazero.NewRuntimeConfigCompiler()
	}
	if cacheDir != "" {
		if m.cache, err = wazero.NewCompilationCacheWithDir(cacheDir); err != nil {
			return err
		}
		config = config.WithCompilationCache(m.cache)
	}
	m.runtime = wazero.NewRuntimeWithConfig(context.Background(), config.WithDebugInfoEnabled(false))
	m.code, err = m.runtime.CompileModule(experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0)), binary)
	return err
}

// Close frees the module's code and memory. No Run may be under way.
func (m *Module) Close() {
	if m.runtime != nil {
		m.runtime.Close(context.Background())
	}
	if m.cache != nil {
		m.cache.Close(context.Background())
	}
	m.runtime, m.cache = nil, nil
	m.spare.Swap(nil).release()
}
