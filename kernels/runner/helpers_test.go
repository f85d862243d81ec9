package runner

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/internal/gotest"
	"github.com/covey-mesh/covey/kernels/jsonl"
)

const python = "/usr/bin/python3"

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newPool(t testing.TB) *Pool {
	p := &Pool{Command: self, Folder: t.TempDir()}
	t.Cleanup(p.Close)
	return p
}

func table(t testing.TB, lines string) *kernels.Table {
	t.Helper()
	rows := slices.Collect(strings.Lines(lines))
	in := jsonl.NewOutputs(len(rows))
	for _, row := range rows {
		check(t, in.Add([]byte(row)))
	}
	return in.Table()
}

// tasks returns inputs for testdata/tasks.c.
func tasks(t testing.TB, n int, do map[int]string) *kernels.Table {
	var lines strings.Builder
	for row := range n {
		fmt.Fprintf(&lines, `{"n":%d,"do":%q}`+"\n", row, do[row])
	}
	return table(t, lines.String())
}

func commandBlock(in *kernels.Table, arguments ...string) Block {
	return Block{Program: &kernels.Program{Command: arguments, Limits: kernels.DefaultLimits}, Inputs: in}
}

func shell(t *testing.T, in *kernels.Table, script string, arguments ...string) Block {
	if runtime.GOOS == "windows" {
		t.Skip("needs a shell")
	}
	return commandBlock(in, append([]string{"sh", "-c", script, "sh"}, arguments...)...)
}

// script returns a Python command that runs body for each task, which is p.
func script(t testing.TB, in *kernels.Table, body string) Block {
	gotest.Need(t, python, "python3")
	body = strings.ReplaceAll("\n"+body, "\n", "\n  ")
	return commandBlock(in, python, "-S", "-c", "import json, os, sys, time\ndef say(**o): print(json.dumps(o))\nfor p in map(json.loads, sys.stdin):"+body)
}

func write(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func compile(t testing.TB, source string, flags ...string) string {
	gotest.Need(t, "clang", "clang")
	path := filepath.Join(t.TempDir(), rand.Text()) // runners tell modules apart by name
	gotest.Run(t, ".", nil, "clang", append(flags, "-O1", "-o", path, source)...)
	return path
}

func moduleBlock(t testing.TB, source string, in *kernels.Table) Block {
	return Block{Program: &kernels.Program{Limits: kernels.DefaultLimits}, Module: compile(t, source, "--target=wasm32-wasi"), Inputs: in}
}

func run(t testing.TB, p *Pool, b Block) Result {
	t.Helper()
	r, err := p.RunBlock(t.Context(), b)
	check(t, err)
	if r.Outputs.Rows != b.Inputs.Rows {
		t.Fatalf("%d tasks gave %d rows", b.Inputs.Rows, r.Outputs.Rows)
	}
	return r
}

// answers returns each task's error, or its outputs as JSON.
func answers(r Result) []string {
	lines := strings.Split(string(jsonl.Lines(r.Outputs, true)), "\n")[:r.Outputs.Rows]
	for row := range lines {
		if message := r.Outputs.Error(row); message != "" {
			lines[row] = message
		}
	}
	return lines
}

// expect checks that each task's answer holds some text.
func expect(t *testing.T, r Result, wanted ...string) {
	t.Helper()
	for row, got := range answers(r) {
		if !strings.Contains(got, wanted[row]) {
			t.Errorf("task %d gave %.300s, wanted %s", row, got, wanted[row])
		}
	}
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting until " + what)
		}
	}
}
