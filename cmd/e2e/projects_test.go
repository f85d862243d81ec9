package e2e

import (
	"slices"
	"testing"

	"github.com/covey-mesh/covey/kernels/sum"
	"github.com/covey-mesh/covey/workpool/project"
)

func TestSharedInviteIsOneVoter(t *testing.T) {
	s, file := newScene(t), sums(1000, 10)
	publisher, _ := s.gather(0)
	ticket := s.invite(publisher)
	s.join("laptop", ticket, 1)
	s.join("desktop", ticket, 1)
	id := s.publish(publisher, file)
	for _, n := range s.mesh.Nodes {
		status := s.await(n, id, func(s project.Status) bool {
			return s.Computed >= s.Blocks && s.WaitingFor == "2 devices share one invite: a second voter is needed"
		})
		if status.Verified != 0 {
			t.Fatalf("one voter got blocks verified: %+v", status)
		}
	}
	s.refused(publisher, "--wait", "results", id)
	s.join("friend", s.invite(publisher), 1)
	s.finish(id, s.try(file), s.mesh.Nodes...)
}

func TestCancelReachesEveryoneAndKeepsResults(t *testing.T) {
	s := newScene(t)
	publisher, volunteers := s.gather(3)
	id := s.publish(publisher, spins(1_000_000, 1, 2))
	away := volunteers[2]
	s.await(away, id, arrived)
	away.Kill()
	s.await(publisher, id, underWay)
	before := s.partial(publisher, id)
	s.refused(volunteers[0], "only the node that published it", "cancel", id)
	s.run(publisher, "cancel", id)
	publisher.Kill()

	s.restart(away, 1)
	for _, n := range volunteers {
		s.await(n, id, func(s project.Status) bool { return s.State == project.Cancelled })
		check(t, n.AwaitIdle(s.ctx))
		s.await(n, id, func(project.Status) bool {
			after := s.partial(n, id)
			return !slices.ContainsFunc(before, func(line string) bool { return !slices.Contains(after, line) })
		})
		s.refused(n, "cancelled", "results", id, "--wait")
	}
}

func TestRemovedProjectStaysRemoved(t *testing.T) {
	s := newScene(t)
	publisher, volunteers := s.gather(2)
	n, file := volunteers[0], sums(1000, 10)
	id, want := s.publish(publisher, file), s.try(file)
	s.finish(id, want, s.mesh.Nodes...)
	s.run(n, "remove", id)
	s.refused(n, "no project", "status", id)

	// What is published while the node is off can reach it only by catch-up.
	for tasks := range uint64(2) {
		n.Kill()
		later := s.publish(publisher, sums(10+tasks, 1))
		s.restart(n, 1)
		s.await(n, later, completed)
		s.refused(n, "no project", "status", id)
	}
	s.finish(id, want, publisher, volunteers[1])
}

func TestLargestBlock(t *testing.T) {
	s, size := newScene(t), project.MaxBlockSize(sum.Kernel)
	publisher, _ := s.gather(2)
	s.refused(publisher, "block_size", "publish", s.file(sums(size+1, size+1)))
	file := sums(size+1, size)
	id, want := s.publish(publisher, file), s.try(file)
	s.finish(id, want, publisher)
	if status := s.finish(id, want, s.join("newcomer", s.invite(publisher), 0)); status.Blocks != 2 {
		t.Errorf("status is %+v", status)
	}
}
