package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
)

const survey = `kernel = "whitedwarf"
[params]
density = [1e6, 1] # the second is out of range, so its tasks fail
temperature = { from = 1e8, to = 2e9, count = 60, log = true }
velocity = { from = 2e8, to = 2e9, count = 60, log = true }
`

func TestVolunteersFinishWithoutThePublisher(t *testing.T) {
	s := newScene(t)
	publisher, _ := s.gather(0)
	// Made while the publisher is alone, the tickets hold only its address.
	var volunteers []*device
	for i, ticket := range strings.Fields(s.run(publisher, "invite", "--count", "3")) {
		volunteers = append(volunteers, s.join(string(rune('a'+i)), ticket, 0))
	}
	check(t, localmesh.AwaitPeers(s.ctx, volunteers, 3))

	// The volunteers get their cores only once the publisher is gone.
	id := s.publish(publisher, survey)
	publisher.Kill()
	for _, n := range volunteers {
		s.restart(n, 1)
	}
	status := s.finish(id, s.try(survey), volunteers...)
	if status.Tasks != 7200 || status.FailedTasks != 3600 || status.Ruled != 0 || status.Mismatched != 0 || status.Computed < 2*status.Blocks {
		t.Errorf("status is %+v", status)
	}
	for i, format := range []string{"csv", "jsonl", "parquet"} {
		if s.run(volunteers[i], "results", id, "--format", format) != s.try(survey, "--format", format) {
			t.Errorf("the %s results differ from those of covey try", format)
		}
	}
}

func TestKilledVolunteerCostsOnlyTime(t *testing.T) {
	s, file := newScene(t), spins(24, 20, 2)
	publisher, volunteers := s.gather(3)
	id := s.publish(publisher, file)
	victim, _, err := localmesh.AwaitLease(s.ctx, volunteers, id, 1)
	check(t, err)
	victim.Kill()
	want := s.try(file)
	s.finish(id, want, publisher)

	t.Log("the victim restarts, and a newcomer joins after the end")
	s.restart(victim, 1)
	newcomer := s.join("newcomer", s.invite(publisher), 1)
	s.finish(id, want, append(volunteers, newcomer, publisher)...)

	t.Log("the newcomer restarts with nobody to ask")
	for _, n := range s.mesh.Nodes {
		n.Kill()
	}
	s.restart(newcomer, 1)
	if s.run(newcomer, "results", id) != want {
		t.Error("its results have changed")
	}
}

func TestFrozenVolunteerCostsOnlyTime(t *testing.T) {
	needLinux(t)
	s, file := newScene(t), spins(24, 20, 2)
	publisher, volunteers := s.gather(3)
	id := s.publish(publisher, file)
	victim, _, err := localmesh.AwaitLease(s.ctx, volunteers, id, 1)
	check(t, err)
	check(t, victim.Freeze())
	want := s.try(file)
	s.finish(id, want, publisher)
	check(t, victim.Thaw())
	if status := s.finish(id, want, victim, publisher); status.Mismatched != 0 {
		t.Errorf("status is %+v", status)
	}
}

func TestKillingEveryNodeLosesNothing(t *testing.T) {
	s, file := newScene(t), spins(400, 3, 2)
	publisher, _ := s.gather(3)
	nodes, id := s.mesh.Nodes, s.publish(publisher, file)
	for _, n := range nodes {
		s.await(n, id, underWay)
	}
	shown, verified := map[*device][]string{}, map[*device]uint64{}
	for _, n := range nodes {
		shown[n] = s.partial(n, id)
	}
	for _, n := range nodes {
		status := s.status(n, id)
		if verified[n] = status.Verified; completed(status) {
			t.Fatal("the project ended before the kill: it needs more work")
		}
	}
	for _, n := range nodes {
		check(t, n.Signal(os.Kill))
	}

	// Alone and with no cores, a node has only its disk to go by.
	for _, n := range nodes {
		s.restart(n, 0)
		kept := s.partial(n, id)
		lost := slices.DeleteFunc(shown[n], func(line string) bool { return slices.Contains(kept, line) })
		if now := s.status(n, id).Verified; now < verified[n] || uint64(len(kept)) != now || len(lost) > 0 {
			t.Errorf("%s had %d blocks, and now has %d with %d results; it lost %q", n.Name, verified[n], now, len(kept), lost)
		}
		n.Kill()
	}
	for _, n := range nodes {
		s.restart(n, min(1, slices.Index(nodes, n)))
	}
	s.finish(id, s.try(file), nodes...)
}

func TestRunnersEndWithTheirNode(t *testing.T) {
	needLinux(t)
	s := newScene(t)
	n, err := s.mesh.Found(s.ctx, "alone", 2)
	check(t, err)
	processes := func(want int) func() (bool, error) {
		return func() (bool, error) {
			count, _, err := n.Usage()
			return count == want, err
		}
	}
	s.publish(n, spins(2, 1_000_000, 1)) // each task would take most of an hour
	check(t, localmesh.Until(s.ctx, processes(3)))
	check(t, n.Signal(os.Kill))
	check(t, localmesh.Until(s.ctx, processes(0)))
}

func TestNodeAloneFinishesItsOwnProject(t *testing.T) {
	s := newScene(t)
	n, err := s.mesh.Found(s.ctx, "alone", 2)
	check(t, err)
	id := s.publish(n, survey)
	if status := s.finish(id, s.try(survey), n); status.Ruled != status.Blocks || status.Computed < 2*status.Blocks {
		t.Errorf("every block should be ruled, after two runs: %+v", status)
	}
}
