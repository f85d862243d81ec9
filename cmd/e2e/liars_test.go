package e2e

import (
	"log"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/runner"
	"github.com/covey-mesh/covey/kernels/sum"
	"github.com/covey-mesh/covey/node"
	"github.com/covey-mesh/covey/workpool/project"
)

// lyingRunner is the argument that turns the test binary into a runner.
const lyingRunner = "lying-runner"

// serveLies adds one to every sum, so liars agree with each other.
func serveLies() {
	lying := *sum.Kernel
	lying.Run = func(in, out *kernels.Table) {
		sum.Kernel.Run(in, out)
		for row := range out.Rows {
			out.Columns[0].Floats[row]++
		}
	}
	if err := runner.Serve(func(string, uint32) *kernels.Kernel { return &lying }); err != nil {
		log.Fatal(err)
	}
}

// liar starts a node that is like any other but for its runners.
func (s scene) liar(ticket string) (stop func()) {
	s.Helper()
	self, err := os.Executable()
	check(s, err)
	n, err := node.Start(node.Config{Dir: s.TempDir(), Ticket: ticket, Listen: []string{localmesh.Listen}, Cores: 1, Runner: []string{self, lyingRunner}})
	check(s, err)
	stop = sync.OnceFunc(func() { check(s, n.Close()) })
	s.Cleanup(stop)
	return stop
}

func (s scene) servesNothing(n *device, id string) {
	s.Helper()
	if status, served := s.status(n, id), s.partial(n, id); status.Verified != 0 || len(served) != 0 {
		s.Fatalf("%s serves %d results: %+v", n.Name, len(served), status)
	}
}

func TestLiarStallsTooFewHonestVoters(t *testing.T) {
	s, file := newScene(t), sums(2000, 10)
	publisher, _ := s.gather(0)
	ticket := s.invite(publisher)
	for range 3 {
		s.liar(ticket)
	}
	id := s.publish(publisher, file)
	s.await(publisher, id, func(s project.Status) bool {
		return s.Computed >= s.Blocks && waitingFor("3 devices share one invite")(s)
	})
	s.servesNothing(publisher, id)

	s.join("first", s.invite(publisher), 1)
	for _, n := range s.mesh.Nodes {
		s.await(n, id, waitingFor("the voters disagree on 200 blocks: another voter is needed"))
		s.servesNothing(n, id)
	}

	s.join("second", s.invite(publisher), 1)
	if status := s.finish(id, s.try(file), s.mesh.Nodes...); status.Mismatched != status.Blocks || status.Ruled != 0 {
		t.Errorf("status is %+v", status)
	}
}

func TestLiarLosesToAnHonestQuorum(t *testing.T) {
	s, file := newScene(t), sums(20_000, 10)
	publisher, _ := s.gather(2)
	ticket := s.invite(publisher)
	for range 4 {
		s.liar(ticket)
	}
	check(t, localmesh.AwaitPeers(s.ctx, s.mesh.Nodes, 6))
	want, right := s.try(file), map[string]bool{}
	for line := range strings.SplitSeq(want, "\n") {
		right[line] = true
	}
	// The honest voters can be done before the liar has voted, which shows nothing.
	for lied := false; !lied; {
		id := s.publish(publisher, file)
		s.await(publisher, id, func(status project.Status) bool {
			if slices.ContainsFunc(s.partial(publisher, id), func(line string) bool { return !right[line] }) {
				t.Fatalf("a wrong result is served: %+v", status)
			}
			return completed(status)
		})
		lied = s.finish(id, want, s.mesh.Nodes...).Mismatched > 0
	}
}

// Two quorums each finish while the other is off, and then meet.
func TestRulingSettlesADispute(t *testing.T) {
	s, file := newScene(t), sums(200, 10)
	publisher, _ := s.gather(0)
	first, spare := s.join("first", s.invite(publisher), 0), s.invite(publisher)
	id := s.publish(publisher, file)
	s.await(first, id, arrived)
	first.Kill()

	stops := []func(){s.liar(s.invite(publisher)), s.liar(s.invite(publisher))}
	wrong := s.await(publisher, id, completed).Digest
	publisher.Kill()
	for _, stop := range stops {
		stop()
	}

	s.restart(first, 1)
	info, err := first.Info(s.ctx)
	check(t, err)
	second, want := s.join("second", spare, 1, "--peer", info.Addrs[0]), s.try(file)
	if s.finish(id, want, first, second).Digest == wrong {
		t.Fatal("the liars gave the right results")
	}

	s.restart(publisher, 0)
	for _, n := range s.mesh.Nodes {
		s.await(n, id, waitingFor("20 blocks are disputed"))
		s.servesNothing(n, id)
	}

	s.restart(publisher, 1)
	if status := s.finish(id, want, s.mesh.Nodes...); status.Ruled != status.Blocks || status.Disputed != 0 {
		t.Errorf("status is %+v", status)
	}
}
