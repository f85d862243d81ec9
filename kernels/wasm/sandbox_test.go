package wasm

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/covey-mesh/covey/kernels"
)

var probes = []string{"probe", "probe.c", "probe.rs"}

func ask(t *testing.T, m *Module, files map[string]string, question string) string {
	t.Helper()
	out, err := output(m, starting(question+"\n", files))
	check(t, err)
	return strings.TrimSpace(out)
}

func TestGuestsReadTheirOwnFilesAndNoOthers(t *testing.T) {
	for _, probe := range probes {
		t.Run(probe, func(t *testing.T) {
			m := open(t, build(t, probe), testLimits)
			own := write(t, "weights")
			secret := filepath.Join(filepath.Dir(own), "secret")
			check(t, os.WriteFile(secret, []byte("secret"), 0o600))
			files := map[string]string{"model/a.bin": own}
			for _, name := range []string{"model/a.bin", "./model/a.bin", "/model/a.bin", "model/../model/a.bin"} {
				if got := ask(t, m, files, "read "+name); got != "weights" {
					t.Errorf("%s holds %q", name, got)
				}
			}
			for _, name := range []string{secret, own, "../../../.." + secret, "model/secret", "model/a.bin/../secret", "secret"} {
				if got := ask(t, m, files, "read "+name); !strings.Contains(got, "No such file") {
					t.Errorf("%s gave %q", name, got)
				}
			}
			for _, question := range []string{"write model/a.bin", "update model/a.bin", "write new", "write " + secret} {
				if got := ask(t, m, files, question); !strings.Contains(got, "Read-only") {
					t.Errorf("%s gave %q", question, got)
				}
			}
			if data, _ := os.ReadFile(own); string(data) != "weights" {
				t.Errorf("the file now holds %q", data)
			}
			_, err := output(m, starting("hog all\n", nil))
			if want := kernels.Crash(overLimit); err != want {
				t.Errorf("a hog ended with %v", err)
			}
			check(t, os.Remove(own))
			_, err = output(m, starting("read model/a.bin\n", files))
			if _, crashed := errors.AsType[kernels.Crash](err); crashed || !errors.Is(err, os.ErrNotExist) {
				t.Errorf("a lost file is a fault of the device, not %v", err)
			}
		})
	}
}

func TestTheWorldIsFixed(t *testing.T) {
	t.Setenv("SECRET", "1")
	files := map[string]string{"b": write(t, "12345"), "a/z": write(t, ""), "a/y": write(t, "1")}
	many, listing := map[string]string{}, ". .."
	for i := range 1000 {
		name := fmt.Sprintf("file-%04d", i)
		many[name], listing = files["b"], listing+" "+name
	}
	for _, c := range []struct {
		probe, question, want string
		files                 map[string]string
	}{
		{"probe", "walk .", ". 0 4 2000, a 0 5 2000, a/y 1 6 2000, a/z 0 7 2000, b 5 8 2000", files},
		{"probe", "remove b", "error: remove b: Read-only file system", files},
		{"probe", "mkdir c", "error: mkdir c: Read-only file system", files},
		{"probe", "world", "[kernel] []", nil},
		{"probe", "sleep", "2000-01-02 00:00:00", nil},
		{"probe", "accept", "error: Not supported", nil},
		{"probe.c", "list a", ". .. y z", files},
		{"probe.c", "list .", listing, many},
		{"probe.c", "tail b", "345", files},
		{"probe.c", "sleep 3600", "946688400", nil},
		{"probe.rs", "list .", `"a""b"`, files},
	} {
		t.Run(c.probe+" "+c.question, func(t *testing.T) {
			if got := ask(t, open(t, build(t, c.probe), testLimits), c.files, c.question); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestGuestsReachNoSocket(t *testing.T) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	defer listener.Close()
	if got := ask(t, open(t, build(t, "probe"), testLimits), nil, "dial "+listener.Addr().String()); !strings.HasPrefix(got, "error:") {
		t.Errorf("dialling gave %q", got)
	}
	check(t, listener.SetDeadline(time.Now().Add(10*time.Millisecond)))
	if _, err := listener.Accept(); err == nil {
		t.Error("the guest connected")
	}
}

func TestRunsDependOnlyOnInputAndSeed(t *testing.T) {
	m := open(t, build(t, "probe"), testLimits)
	const input = "random\nsleep\nrandom\n"
	first, err := output(m, starting(input, nil))
	check(t, err)
	trickle, reseeded := starting(input, nil), starting(input, nil)
	trickle.Stdin = iotest.OneByteReader(trickle.Stdin)
	reseeded.Seed[0]++
	if again, _ := output(m, trickle); again != first {
		t.Errorf("%q, and then %q", first, again)
	}
	if other, _ := output(m, reseeded); other[:20] == first[:20] || first[:20] == strings.Split(first, "\n")[2][:20] {
		t.Errorf("randomness repeats: %q and %q", first, other)
	}
}

func TestAnInstanceSeesNothingOfTheLast(t *testing.T) {
	m := open(t, assemble(t, `(memory 1) (func (export "_start") (drop (memory.grow (i32.const 1)))
		(if (i32.or (i32.load (i32.const 8)) (i32.load (i32.const 70000))) (then unreachable))
		(memory.fill (i32.const 0) (i32.const 1) (i32.const 131072)))`), testLimits)
	for range 3 {
		check(t, m.Run(starting("", nil)))
	}
}

func TestAnErrorFromStdoutEndsTheGuest(t *testing.T) {
	full, writes := fmt.Errorf("too much: %w", os.ErrClosed), 0
	start := starting("sleep 1\nsleep 1\n", nil)
	start.Stdout = writerFunc(func([]byte) (int, error) { writes++; return 0, full })
	if err := open(t, build(t, "probe.c"), testLimits).Run(start); err != full || writes != 1 {
		t.Errorf("%v after %d writes", err, writes)
	}
}

func TestACrashKeepsFinishedLinesAndLeavesATrace(t *testing.T) {
	for probe, want := range map[string][3]string{
		"probe":   {"2000-01-02 00:00:00\n", "the kernel exited with status 2", "panic: no such verb"},
		"probe.c": {"946684801\n", "the kernel crashed: unreachable", "abort"},
	} {
		var log strings.Builder
		start := starting("sleep 1\nabort now\n", nil)
		start.Stderr = &log
		out, err := output(open(t, build(t, probe), testLimits), start)
		if out != want[0] || err != kernels.Crash(want[1]) || !strings.Contains(log.String(), want[2]) {
			t.Errorf("%s gave %q, %v and %q", probe, out, err, &log)
		}
	}
}

const (
	stackOrBounds = "the kernel crashed: stack overflow or out of bounds memory access"
	overLimit     = "the task used more than 64 MiB of memory: raise limits.memory"
)

// failures are the insides of modules, and how each must end on every device.
var failures = map[string]kernels.Crash{
	`(func (export "_start") (drop (i32.div_u (i32.const 1) (i32.const 0))))`:                        "the kernel crashed: integer divide by zero",
	`(func (export "_start") (drop (i64.div_s (i64.const 0x8000000000000000) (i64.const -1))))`:      "the kernel crashed: integer overflow",
	`(func (export "_start") (drop (i32.trunc_f64_s (f64.const nan))))`:                              "the kernel crashed: invalid conversion to integer",
	`(func (export "_start") (drop (i64.trunc_f64_u (f64.const 1e30))))`:                             "the kernel crashed: integer overflow",
	`(table 1 funcref) (func (export "_start") (call_indirect (i32.const 0)))`:                       "the kernel crashed: invalid table access",
	`(memory 1) (func (export "_start") (drop (i32.load (i32.const 65533))))`:                        stackOrBounds,
	`(func $f unreachable) (start $f) (func (export "_start"))`:                                      "the kernel crashed: unreachable",
	`(memory 2000) (func (export "_start"))`:                                                         overLimit,
	`(memory 1) (func $f (drop (memory.grow (i32.const 1024)))) (start $f) (func (export "_start"))`: overLimit,
	`(table 1 funcref) (func (export "_start")
		(if (i32.eq (table.grow 0 (ref.null func) (i32.const 1000000)) (i32.const -1)) (then unreachable)))`: "the kernel crashed: unreachable",
	`(import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
		(func (export "_start") (call $exit (i32.const -1)))`: "the kernel exited with status -1",
	`(import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32))) (memory 1)
		(func (export "_start") (drop (call $random (i32.const -1) (i32.const 2))))`: "the kernel crashed: it gave the system an address outside its memory",
	`(import "covey" "steps" (func $steps)) (func (export "_start") (call $steps))
		(func (export "covey_step") (result i32) (call $steps) (i32.const 0))`: "the kernel crashed: it called covey.steps from outside its main function",
}

func TestFailuresAreCrashes(t *testing.T) {
	for text, want := range failures {
		if err := open(t, assemble(t, text), testLimits).Run(starting("", nil)); err != want {
			t.Errorf("%s\nended with %v, want %v", text, err, want)
		}
	}
}

func TestEndlessRecursionIsACrash(t *testing.T) {
	if !compiles() {
		t.Skip("the interpreter's small stack is a fault of the device")
	}
	for _, start := range []string{"", "(start $f)"} {
		m := open(t, assemble(t, `(func $f (export "_start") (call $f))`+start), testLimits)
		if err := m.Run(starting("", nil)); err != kernels.Crash(stackOrBounds) {
			t.Error(err)
		}
	}
}
