package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/cmd/internal/localmesh"
	"github.com/covey-mesh/covey/cmd/internal/netlab"
	"github.com/covey-mesh/covey/workpool/project"
)

// leasePeriod is how long a lease on short blocks lasts.
const leasePeriod = 3 * time.Second

// sized returns the size of a check, which -long makes full.
func sized(quick, full int) int {
	if *long {
		return full
	}
	return quick
}

// patient is for scenes that wait out libp2p's timeouts.
func (s scene) patient() scene {
	ctx, cancel := context.WithTimeout(s.Context(), 2*stuck)
	s.Cleanup(cancel)
	s.ctx = ctx
	return s
}

// gatherOn is gather with each node on a host of its own. It returns the publisher first.
func (s scene) gatherOn(hosts []*netlab.Host) []*device {
	s.Helper()
	publisher := s.on(hosts[0]).found("publisher", 0)
	for i, h := range hosts[1:] {
		s.on(h).join(fmt.Sprint("volunteer ", i+1), s.invite(publisher), 1, "--trust", s.id(publisher))
	}
	check(s, localmesh.AwaitPeers(s.ctx, s.mesh.Nodes, len(hosts)-1))
	return s.mesh.Nodes
}

func publicHosts(lab *netlab.Lab, count int) (hosts []*netlab.Host) {
	for range count {
		hosts = append(hosts, lab.Public())
	}
	return hosts
}

// dawdle publishes a project whose tasks take 0.4 s on any machine, and next to none after hurry.
func (s scene) dawdle(publisher *device, blocks int) (id, want string, hurry func()) {
	s.Helper()
	brake := filepath.Join(s.TempDir(), "brake")
	file := fmt.Sprintf(`command = ['sh', '-c', 'if [ -e "%s" ]; then sleep 0.4; fi; echo $(($0 * $0))', '{i}']
name = 'dawdle'
block_size = 1
params.i = { from = 1, to = %d }`, brake, blocks)
	want = s.try(file)
	check(s, os.WriteFile(brake, nil, 0o600))
	return s.publish(publisher, file), want, func() { check(s, os.Remove(brake)) }
}

// awaitMore waits until a node has verified more of a project, which must not end.
func (s scene) awaitMore(n *device, id string, blocks uint64) {
	s.Helper()
	from := s.status(n, id).Verified
	if completed(s.await(n, id, func(now project.Status) bool { return now.Verified >= from+blocks || completed(now) })) {
		s.Fatalf("the project ended too soon on %s: it needs more work", n.Name)
	}
}

func TestPartitionHeals(t *testing.T) {
	t.Parallel()
	t.Run("good links", func(t *testing.T) { partition(t, func(*netlab.Host) {}) })
	t.Run("loss and delay", func(t *testing.T) {
		partition(t, func(h *netlab.Host) {
			h.Lose(10)
			h.Delay(100 * time.Millisecond) // at each end, so 200 ms each way
		})
	})
}

func partition(t *testing.T, spoil func(*netlab.Host)) {
	s, lab := newLab(t)
	s = s.patient()
	hosts := []*netlab.Host{lab.Public(), lab.Public(), lab.NAT(netlab.RandomPorts).Host(), lab.Public(), lab.NAT(netlab.RandomPorts).Host()}
	// Joining over bad links is slow, so the quick form spoils them afterwards.
	early := sized(0, len(hosts))
	for _, h := range hosts[:early] {
		spoil(h)
	}
	began := time.Now()
	nodes := s.gatherOn(hosts)
	t.Logf("five nodes met in %.1f s", time.Since(began).Seconds())
	for _, h := range hosts[early:] {
		spoil(h)
	}
	publisher, near, far := nodes[0], nodes[2], nodes[4]
	id, want, hurry := s.dawdle(publisher, sized(200, 600))
	for _, n := range nodes {
		s.await(n, id, arrived)
	}
	s.await(publisher, id, underWay)

	lab.Partition(hosts[:3], hosts[3:])
	s.awaitMore(near, id, 5)
	s.awaitMore(far, id, 5)
	apart := func(a, b *device) bool {
		ours, theirs := s.partial(a, id), s.partial(b, id)
		return slices.ContainsFunc(ours, func(line string) bool { return !slices.Contains(theirs, line) })
	}
	// Each side has results that the other lacks.
	check(t, localmesh.Until(s.ctx, func() (bool, error) { return apart(near, far) && apart(far, near), nil }))
	if *long {
		for i, n := range nodes {
			check(t, localmesh.Until(s.ctx, func() (bool, error) {
				info, err := n.Info(s.ctx)
				return info.Peers == []int{2, 2, 2, 1, 1}[i], err
			}))
		}
		t.Log("the connections between the sides have timed out")
	}
	// Only the votes of both sides can finish this one.
	jointFile := spins(6, 1, 4)
	jointWant, joint := s.try(jointFile), s.publish(publisher, jointFile)
	s.await(publisher, joint, func(now project.Status) bool { return now.Computed > 0 || now.WaitingFor != "" })

	lab.Heal()
	began = time.Now()
	jointStatus := s.finish(joint, jointWant, nodes...)
	t.Logf("the sides had voted together %.1f s after healing", time.Since(began).Seconds())
	hurry()
	for _, status := range []project.Status{jointStatus, s.finish(id, want, nodes...)} {
		if status.Mismatched != 0 || status.Disputed != 0 || status.Ruled != 0 {
			t.Errorf("status is %+v", status)
		}
	}
}

func TestMeshOutlivesRestartsAndItsFounder(t *testing.T) {
	s, lab := newLab(t)
	founder := s.on(lab.Public()).found("founder", 1)
	tickets, err := founder.Invite(s.ctx, client.Invitation{Name: "steward", Steward: true})
	check(t, err)
	trust := "--trust=" + s.id(founder)
	steward := s.on(lab.Public()).join("steward", tickets[0], 1, trust)
	volunteer := s.on(lab.Public()).join("volunteer", s.invite(founder), 1, trust)
	nodes := s.mesh.Nodes
	check(t, localmesh.AwaitPeers(s.ctx, nodes, 2))
	early := s.invite(founder)

	id, want, hurry := s.dawdle(founder, sized(150, 300))
	var slowest time.Duration
	for _, n := range slices.Repeat(nodes, sized(1, 3)) {
		s.await(n, id, underWay)
		began := time.Now()
		check(t, n.Restart(s.ctx, 1, trust))
		check(t, localmesh.AwaitPeers(s.ctx, nodes, 2))
		s.awaitMore(n, id, 1)
		slowest = max(slowest, time.Since(began))
	}
	t.Logf("a killed node was connected and had new results within %.1f s", slowest.Seconds())
	founder.Kill()
	hurry()
	s.finish(id, want, steward, volunteer)

	began := time.Now()
	first := s.on(lab.Public()).join("with an early ticket", early, 1)
	second := s.on(lab.NAT(netlab.KeepPorts).Host()).join("with the steward's ticket", s.invite(steward), 1)
	rest := []*device{steward, volunteer, first, second}
	s.finish(id, want, rest...)
	t.Logf("two newcomers had the results in %.1f s", time.Since(began).Seconds())
	s.restart(steward, 0) // so that it cannot rule
	s.allVote(steward, rest[1:])
}

func TestFreezesCostNoStanding(t *testing.T) {
	s, lab := newLab(t)
	s = s.patient()
	nodes := s.gatherOn(publicHosts(lab, 4))
	publisher, victim := nodes[0], nodes[1]
	file := spins(30, 10, 2)
	want := s.try(file)
	var slowest time.Duration
	for range sized(1, 5) {
		id := s.publish(publisher, file)
		_, _, err := localmesh.AwaitLease(s.ctx, []*device{victim}, id, 0)
		check(t, err)
		check(t, victim.Freeze())
		over := time.After(3 * leasePeriod)
		s.finish(id, want, publisher)
		<-over
		check(t, victim.Thaw())

		began := time.Now()
		if status := s.finish(id, want, nodes...); status.Mismatched != 0 {
			t.Errorf("status is %+v", status)
		}
		check(t, localmesh.AwaitPeers(s.ctx, nodes, 3))
		s.allVote(publisher, nodes[1:])
		slowest = max(slowest, time.Since(began))
	}
	t.Logf("a thawed node had caught up and voted within %.1f s", slowest.Seconds())
}
