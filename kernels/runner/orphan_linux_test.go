package runner

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/internal/process"
)

// TestAsNode is the process that the tests below kill.
func TestAsNode(t *testing.T) {
	folder := os.Getenv("NODE_FOLDER")
	if folder == "" {
		t.Skip("is started by other tests")
	}
	b := shell(t, tasks(t, 1, map[int]string{0: "loop"}), os.Getenv("NODE_SCRIPT"))
	if b.Module = os.Getenv("NODE_MODULE"); b.Module != "" {
		b.Program.Command = nil
	}
	_, err := (&Pool{Command: self, Folder: folder}).RunBlock(t.Context(), b)
	t.Fatalf("the block ended: %v", err)
}

// living returns the processes that have an entry in their environment, and whose names start a certain way.
func living(entry, name string) (found []procfs.ProcStat) {
	all, _ := procfs.AllProcs()
	for _, p := range all {
		environment, _ := p.Environ()
		if s, err := p.Stat(); err == nil && slices.Contains(environment, entry) && strings.HasPrefix(s.Comm, name) {
			found = append(found, s)
		}
	}
	return found
}

const daemons = `sleep 1000 & (setsid sleep 1000 &); sleep 1000`

func TestNothingOutlivesAKilledNode(t *testing.T) {
	for name, c := range map[string]struct {
		entry  string
		sleeps int
		group  bool
	}{
		"node":             {"NODE_SCRIPT=" + daemons, 3, false},
		"node and runner":  {"NODE_SCRIPT=sleep 1000 & sleep 1000", 2, true},
		"a looping module": {"NODE_MODULE=" + compile(t, "testdata/tasks.c", "--target=wasm32-wasi"), 0, false},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPool(t)
			entry, node := "NODE_FOLDER="+p.Folder, exec.Command(os.Args[0], "-test.run=^TestAsNode$")
			node.Env, node.SysProcAttr = append(os.Environ(), entry, c.entry), &syscall.SysProcAttr{Setpgid: true}
			check(t, node.Start())
			defer process.KillMarked(entry)
			await(t, "the task runs", func() bool {
				if c.sleeps > 0 {
					return len(living(entry, "sleep")) == c.sleeps
				}
				return slices.ContainsFunc(living(entry, ""), func(s procfs.ProcStat) bool { return s.PPID == node.Process.Pid && s.CPUTime() > 0.3 })
			})
			target := node.Process.Pid
			if c.group {
				target = -target
			}
			check(t, syscall.Kill(target, syscall.SIGKILL))
			_ = node.Wait()
			await(t, "all have ended", func() bool { return len(living(entry, "")) == 0 })

			run(t, p, shell(t, tasks(t, 1, nil), "echo {}"))
			p.Close()
			if left, _ := os.ReadDir(p.workspaces()); len(left) > 0 {
				t.Errorf("%v is left", left)
			}
		})
	}
}

func TestNothingOutlivesItsBlock(t *testing.T) {
	for _, ending := range []string{"cancelled", "runner killed", "answered"} {
		t.Run(ending, func(t *testing.T) {
			p, gate := newPool(t), filepath.Join(t.TempDir(), "gate")
			t.Setenv("MARK", p.Folder)
			entry := "MARK=" + p.Folder
			check(t, syscall.Mkfifo(gate, 0o600))
			b := shell(t, tasks(t, 1, nil), "("+daemons+`) & cat "$1"`, gate)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			ended := make(chan error)
			go func() { _, err := p.RunBlock(ctx, b); ended <- err }()
			await(t, "the task runs", func() bool { return len(living(entry, "sleep")) == 3 })
			switch ending {
			case "cancelled":
				cancel()
			case "answered":
				check(t, os.WriteFile(gate, []byte("{}"), 0))
			default:
				check(t, syscall.Kill(runnerOf(entry), syscall.SIGKILL))
			}
			if err := <-ended; (err == nil) != (ending == "answered") {
				t.Errorf("got %v", err)
			}
			await(t, "all have ended", func() bool { return len(living(entry, "sleep")) == 0 })
		})
	}
}

func runnerOf(entry string) int {
	all := living(entry, "")
	return all[slices.IndexFunc(all, func(s procfs.ProcStat) bool { return s.PPID == os.Getpid() })].PID
}

func TestOnlyATasksOwnTimeCounts(t *testing.T) {
	w := &watch{limits: kernels.DefaultLimits, patience: time.Second, wait: tick}
	var u process.Usage
	looks := func(ready bool, cpu time.Duration) (n int) {
		for w.moved, u.Ready = true, ready; n < 1000 && w.judge(u) == nil; n++ {
			u.CPU += cpu
		}
		return n
	}
	if busy, asleep, starved, tenth := looks(true, tick), looks(false, 0), looks(true, 0), looks(true, tick/10); busy != 41 || asleep != 41 || starved != 1000 || tenth != 401 {
		t.Errorf("the limit came after %d, %d, %d and %d looks", busy, asleep, starved, tenth)
	}
}

func TestForksShareTheirMemory(t *testing.T) {
	b := script(t, tasks(t, 1, nil), `
data = b"x" * (60 << 20)
for _ in range(4):
  if os.fork() == 0: time.sleep(0.3); os._exit(0)
os.wait()
say(ok=True)`)
	b.Program.Limits.Memory = 150 << 20
	expect(t, run(t, newPool(t), b), `{"ok":true}`)
}
