package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/workpool/project"
)

// clone copies a node's folder while it is off, and starts both.
func (s scene) clone(n *device, cores int) *device {
	s.Helper()
	twin, err := s.mesh.Found(s.ctx, "copy of "+n.Name, 0)
	check(s, err)
	twin.Kill()
	n.Kill()
	check(s, os.RemoveAll(twin.Dir()))
	check(s, os.CopyFS(twin.Dir(), os.DirFS(n.Dir())))
	// It may have been killed before it remembered any member.
	var peers []string
	for _, other := range s.mesh.Nodes {
		if other.Running() {
			peers = append(peers, "--peer", s.described(other).Addrs[0])
		}
	}
	check(s, n.Restart(s.ctx, cores, peers...))
	check(s, twin.Restart(s.ctx, cores, peers...))
	return twin
}

func TestCopiedVolunteerHasNoSecondVote(t *testing.T) {
	s, file := newScene(t), spins(60, 1, 2)
	publisher, volunteers := s.gather(1)
	id := s.publish(publisher, file)
	s.await(volunteers[0], id, func(status project.Status) bool { return status.Computed > 0 })
	twin := s.clone(volunteers[0], 1)
	for _, n := range s.mesh.Nodes {
		s.await(n, id, func(status project.Status) bool { return status.Computed >= status.Blocks })
	}
	second := s.publish(publisher, sums(1000, 10))
	for _, n := range s.mesh.Nodes {
		s.await(n, second, func(status project.Status) bool { return status.Computed >= status.Blocks })
		if verified := s.status(n, id).Verified + s.status(n, second).Verified; verified > 0 {
			t.Fatalf("%s has %d blocks verified by one voter", n.Name, verified)
		}
	}
	other := s.join("other", s.invite(publisher), 1)
	for id, want := range map[string]string{id: s.try(file), second: s.try(sums(1000, 10))} {
		if status := s.finish(id, want, publisher, volunteers[0], twin, other); status.Mismatched+status.Ruled > 0 {
			t.Errorf("%+v", status)
		}
	}
}

func TestCopiedPublisherRulesAndPublishesInHarmony(t *testing.T) {
	s, file := newScene(t), spins(60, 1, 2)
	publisher, _ := s.gather(0)
	keeper := s.join("keeper", s.invite(publisher), 0)
	id := s.publish(publisher, file)
	twin := s.clone(publisher, 1)
	if status := s.finish(id, s.try(file), publisher, twin, keeper); status.Ruled != status.Blocks {
		t.Errorf("one voter made a quorum: %+v", status)
	}

	t.Log("each publishes, and each adds a round to one project")
	ids := []string{s.publish(publisher, sums(4, 2)), s.publish(twin, sums(4, 2))}
	for i, n := range []*device{publisher, twin} {
		s.await(n, ids[0], arrived)
		_, err := n.AddTasks(s.ctx, ids[0], []byte("a\n"+"56"[i:i+1]+"\n"))
		check(t, err)
	}
	s.finish(ids[1], s.try(sums(4, 2)), publisher, twin, keeper)
	for _, n := range s.mesh.Nodes {
		s.await(n, ids[0], func(status project.Status) bool { return status.Tasks == 6 && completed(status) })
	}
	s.finish(ids[0], s.run(keeper, "results", ids[0]), publisher, twin, keeper)
}

func TestInputsOfBothCopiesOfAPublisherReachTheMesh(t *testing.T) {
	s := newScene(t)
	publisher, volunteers := s.gather(2)
	twin := s.clone(publisher, 0)
	for i, n := range []*device{publisher, twin, publisher, twin} {
		dir := s.folder(map[string]string{"covey.toml": "kernel = 'sum'\ntable = 't.csv'", "t.csv": "a\n1\n" + "2345"[i:i+1]})
		s.finish(s.run(n, "publish", dir), s.run(n, "try", dir), publisher, twin, volunteers[0], volunteers[1])
	}
	s.until("the copy warns", func() bool { return strings.Contains(twin.Stderr(), "a copy of this data folder") })
}
