package e2e

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
)

// compile builds a package for another system, beside the binary.
func compile(name, pkg, goos, goarch string) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		path := filepath.Join(filepath.Dir(binary), name)
		cmd := exec.Command("go", "build", "-o", path, pkg)
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch)
		_, err := localmesh.Output(context.Background(), cmd)
		return path, err
	})
}

var buildGuest = compile("guest.wasm", "./testdata/guest", "wasip1", "wasm")

// guest returns a project file for testdata/guest.
func (s scene) guest(rest string) string {
	s.Helper()
	path, err := buildGuest()
	check(s, err)
	return "kernel = '" + path + "'\n" + rest
}

// folder writes a project's files, and returns their folder.
func (s scene) folder(files map[string]string) string {
	s.Helper()
	dir := s.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		check(s, os.MkdirAll(filepath.Dir(path), 0o700))
		check(s, os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

func (s scene) id(n *device) string {
	s.Helper()
	info, err := n.Info(s.ctx)
	check(s, err)
	return info.ID
}

type result struct {
	Task          int
	Input, Output map[string]any
	Error         string
}

// rows waits for a project's results.
func (s scene) rows(n *device, id string, flags ...string) (rows []result) {
	s.Helper()
	s.await(n, id, arrived)
	for line := range strings.Lines(s.run(n, append([]string{"results", id, "--wait", "--format", "jsonl"}, flags...)...)) {
		var r result
		check(s, json.Unmarshal([]byte(line), &r))
		rows = append(rows, r)
	}
	return rows
}
