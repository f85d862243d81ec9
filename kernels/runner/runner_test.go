package runner

import (
	"context"
	"encoding/gob"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/kernels"
)

const (
	exits = -1
	hangs = -2
)

var fields = []kernels.Field{{Name: "n", Type: kernels.Int}}

// kernel returns its process's ID, unless its input tells it to misbehave.
var kernel = &kernels.Kernel{Name: "pid", Outputs: fields, Run: func(in, out *kernels.Table) {
	for in.Columns[0].Ints[0] == hangs {
		out.Columns[0].Ints[0]++
	}
	if in.Columns[0].Ints[0] == exits {
		os.Exit(3)
	}
	out.Columns[0].Ints[0] = int64(os.Getpid())
}}

var self = []string{os.Args[0], "runner"}

func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != "runner" {
		os.Exit(m.Run())
	}
	find := func(name string, _ uint32) *kernels.Kernel { return map[string]*kernels.Kernel{"pid": kernel}[name] }
	if Serve(find) != nil {
		os.Exit(1)
	}
}

func input(n int64) *kernels.Table {
	in := kernels.NewTable(fields, 1)
	in.Columns[0].Ints[0] = n
	return in
}

func pid(t *testing.T, p *Pool) int64 {
	t.Helper()
	out, err := p.Run(t.Context(), kernel, input(0))
	if err != nil {
		t.Fatal(err)
	}
	return out.Columns[0].Ints[0]
}

func TestRunnerIsReusedUntilItFails(t *testing.T) {
	p := &Pool{Command: self, Idle: true}
	defer p.Close()
	first := pid(t, p)
	if first == int64(os.Getpid()) || pid(t, p) != first {
		t.Error("two runs did not share one child")
	}
	if _, err := p.Run(t.Context(), &kernels.Kernel{Name: "other"}, input(0)); err == nil || !strings.Contains(err.Error(), "lacks") {
		t.Errorf("an unknown kernel gave %v", err)
	}
	if _, err := p.Run(t.Context(), kernel, input(exits)); err == nil || !strings.Contains(err.Error(), "exit status 3") {
		t.Errorf("a runner that ended gave %v", err)
	}
	if pid(t, p) == first {
		t.Error("a dead runner answered")
	}
}

func TestCancelKillsAnEndlessTask(t *testing.T) {
	p := &Pool{Command: self}
	defer p.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	if _, err := p.Run(ctx, kernel, input(hangs)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestRunnerEndsWithItsParentInMidTask(t *testing.T) {
	cmd := exec.Command(self[0], self[1:]...)
	to, _ := cmd.StdinPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	err := gob.NewEncoder(to).Encode(request{Kernel: "pid", Fields: fields, Rows: 1, Inputs: input(hangs).Encode(nil, 0, 1)})
	if err := errors.Join(err, to.Close(), cmd.Wait()); err != nil {
		t.Error(err)
	}
}
