package e2e

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
)

func TestMisbehavingModuleFailsOnlyItsOwnTasks(t *testing.T) {
	s := newScene(t)
	publisher, volunteers := s.gather(2)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	defer listener.Close()
	table := fmt.Sprintf("do,n,text\nsquare,2,\nread,0,%s\ndial,0,%s\nhog,0,\nsquare,3,\nloop,0,\nflood,0,\npanic,0,\nsquare,4,\n", s.file("secret"), listener.Addr())
	file := s.guest("table = 't.csv'\nblock_size = 3\n[limits]\ntime = '1s'\nmemory = '64MiB'\noutput = '1MB'\nretries = 0")
	id := s.run(publisher, "publish", s.folder(map[string]string{"covey.toml": file, "t.csv": table}))

	rows := s.rows(volunteers[0], id)
	for task, want := range []string{"", "open /", "dial tcp", "limits.memory", "", "limits.time", "limits.output", "oh no", ""} {
		r := rows[task]
		if n := r.Input["n"].(float64); !strings.Contains(r.Error, want) || want == "" && r.Output["value"] != n*n {
			t.Errorf("task %d: %+v, want error %q", task, r, want)
		}
	}
	check(t, listener.SetDeadline(time.Now()))
	if _, err := listener.Accept(); err == nil {
		t.Error("the module reached a socket")
	}
	if status := s.await(publisher, id, completed); status.FailedTasks != 6 || status.Mismatched != 0 {
		t.Errorf("%+v", status)
	}
	if shown := s.run(publisher, "failures", id); !strings.Contains(shown, "last words") || !strings.Contains(shown, `"panic"`) {
		t.Errorf("the failures lack an input or standard error:\n%s", shown)
	}
}

// needTool skips a test that lacks a program, or in CI fails it.
func needTool(t *testing.T, program string) {
	if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
}

func TestModuleGivesOneDigestOnBothArchitectures(t *testing.T) {
	needLinux(t)
	other := map[string][2]string{"amd64": {"arm64", "qemu-aarch64-static"}, "arm64": {"amd64", "qemu-x86_64-static"}}[runtime.GOARCH]
	needTool(t, other[1])
	s := newScene(t)
	foreign, err := compile("covey-"+other[0], "../covey", "linux", other[0])()
	check(t, err)
	file := s.file(s.guest("block_size = 50\n[params]\ndo = 'floats'\nn = { from = 1, to = 100 }"))
	try := func(command ...string) (rows, digest string) {
		var out bytes.Buffer
		cmd := exec.Command(command[0], append(command[1:], "try", file, "--cores", "1", "--dir", t.TempDir())...)
		cmd.Stdout = &out
		p, err := localmesh.Start(cmd)
		check(t, err)
		check(t, p.Wait(s.ctx))
		_, digest, _ = strings.Cut(p.Stderr(), "digest ")
		return out.String(), digest
	}
	rows, digest := try(binary)
	emulatedRows, emulatedDigest := try(other[1], foreign)
	if !strings.Contains(rows, ",NaN,") || !strings.Contains(emulatedRows, ",NaN,") || digest == "" || emulatedDigest != digest {
		t.Errorf("digest %s here and %s on %s, for\n%.300s", digest, emulatedDigest, other[0], rows)
	}
}

func TestLargeOutputsReachEveryNodeAndAreSaved(t *testing.T) {
	s := newScene(t)
	publisher, volunteers := s.gather(2)
	ticket := s.invite(publisher)
	id := s.publish(publisher, s.guest("[params]\ndo = 'file'\nn = [1, 2, 3]"))
	publisher.Kill()
	s.await(volunteers[0], id, completed)
	volunteers[1].Kill()

	info, err := volunteers[0].Info(s.ctx)
	check(t, err)
	late, dir := s.join("late", ticket, 0, "--peer", info.Addrs[0]), t.TempDir()
	s.await(late, id, completed)
	volunteers[0].Kill()
	for task, r := range s.rows(late, id, "--files", dir) {
		saved, err := os.ReadFile(filepath.FromSlash(r.Output["file"].(string)))
		if err != nil || !bytes.Equal(saved, bytes.Repeat([]byte{byte(task + 1)}, 3<<20)) {
			t.Errorf("task %d saved %d bytes: %v", task, len(saved), err)
		}
	}
}
