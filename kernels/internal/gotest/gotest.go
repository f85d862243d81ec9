// Package gotest has what the tests of several kernel packages share.
package gotest

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Root returns the module's folder. Tests that call it are skipped by -short,
// which keeps them from starting each other.
func Root(t *testing.T) string {
	t.Helper()
	if testing.Short() {
		t.Skip("runs the go command")
	}
	return filepath.Dir(strings.TrimSpace(Go(t, ".", nil, "env", "GOMOD")))
}

// Watch looks at the files under some folders. The test cache knows only of files
// that the test itself opens, so it would otherwise repeat a stale pass.
func Watch(t *testing.T, folders ...string) {
	t.Helper()
	for _, folder := range folders {
		err := filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
			if err == nil {
				_, err = os.Stat(path)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

// Go runs the go command in dir with more environment, and returns all it printed.
func Go(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	return Run(t, dir, append(env, "CGO_ENABLED=0"), "go", args...)
}

// Run is Go for any program.
func Run(t testing.TB, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", env, cmd, err, out)
	}
	return string(out)
}

// Need skips a test that lacks a program from a Debian package, or in CI fails it.
func Need(t testing.TB, program, pkg string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatalf("CI needs %s, from the package %s", program, pkg)
		}
		t.Skipf("needs %s, from the package %s", program, pkg)
	}
}

// Emulated runs go test -short for an architecture under qemu.
func Emulated(t *testing.T, dir, arch string, args ...string) string {
	t.Helper()
	if arch == runtime.GOARCH {
		t.Skipf("%s is native here", arch)
	}
	qemu := "qemu-" + map[string]string{"arm64": "aarch64", "arm": "arm"}[arch] + "-static"
	Need(t, qemu, "qemu-user-static")
	return Go(t, dir, []string{"GOOS=linux", "GOARCH=" + arch}, append([]string{"test", "-short", "-vet=off", "-exec", qemu}, args...)...)
}
