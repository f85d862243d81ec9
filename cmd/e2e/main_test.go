// Package e2e tests the real binary, as several processes on loopback.
package e2e

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
	"github.com/covey-mesh/covey/workpool/project"
)

// stuck is how long a test may take. Runners yield to all else, so a busy machine needs much of it.
const stuck = 150 * time.Second

var (
	binary string
	long   = flag.Bool("long", false, "run the long and the timed checks too")
)

func needLong(t *testing.T) {
	if !*long {
		t.Skip("runs with -long")
	}
}

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == lyingRunner {
		serveLies()
		return
	}
	dir, err := os.MkdirTemp("", "covey-e2e-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if binary, err = localmesh.Build(context.Background(), dir); err != nil {
		log.Panic(err)
	}
	m.Run()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scene is one test's mesh. Its methods end the test on an error.
type scene struct {
	*testing.T
	ctx  context.Context
	mesh *localmesh.Mesh
}

type device = localmesh.Node

func newScene(t *testing.T) scene {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), stuck)
	mesh, err := localmesh.New(binary)
	check(t, err)
	t.Cleanup(func() {
		cancel()
		if t.Failed() {
			for _, n := range mesh.Nodes {
				t.Logf("%s:\n%s", n.Name, n.Stderr())
			}
		}
		check(t, mesh.Close())
	})
	return scene{t, ctx, mesh}
}

func needLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux's process table")
	}
}

// gather starts a publisher with no cores, and one-core volunteers on separate invites.
func (s scene) gather(volunteers int) (*device, []*device) {
	s.Helper()
	publisher, others, err := s.mesh.Gather(s.ctx, volunteers)
	check(s, err)
	return publisher, others
}

func (s scene) invite(founder *device) string {
	s.Helper()
	return s.run(founder, "invite")
}

func (s scene) join(name, ticket string, cores int, flags ...string) *device {
	s.Helper()
	n, err := s.mesh.Join(s.ctx, name, ticket, cores, flags...)
	check(s, err)
	return n
}

// restart kills a node, if it is running, and starts it with no ticket and no peers.
func (s scene) restart(n *device, cores int) {
	s.Helper()
	check(s, n.Restart(s.ctx, cores))
}

func (s scene) run(n *device, args ...string) string {
	s.Helper()
	out, err := n.Run(s.ctx, args...)
	check(s, err)
	return out
}

// refused runs a command that must fail with some words.
func (s scene) refused(n *device, words string, args ...string) {
	s.Helper()
	if _, err := n.Run(s.ctx, args...); err == nil || !strings.Contains(err.Error(), words) {
		s.Fatalf("covey %v on %s: got error %v, want one with %q", args, n.Name, err, words)
	}
}

func (s scene) file(text string) string {
	s.Helper()
	path := filepath.Join(s.TempDir(), "project.toml")
	check(s, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (s scene) publish(n *device, text string) (id string) {
	s.Helper()
	return s.run(n, "publish", s.file(text))
}

func (s scene) try(text string, flags ...string) string {
	s.Helper()
	out, err := localmesh.Output(s.ctx, exec.Command(binary, append([]string{"try", s.file(text)}, flags...)...))
	check(s, err)
	return out
}

func (s scene) status(n *device, id string) project.Status {
	s.Helper()
	status, err := n.Status(s.ctx, id)
	check(s, err)
	return status
}

func (s scene) await(n *device, id string, holds func(project.Status) bool) project.Status {
	s.Helper()
	status, err := n.Await(s.ctx, id, holds)
	check(s, err)
	return status
}

func arrived(project.Status) bool     { return true }
func underWay(s project.Status) bool  { return s.Verified > 0 }
func completed(s project.Status) bool { return s.State == project.Complete }

func waitingFor(words string) func(project.Status) bool {
	return func(s project.Status) bool { return strings.Contains(s.WaitingFor, words) }
}

// finish waits until every node has all the results, which must be want, under one digest.
func (s scene) finish(id, want string, nodes ...*device) (status project.Status) {
	s.Helper()
	for i, n := range nodes {
		digest := status.Digest
		if status = s.await(n, id, completed); status.Digest == "" || i > 0 && status.Digest != digest {
			s.Fatalf("%s has digest %q, and the node before it %q", n.Name, status.Digest, digest)
		}
		if got := s.run(n, "results", id); got != want {
			s.Fatalf("the results of %s are wrong:\n%.300s\nwant:\n%.300s", n.Name, got, want)
		}
	}
	return status
}

// partial returns the lines of the results that a node serves so far, without the header.
func (s scene) partial(n *device, id string) []string {
	s.Helper()
	return strings.Split(s.run(n, "results", id, "--partial"), "\n")[1:]
}

// spins is a project of one task a block. A million rounds take a few milliseconds.
func spins(blocks, millionRounds, quorum int) string {
	return fmt.Sprintf("kernel = 'spin'\nblock_size = 1\n[params]\ni = { from = 1, to = %d }\nrounds = %de6\n[verify]\nquorum = %d\n", blocks, millionRounds, quorum)
}

func sums(tasks, blockSize uint64) string {
	return fmt.Sprintf("kernel = 'sum'\nblock_size = %d\n[params]\na = { from = 1, to = %d }\nb = 0.5\n", blockSize, tasks)
}
