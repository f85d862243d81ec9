package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/cmd/internal/localmesh"
	"github.com/covey-mesh/covey/workpool/project"
)

// reported runs a command with --json.
func reported[T any](s scene, n *device, args ...string) (value T) {
	s.Helper()
	check(s, json.Unmarshal([]byte(s.run(n, append(args, "--json")...)), &value))
	return value
}

func (s scene) awaitThat(what string, holds func() bool) {
	s.Helper()
	if err := localmesh.Until(s.ctx, func() (bool, error) { return holds(), nil }); err != nil {
		s.Fatalf("never happened: %s", what)
	}
}

// listed returns the first invite of a name that a node lists, or one with no voter.
func (s scene) listed(n *device, name string) client.Invite {
	s.Helper()
	all, err := n.Invites(s.ctx)
	check(s, err)
	return append(slices.DeleteFunc(all, func(i client.Invite) bool { return i.Name != name }), client.Invite{})[0]
}

func (s scene) joinAs(inviter *device, name string, cores int, flags ...string) *device {
	s.Helper()
	return s.join(name, s.run(inviter, append([]string{"invite", "--name", name}, flags...)...), cores)
}

// awaitRevoked waits until a node knows that it is out, and has no peer left.
func (s scene) awaitRevoked(n *device) {
	s.Helper()
	s.awaitThat(n.Name+" learns that it is revoked", func() bool {
		info, err := n.Info(s.ctx)
		check(s, err)
		return info.Revoked && info.Peers == 0 && info.State == "paused" && strings.Contains(n.Stderr(), "its invite was revoked")
	})
}

func (s scene) addrOf(n *device) string {
	s.Helper()
	return reported[client.Info](s, n, "info").Addrs[0]
}

func TestRevokeInMidProject(t *testing.T) {
	s := newScene(t)
	founder := s.found("founder", 0)
	ada, bob := s.joinAs(founder, "Ada", 1), s.joinAs(founder, "Bob", 1)
	small, large := spins(6, 1, 2), spins(120, 5, 2)
	finished := s.publish(founder, small)
	digest := s.finish(finished, s.try(small), founder, ada, bob).Digest
	absent := s.joinAs(founder, "absent", 0)
	s.await(absent, finished, completed)

	id := s.publish(founder, large)
	s.await(absent, id, underWay)
	check(t, bob.Freeze())
	absent.Kill()
	if status := s.await(founder, id, underWay); status.State != project.Running {
		t.Fatalf("the project was %s before Ada could be revoked", status.State)
	}
	ada.Kill() // so that the rest of it waits
	check(t, bob.Thaw())
	if work := s.listed(founder, "Ada"); work.Computed <= 6 || len(work.Devices) != 1 || work.Devices[0].Name != "Ada" {
		t.Errorf("Ada is listed as %+v", work)
	}

	r := reported[client.Revocation](s, founder, "revoke", "Ada")
	if !r.Delivered || r.Already || r.Standing == 0 || len(r.Invites) != 1 {
		t.Errorf("revoking gave %+v", r)
	}
	// Every verified block rested on her vote.
	undone := func(status project.Status) bool { return status.Verified == 0 }
	s.await(founder, id, undone)
	s.await(bob, id, undone)
	if again := reported[client.Revocation](s, founder, "revoke", "Ada"); !again.Already {
		t.Errorf("revoking again gave %+v", again)
	}

	// A node that was off learns it from a member, and that survives a restart with nobody to ask.
	spare, second := s.invite(founder), s.run(founder, "invite", "--name", "Ada")
	founder.Kill()
	s.restart(absent, 0)
	s.await(absent, id, undone)
	bob.Kill()
	s.restart(absent, 0)
	if status := s.status(absent, id); !undone(status) || !s.listed(absent, "Ada").Revoked {
		t.Errorf("after a restart, the status is %+v", status)
	}
	check(t, ada.Restart(s.ctx, 1, "--peer", s.addrOf(absent)))
	s.awaitRevoked(ada)
	if strings.Contains(absent.Stderr(), "INFO connected") {
		t.Error("a revoked device was admitted after a restart")
	}
	s.refused(ada, "revoked by the founder", "publish", s.file(small))
	s.refused(ada, "found 1 problem", "doctor")
	absent.Kill()
	s.restart(ada, 1)
	s.awaitRevoked(ada)

	// With a new ticket she is a new voter, in the same folder.
	s.restart(bob, 1)
	s.restart(absent, 0)
	s.restart(founder, 0)
	ada.Kill()
	ada = s.rejoin(ada, second)
	s.finish(id, s.try(large), founder, bob, absent, ada, s.join("newcomer", spare, 0))
	for _, n := range s.mesh.Nodes {
		if status := s.await(n, finished, completed); status.Digest != digest {
			t.Errorf("on %s the finished project has digest %s, not %s", n.Name, status.Digest, digest)
		}
	}
}

// rejoin takes a ticket in a node's own folder, and starts the node again.
func (s scene) rejoin(n *device, ticket string) *device {
	s.Helper()
	cmd := exec.Command(binary, "join", "-", "--listen", localmesh.Listen, "--api", "127.0.0.1:0", "--cores", "0")
	cmd.Env, cmd.Stdin = n.Environ(), strings.NewReader(ticket)
	p, err := localmesh.Start(cmd)
	check(s, err)
	defer p.Kill()
	s.awaitThat("it joins again", func() bool { return !p.Running() || strings.Contains(p.Stderr(), "INFO started") })
	if !p.Running() {
		s.Fatal(p.Stderr())
	}
	p.Kill()
	s.restart(n, 1)
	return n
}

func TestRevokingAStewardCoversThoseBelow(t *testing.T) {
	s := newScene(t)
	founder := s.found("founder", 0)
	ada := s.joinAs(founder, "Ada", 0)
	steward := s.joinAs(founder, "Sam", 0, "--steward")
	one, two := s.joinAs(steward, "one", 0), s.joinAs(steward, "two", 0)
	unused := s.invite(steward)
	check(t, localmesh.AwaitPeers(s.ctx, s.mesh.Nodes, 4))
	if i := s.listed(ada, "two"); i.By != "Sam" || i.Role != "member" || !i.Devices[0].Connected {
		t.Errorf("a member lists %+v", i)
	}
	s.refused(ada, "only the founder or a steward", "revoke", "one")
	s.refused(steward, "a steward above it", "revoke", "Ada")
	s.refused(steward, "a steward above it", "revoke", "Sam")
	s.refused(steward, "founder cannot be revoked", "revoke", "founder")

	s.run(steward, "revoke", s.id(one))
	s.awaitRevoked(one)
	id := s.publish(two, sums(10, 1))
	s.await(founder, id, arrived)
	r := reported[client.Revocation](s, founder, "revoke", s.listed(founder, "Sam").Voter[:8])
	if len(r.Invites) != 3 || r.Invites[0].Name != "Sam" || !slices.Equal(r.Cancelled, []string{id}) || !r.Delivered {
		t.Errorf("revoking gave %+v", r)
	}
	if peers := reported[[]client.Peer](s, founder, "peers"); len(peers) != 1 || peers[0].Name != "Ada" || peers[0].Connection != "direct" {
		t.Errorf("the founder's peers are %+v", peers)
	}
	s.awaitRevoked(steward)
	s.awaitRevoked(two)
	s.refused(steward, "cannot invite, because its invite was revoked", "invite")
	s.await(ada, id, func(status project.Status) bool { return status.State == project.Cancelled })
	s.awaitRevoked(s.join("late", unused, 0, "--peer", s.addrOf(ada)))
	if strings.Contains(ada.Stderr(), "name=late") {
		t.Error("a ticket from a revoked steward was admitted")
	}
}

func TestOpenInvites(t *testing.T) {
	s := newScene(t)
	publisher := s.found("publisher", 0)
	ticket := s.run(publisher, "invite", "--open", "--name", "public")
	crowd := []*device{s.join("a", ticket, 1), s.join("b", ticket, 1), s.join("c", ticket, 1)}
	if info := reported[client.Info](s, crowd[0], "info"); info.Role != "open" || info.Steward {
		t.Errorf("its info is %+v", info)
	}
	ordinary := spins(4, 1, 1)
	s.refused(crowd[0], "joined with an open invite", "publish", s.file(ordinary))
	s.refused(crowd[0], "only the founder or a steward", "invite")
	id := s.publish(publisher, ordinary)

	// The publisher has no core yet, so what is verified is the crowd's own work.
	file := spins(30, 1, 2) + "crowd = true\n"
	crowded := s.publish(publisher, file)
	s.await(publisher, crowded, func(status project.Status) bool { return status.Verified == status.Blocks })
	for _, n := range append(crowd, publisher) {
		if status := s.await(n, id, arrived); status.Computed > 0 || status.Verified > 0 {
			t.Errorf("%s has votes in an ordinary project: %+v", n.Name, status)
		}
	}
	s.restart(publisher, 1)
	if status := s.finish(crowded, s.try(file), s.mesh.Nodes...); !status.Crowd {
		t.Errorf("its status is %+v", status)
	}
	if i := s.listed(publisher, "public"); i.Role != "open" || len(i.Devices) != 3 || i.Computed < 60 {
		t.Errorf("the invite is listed as %+v", i)
	}

	s.run(publisher, "revoke", ticket)
	for _, n := range crowd {
		s.awaitRevoked(n)
	}
	s.finish(crowded, s.try(file), publisher)
}

func TestBackupRestoresTheFounder(t *testing.T) {
	s := newScene(t)
	founder := s.found("founder", 0)
	ada, bob := s.joinAs(founder, "Ada", 1), s.joinAs(founder, "Bob", 1)
	file := spins(4, 1, 2)
	id := s.publish(founder, file)
	s.finish(id, s.try(file), founder, ada, bob)
	was := reported[client.Info](s, founder, "info")
	running := s.run(founder, "backup", "-o", "-")
	founder.Kill()
	path := filepath.Join(t.TempDir(), "founder.ticket")
	s.run(founder, "backup", "-o", path)
	stopped, err := os.ReadFile(path)
	check(t, err)
	check(t, os.RemoveAll(founder.Dir()))

	var heir *device
	for _, ticket := range []string{running, string(stopped)} {
		heir = s.join("heir", ticket, 0)
		if info := reported[client.Info](s, heir, "info"); info.Role != "founder" || info.Mesh != was.Mesh || info.Voter != was.Voter || info.ID == was.ID {
			t.Errorf("restored, its info is %+v", info)
		}
	}
	want := s.try(file)
	s.finish(id, want, heir)
	if r := reported[client.Revocation](s, heir, "revoke", "Ada"); r.Standing == 0 || !r.Delivered {
		t.Errorf("revoking gave %+v", r)
	}
	s.awaitRevoked(ada)
	s.finish(id, want, heir, bob, s.joinAs(heir, "newcomer", 0))
}
