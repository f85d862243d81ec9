package wasm

import (
	"crypto/sha256"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/internal/gotest"
)

// shared holds the guests and their cache for all tests.
var shared string

func TestMain(m *testing.M) {
	var err error
	if shared, err = os.MkdirTemp("", "covey-wasm"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(shared)
	m.Run()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// build compiles a guest in testdata, once.
func build(t testing.TB, source string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("runs a compiler")
	}
	out := filepath.Join(shared, source+".wasm")
	if _, err := os.Stat(out); err == nil {
		return out
	}
	source = "./testdata/" + source
	cmd := exec.Command("go", "build", "-o", out, source)
	cmd.Env = append(cmd.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	switch filepath.Ext(source) {
	case ".c":
		cmd = exec.Command("clang", "--target=wasm32-wasi", "-O2", "-msimd128", "-Wl,--stack-first,-z,stack-size=8388608", source, "-o", out)
		gotest.Need(t, "wasm-ld", "lld, with clang, wasi-libc and libclang-rt-dev-wasm32")
	case ".rs":
		cmd = rustc(t, "--edition", "2021", "-O", "-C", "strip=debuginfo", source, "-o", out)
	}
	if printed, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, printed)
	}
	return out
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// rustc finds a compiler that has the target, under either of its names.
func rustc(t testing.TB, args ...string) *exec.Cmd {
	for _, program := range []string{"/usr/bin/rustc", "rustc"} {
		for _, target := range []string{"wasm32-wasip1", "wasm32-wasi"} {
			if folder, _ := exec.Command(program, "--target", target, "--print", "target-libdir").Output(); exists(strings.TrimSpace(string(folder))) {
				return exec.Command(program, append(args, "--target", target)...)
			}
		}
	}
	gotest.Need(t, "rustc with a WASI target", "libstd-rust-dev-wasm32")
	return nil
}

func write(t testing.TB, data string) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(data), 0o600))
	return path
}

// assemble makes a module from the inside of its text form.
func assemble(t testing.TB, text string) string {
	t.Helper()
	gotest.Need(t, "wat2wasm", "wabt")
	source := write(t, "(module "+text+")")
	if printed, err := exec.Command("wat2wasm", "--enable-all", "--debug-names", source, "-o", source+".wasm").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	return source + ".wasm"
}

var testLimits = kernels.Limits{Time: time.Hour, Memory: 64 << 20, Output: 1 << 20, Checkpoint: time.Second}

func open(t testing.TB, path string, limits kernels.Limits) *Module {
	t.Helper()
	m, err := Open(path, filepath.Join(shared, "cache"), limits)
	check(t, err)
	t.Cleanup(m.Close)
	return m
}

func starting(input string, files map[string]string) kernels.Start {
	return kernels.Start{Stdin: strings.NewReader(input), Stdout: io.Discard, Stderr: io.Discard, Files: files, Seed: sha256.Sum256([]byte(input))}
}

func output(m *Module, start kernels.Start) (string, error) {
	var out strings.Builder
	start.Stdout = &out
	err := m.Run(start)
	return out.String(), err
}

type writerFunc func(p []byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
