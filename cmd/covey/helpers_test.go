package main

import (
	"bufio"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// builtProgram is the real binary.
var builtProgram string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "covey-test")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	builtProgram = filepath.Join(dir, "covey.exe")
	if out, err := exec.Command("go", "build", "-ldflags=-s", "-o", builtProgram, ".").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %s", err, out))
	}
	m.Run()
}

const (
	smallProject = "name = 'small'\nkernel = 'sum'\nblock_size = 2\n[params]\na = [1, 2, 3]\nb = 10\n"
	smallResults = "task,a,b,sum,error\n0,1,10,11,\n1,2,10,12,\n2,3,10,13,\n"
	// onLoopback keeps a node's traffic on this device.
	onLoopback = " --listen /ip4/127.0.0.1/tcp/0 --api 127.0.0.1:0"
)

// desk is a working folder that holds small.toml. Its data folder is "data".
type desk struct {
	*testing.T
	dir string
}

func newDesk(t *testing.T) desk {
	d := desk{t, t.TempDir()}
	d.write("small.toml", smallProject)
	return d
}

func (d desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d desk) equal(got, want any) {
	d.Helper()
	if got != want {
		d.Errorf("got %#v, want %#v", got, want)
	}
}

func (d desk) contains(text string, wanted ...string) {
	d.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			d.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func (d desk) path(name string) string { return filepath.Join(d.dir, name) }

func (d desk) write(name, text string) { d.must(os.WriteFile(d.path(name), []byte(text), 0o600)) }

func (d desk) read(name string) string {
	d.Helper()
	text, err := os.ReadFile(d.path(name))
	d.must(err)
	return string(text)
}

// files lists the folder's own entries.
func (d desk) files() string {
	names, err := fs.Glob(os.DirFS(d.dir), "*")
	d.must(err)
	return strings.Join(names, " ")
}

// command splits a line at spaces. Nothing listens on the proxy's port.
func (d desk) command(line, stdin string) *exec.Cmd {
	cmd := exec.CommandContext(d.Context(), builtProgram, strings.Split(line, " ")...)
	cmd.Dir, cmd.Stdin = d.dir, strings.NewReader(stdin)
	cmd.Env = append(os.Environ(), "COVEY_DIR=data", "HTTP_PROXY=http://127.0.0.1:1", "NO_PROXY=")
	return cmd
}

// run requires an exit code.
func (d desk) run(line string, code int) (stdout, stderr string) {
	d.Helper()
	var out, errs strings.Builder
	cmd := d.command(line, "")
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		d.Errorf("covey %s: want exit code %d, got %v: %s", line, code, err, &errs)
	}
	return out.String(), errs.String()
}

func (d desk) data(line string) string {
	d.Helper()
	out, _ := d.run(line, 0)
	return out
}

// fails requires one message, which mentions some things, and no data.
func (d desk) fails(line string, code int, mentions ...string) {
	d.Helper()
	out, errs := d.run(line, code)
	if out != "" || !strings.HasPrefix(errs, "covey: ") || strings.Count(errs, "\n") != 1 {
		d.Errorf("covey %s: want one message and no data, got %q and %q", line, errs, out)
	}
	d.contains(errs, mentions...)
}

// background is a command whose standard error is being read.
type background struct {
	*exec.Cmd
	d     desk
	lines *bufio.Scanner
	log   string
}

func (d desk) start(line, stdin string) *background {
	d.Helper()
	b := &background{Cmd: d.command(line, stdin), d: d}
	stderr, err := b.StderrPipe()
	d.must(err)
	d.must(b.Start())
	d.Cleanup(func() { _ = b.Wait() }) // the test's context has killed it
	b.lines = bufio.NewScanner(stderr)
	return b
}

func (b *background) until(text string) *background {
	b.d.Helper()
	for !strings.Contains(b.log, text) {
		if !b.lines.Scan() {
			b.d.Fatalf("%v ended without %q:\n%s", b.Args, text, b.log)
		}
		b.log += b.lines.Text() + "\n"
	}
	return b
}

// end returns the exit code.
func (b *background) end() int {
	for b.lines.Scan() {
		b.log += b.lines.Text() + "\n"
	}
	_ = b.Wait()
	return b.ProcessState.ExitCode()
}

func (d desk) node(flags string) *background {
	d.Helper()
	return d.start("node"+onLoopback+" "+flags, "").until("INFO started")
}
