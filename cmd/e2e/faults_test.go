package e2e

import (
	"context"
	"fmt"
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
		s.on(h).join(fmt.Sprint("volunteer ", i+1), s.invite(publisher), 1)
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

// awaitMore waits until a node has verified more of a project, which must not end.
func (s scene) awaitMore(n *device, id string, blocks uint64) {
	s.Helper()
	from := s.status(n, id).Verified
	if completed(s.await(n, id, func(now project.Status) bool { return now.Verified >= from+blocks || completed(now) })) {
		s.Fatalf("the project ended too soon on %s: it needs more work", n.Name)
	}
}

func TestPartitionHeals(t *testing.T) {
	t.Run("good links", func(t *testing.T) { partition(t, sized(200, 600), func(*netlab.Host) {}) })
	t.Run("loss and delay", func(t *testing.T) {
		partition(t, sized(400, 1000), func(h *netlab.Host) {
			h.Lose(10)
			h.Delay(100 * time.Millisecond) // at each end, so 200 ms each way
		})
	})
}

func partition(t *testing.T, blocks int, spoil func(*netlab.Host)) {
	s, lab := newLab(t)
	s = s.patient()
	hosts := publicHosts(lab, 5)
	for _, h := range hosts {
		spoil(h)
	}
	began := time.Now()
	nodes := s.gatherOn(hosts)
	t.Logf("five nodes met in %.1f s", time.Since(began).Seconds())
	publisher, near, far := nodes[0], nodes[1], nodes[3]
	file := spins(blocks, 3, 2)
	want, id := s.try(file), s.publish(publisher, file)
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
	if !apart(near, far) || !apart(far, near) {
		t.Fatal("each side should have results that the other lacks")
	}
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
	for _, status := range []project.Status{s.finish(id, want, nodes...), s.finish(joint, jointWant, nodes...)} {
		if status.Mismatched != 0 || status.Disputed != 0 || status.Ruled != 0 {
			t.Errorf("status is %+v", status)
		}
	}
	t.Logf("one digest everywhere %.1f s after healing", time.Since(began).Seconds())
}

func TestMeshOutlivesRestartsAndItsFounder(t *testing.T) {
	s, lab := newLab(t)
	founder := s.on(lab.Public()).found("founder", 1)
	tickets, err := founder.Invite(s.ctx, client.Invitation{Name: "steward", Steward: true})
	check(t, err)
	steward := s.on(lab.Public()).join("steward", tickets[0], 1)
	volunteer := s.on(lab.Public()).join("volunteer", s.invite(founder), 1)
	nodes := s.mesh.Nodes
	check(t, localmesh.AwaitPeers(s.ctx, nodes, 2))
	early := s.invite(founder)

	turns := sized(1, 3)
	file := spins(500*turns, 3, 2)
	want, id := s.try(file), s.publish(founder, file)
	var slowest time.Duration
	for _, n := range slices.Repeat(nodes, turns) {
		s.await(n, id, underWay)
		began := time.Now()
		s.restart(n, 1)
		check(t, localmesh.AwaitPeers(s.ctx, nodes, 2))
		s.awaitMore(n, id, 1)
		slowest = max(slowest, time.Since(began))
	}
	t.Logf("a killed node was connected and had new results within %.1f s", slowest.Seconds())
	founder.Kill()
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
