package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/cmd/internal/localmesh"
	"github.com/covey-mesh/covey/workpool/project"
)

const budget = 64 << 20

var withBudget = []string{"--disk", "64MiB"}

// du returns what a node's folder takes on disk.
func du(n *device) (bytes int64) {
	out, _ := exec.Command("du", "-sk", n.Dir()).Output() // files come and go
	fmt.Sscan(string(out), &bytes)
	return bytes << 10
}

// watchBudget fails the test if a node's folder is ever seen to pass the budget.
func (s scene) watchBudget(n *device) {
	var watching sync.WaitGroup
	var most int64
	over := make(chan struct{})
	watching.Go(func() {
		for {
			select {
			case <-over:
				return
			case <-time.After(25 * time.Millisecond):
				most = max(most, du(n))
			}
		}
	})
	s.Cleanup(func() {
		close(over)
		watching.Wait()
		if s.Logf("%s took at most %.1f of %d MiB", n.Name, float64(most)/(1<<20), budget>>20); most > budget || most == 0 {
			s.Fail()
		}
	})
}

func (s scene) until(what string, holds func() bool) {
	s.Helper()
	if err := localmesh.Until(s.ctx, func() (bool, error) { return holds(), nil }); err != nil {
		s.Fatalf("waiting until %s: %v", what, err)
	}
}

func (s scene) described(n *device) client.Info {
	s.Helper()
	info, err := n.Info(s.ctx)
	check(s, err)
	return info
}

func (s scene) awaitPause(n *device, words string) {
	s.Helper()
	s.until(n.Name+" pauses", func() bool {
		info := s.described(n)
		return info.State == "paused" && strings.Contains(info.Reason, words)
	})
}

// inList returns a project's line in the list, which fetches nothing back.
func (s scene) inList(n *device, id string) project.Status {
	s.Helper()
	all, err := n.Projects(s.ctx)
	check(s, err)
	for _, status := range all {
		if status.ID == id {
			return status
		}
	}
	return project.Status{}
}

func (s scene) awaitListed(n *device, id string, holds func(project.Status) bool) {
	s.Helper()
	s.until(n.Name+" lists "+id+" so", func() bool { return holds(s.inList(n, id)) })
}

func evicted(s project.Status) bool { return s.Evicted }

// bulk is a project with some MB of results, at quorum 1.
func bulk(name string, megabytes uint64) string {
	return fmt.Sprintf("name = '%s'\nverify.quorum = 1\n", name) + sums(megabytes*125_000, 10_000)
}

func TestBudgetEvictsOthersProjectsAndResultsBringsThemBack(t *testing.T) {
	needLinux(t)
	s := newScene(t)
	publisher, err := s.mesh.Found(s.ctx, "publisher", 1)
	check(t, err)
	small := s.join("small", s.invite(publisher), 0, withBudget...)
	s.watchBudget(small)
	own := s.publish(small, bulk("own", 2))
	s.await(small, own, completed)
	var ids []string
	for i, megabytes := range []uint64{1, 16, 16, 16, 16, 16} {
		ids = append(ids, s.publish(publisher, bulk(fmt.Sprint("p", i), megabytes)))
		s.awaitListed(small, ids[i], completed)
	}

	t.Log("the budget and the evictions outlive a restart")
	s.restart(small, 0)
	first, last := s.inList(small, ids[0]), s.inList(small, ids[5])
	if !first.Evicted || first.Digest != s.status(publisher, ids[0]).Digest || last.Evicted || s.inList(small, own).Evicted {
		t.Fatalf("the oldest is %+v\nand the newest %+v", first, last)
	}
	if shown := s.run(small, "projects") + s.run(small, "status", "p0"); strings.Count(shown, "evicted") < 3 {
		t.Errorf("it does not say so:\n%s", shown)
	}
	s.awaitListed(small, s.publish(publisher, sums(4, 2)), completed)
	if !s.inList(small, ids[0]).Evicted {
		t.Error("catch-up fetched it again")
	}

	t.Log("with the publisher off it cannot come back, and then it can")
	publisher.Kill()
	s.refused(small, "no connected member has it", "results", "p0")
	s.restart(publisher, 0)
	check(t, localmesh.AwaitPeers(s.ctx, s.mesh.Nodes, 1))
	if s.run(small, "results", "p0") != s.run(publisher, "results", "p0") {
		t.Error("the results came back changed")
	}
	for _, id := range ids[1:3] {
		s.await(small, id, func(status project.Status) bool {
			return !status.Evicted && status.Digest == s.status(publisher, id).Digest
		})
	}
}

func TestOnlyCopyIsNotEvictedAndWorkPauses(t *testing.T) {
	needLinux(t)
	s := newScene(t)
	publisher, _ := s.gather(0)
	small := s.join("small", s.invite(publisher), 0, withBudget...)
	s.watchBudget(small)
	first := s.publish(publisher, bulk("first", 20))
	publisher.Kill()
	s.restart(small, 1)
	digest := s.await(small, first, completed).Digest

	own := s.publish(small, bulk("own", 30))
	s.awaitPause(small, "budget")
	if status := s.inList(small, first); status.Evicted || !waitingFor("budget")(s.status(small, own)) {
		t.Fatalf("with the only copy: %+v", status)
	}

	t.Log("the publisher returns and takes its results")
	s.restart(publisher, 0)
	s.awaitListed(small, first, evicted)
	s.await(small, own, completed)
	if got := s.await(publisher, first, completed).Digest; got != digest {
		t.Errorf("digest %s, want %s", got, digest)
	}

	t.Log("its own results stay, and a paused node still cancels and removes")
	vast := s.publish(small, bulk("vast", 1000))
	s.awaitPause(small, "budget")
	s.run(publisher, "cancel", vast)
	s.await(small, vast, func(status project.Status) bool { return status.State == project.Cancelled })
	s.run(small, "remove", vast)
	s.until("it resumes", func() bool { return s.described(small).State != "paused" })
	if s.inList(small, own).Evicted {
		t.Error("it evicted its own project")
	}
}

func TestProjectLargerThanTheBudgetPausesANodeOnlyUntilItEnds(t *testing.T) {
	needLinux(t)
	s := newScene(t)
	publisher, err := s.mesh.Found(s.ctx, "publisher", 1)
	check(t, err)
	small := s.join("small", s.invite(publisher), 1, withBudget...)
	s.watchBudget(small)
	id := s.publish(publisher, bulk("large", 60))
	s.awaitListed(small, id, evicted)
	s.await(publisher, id, completed)
	s.await(small, s.publish(publisher, sums(4, 2)), completed)
}

func TestTwoCopiesStayWhenThePublisherIsGone(t *testing.T) {
	needLinux(t)
	s := newScene(t)
	publisher, _ := s.gather(0)
	var nodes []*device
	for i := range 4 {
		nodes = append(nodes, s.join(fmt.Sprint(i), s.invite(publisher), 0))
	}
	check(t, localmesh.AwaitPeers(s.ctx, nodes, 4))
	id := s.publish(publisher, bulk("orphan", 32))
	publisher.Kill()
	s.restart(nodes[0], 1)
	for _, n := range nodes {
		s.await(n, id, completed)
	}
	for _, n := range nodes {
		check(t, n.Restart(s.ctx, 0, withBudget...))
	}
	copies := func() (count int) {
		for _, n := range nodes {
			if !s.inList(n, id).Evicted {
				count++
			}
		}
		return count
	}
	s.until("some evict", func() bool { return copies() <= 2 })
	// Each restart makes a node look again.
	for _, n := range nodes {
		s.restart(n, 0)
	}
	check(t, localmesh.AwaitPeers(s.ctx, nodes, 3))
	if left := copies(); left != 2 {
		t.Errorf("%d copies are left", left)
	}
}

func TestInputsAreEvictedBeforeResults(t *testing.T) {
	needLinux(t)
	s := newScene(t)
	publisher, err := s.mesh.Found(s.ctx, "publisher", 1)
	check(t, err)
	small := s.join("small", s.invite(publisher), 0, withBudget...)
	s.watchBudget(small)
	var ids []string
	for i := range 3 {
		dir := s.script(doubles, "verify.quorum = 1\nfiles = ['big']\nparams.n = [1, 2]")
		check(t, os.WriteFile(filepath.Join(dir, "big"), []byte(strings.Repeat(fmt.Sprint(i), 24<<20)), 0o600))
		ids = append(ids, s.run(publisher, "publish", dir))
		s.awaitListed(small, ids[i], completed)
		s.until("it keeps the inputs", func() bool { return s.blobsOn(small, ids[i]) == 2 })
	}
	if s.blobsOn(small, ids[0]) > 0 || s.inList(small, ids[0]).Evicted || s.run(small, "results", ids[0]) != s.run(publisher, "results", ids[0]) {
		t.Errorf("the first has %d blobs: %+v", s.blobsOn(small, ids[0]), s.inList(small, ids[0]))
	}
}

func TestSpaceReturnsAfterRemove(t *testing.T) {
	needLinux(t)
	s, tasks := newScene(t), uint64(1_000_000)
	if *long {
		tasks = 10_000_000
	}
	publisher, volunteers := s.gather(2)
	before := du(volunteers[0])
	// The second has records small enough to lie in Badger.
	ids := []string{s.publish(publisher, sums(tasks, 1000)), s.publish(publisher, spins(300, 1, 2))}
	for _, id := range ids {
		s.await(volunteers[0], id, completed)
	}
	full := du(volunteers[0])
	for _, id := range ids {
		s.run(volunteers[0], "remove", id)
	}
	s.until("the space is back", func() bool { return du(volunteers[0]) < before+256<<10 })
	t.Logf("%d results: %d KiB before, %d with them, %d after", tasks, before>>10, full>>10, du(volunteers[0])>>10)
	if full < before+8*int64(tasks) {
		t.Error("du missed the results")
	}
}

func TestGivingUpAProjectThatDoesNotFitResumesANode(t *testing.T) {
	needLinux(t)
	s := newScene(t)
	publisher, err := s.mesh.Found(s.ctx, "publisher", 1)
	check(t, err)
	small := s.join("small", s.invite(publisher), 0, withBudget...)
	for _, giveUp := range []string{"cancel", "remove"} {
		id := s.publish(publisher, bulk(giveUp, 1000))
		s.awaitPause(small, "budget")
		s.until("the publisher has more", func() bool { return s.status(publisher, id).Verified > s.inList(small, id).Verified })
		s.run(publisher, giveUp, id)
		s.awaitListed(small, id, evicted)
		s.until("it resumes", func() bool { return s.described(small).State != "paused" })
	}
}
