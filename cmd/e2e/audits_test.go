package e2e

import (
	"strings"
	"testing"

	"github.com/covey-mesh/covey/workpool/project"
)

func allVerified(s project.Status) bool { return s.Verified == s.Blocks }

// The publisher computes nothing at first, so every block is a volunteer's and open to audit.
func TestAuditsCostTheirShare(t *testing.T) {
	s, file := newScene(t), sums(200_000, 10)+"[verify]\nquorum = 1\naudit = 0.05\n"
	publisher, volunteers := s.gather(1)
	id := s.publish(publisher, file)
	publisher.Kill()
	s.await(volunteers[0], id, waitingFor("the publisher's audits"))
	s.refused(volunteers[0], "is running", "results", id)

	s.restart(publisher, 0)
	s.await(publisher, id, allVerified)
	s.restart(publisher, 1)
	status := s.finish(id, s.try(file), s.mesh.Nodes...)
	cost := float64(status.Computed) / float64(status.Blocks)
	t.Logf("%.4f computations per block. %s", cost, status.Assurance)
	if cost < 1.04 || cost > 1.06 || status.SingleVote != status.Blocks || status.Audits.WrongAtMost != 58 {
		t.Errorf("status is %+v with %+v", status, status.Audits)
	}
	if shown := s.run(volunteers[0], "status", id); strings.Contains(shown, "by a quorum") || !strings.Contains(shown, "on one vote") || !strings.Contains(shown, "95% confidence") {
		t.Errorf("status shows:\n%s", shown)
	}
}

func TestAuditsCatchTwoColluders(t *testing.T) {
	s, file := newScene(t), sums(20_000, 10)+"[verify]\naudit = 0.05\n"
	publisher, _ := s.gather(0)
	s.liar(s.invite(publisher))
	s.liar(s.invite(publisher))
	id := s.publish(publisher, file)
	if status := s.await(publisher, id, allVerified); status.State != project.Running {
		t.Fatalf("status is %+v", status)
	}
	s.join("first", s.invite(publisher), 1)
	s.join("second", s.invite(publisher), 1)
	for _, n := range s.mesh.Nodes {
		s.await(n, id, allVerified)
	}

	s.restart(publisher, 1)
	want := s.try(file)
	status := s.finish(id, want, s.mesh.Nodes...)
	t.Log(status.Assurance)
	if status.Audits.Excluded != 2 || status.Computed < 4*status.Blocks {
		t.Errorf("status is %+v with %+v", status, status.Audits)
	}
	s.restart(publisher, 0)
	if again := s.status(publisher, id); again.Digest != status.Digest || again.Audits.Excluded != 2 {
		t.Errorf("after a restart, status is %+v with %+v", again, again.Audits)
	}
}

func TestOneVoteIsNotReusedForAQuorum(t *testing.T) {
	s, file := newScene(t), sums(100, 10)
	publisher, _ := s.gather(2)
	weak := s.publish(publisher, file+"[verify]\nquorum = 1\n")
	s.await(publisher, weak, completed)
	for quorum, kept := range map[string]uint64{"1": 100, "2": 0} {
		id := s.run(publisher, "publish", s.file(file), "--reuse", weak, "--set", "quorum="+quorum)
		if status := s.await(publisher, id, completed); status.ReusedTasks != kept {
			t.Errorf("at quorum %s, status is %+v", quorum, status)
		}
	}
}
