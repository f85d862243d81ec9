package e2e

import (
	"archive/zip"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/cmd/internal/netlab"
)

// awaitFinding waits until a node's doctor says something.
func (s scene) awaitFinding(n *device, name, level, words string) {
	s.Helper()
	var found []client.Finding
	defer func() {
		if s.Failed() {
			text, _ := json.MarshalIndent(found, "", " ")
			s.Logf("the doctor of %s says %s", n.Name, text)
		}
	}()
	s.awaitThat("a finding with "+words, func() bool {
		now, err := n.Doctor(s.ctx)
		if err == nil {
			found = now
		}
		return slices.ContainsFunc(now, func(f client.Finding) bool {
			return f.Check == name && f.Level == level && strings.Contains(f.Detail, words)
		})
	})
}

func (s scene) ticketWarning(n *device) (ticket, warning string) {
	s.Helper()
	tickets, warning, err := n.InviteWithWarning(s.ctx, client.Invitation{})
	check(s, err)
	return tickets[0], warning
}

func TestDoctorAndInviteBehindANAT(t *testing.T) {
	s, lab := newLab(t)
	founder := s.on(lab.NAT(netlab.RandomPorts).Host()).found("founder", 0)
	ticket, warning := s.ticketWarning(founder)
	if !strings.Contains(warning, "only on this network") || !strings.Contains(warning, "--announce") {
		t.Errorf("behind a NAT, the warning is %q", warning)
	}
	s.awaitFinding(founder, "reach", "note", "works only on this network")
	s.awaitFinding(founder, "mapping", "note", "no router")

	// The warning is right: a public host cannot use the ticket, and its doctor says why.
	public := s.on(lab.Public()).join("public", ticket, 0)
	s.awaitFinding(public, "members", "problem", "/ip4/192.168.")
	s.refused(public, "found 1 problem", "doctor")

	// Once the founder has dialled it, that member makes the whole mesh reachable.
	check(t, founder.Restart(s.ctx, 0, "--peer", s.addrOf(public)))
	s.awaitFinding(founder, "reach", "ok", `through "public"`)
	s.awaitThat("the warning ends", func() bool {
		ticket, warning = s.ticketWarning(founder)
		return warning == ""
	})
	far := s.on(lab.NAT(netlab.RandomPorts).Host()).join("far", ticket, 0)
	s.awaitFinding(far, "relays", "note", `"founder", through "public"`)
	if peers := s.run(far, "peers"); !strings.Contains(peers, " relayed ") || !strings.Contains(peers, " direct ") {
		t.Errorf("its peers are:\n%s", peers)
	}
	s.run(far, "doctor")

	// A revocation reaches a device that is only relayed.
	s.run(founder, "revoke", s.id(far))
	s.awaitRevoked(far)
}

func TestManyInvitesAndALongHistory(t *testing.T) {
	needLong(t)
	s := newScene(t)
	founder, _ := s.gather(2)
	timed := func(args ...string) string {
		began := time.Now()
		out := s.run(founder, args...)
		t.Logf("covey %s: %v", strings.Join(args, " "), time.Since(began).Round(time.Millisecond))
		return out
	}
	for range 100 {
		s.await(founder, s.publish(founder, sums(20_000, 1)), completed)
	}
	timed("invites")
	timed("invite", "--name", "class", "--count", "10000")
	if lines := strings.Count(timed("invites"), "\n"); lines != 10_003 {
		t.Errorf("%d invites are listed", lines)
	}
	s.restart(founder, 0)
	if work := s.listed(founder, "volunteer 1").Computed; work < 2_000_000 {
		t.Errorf("after a restart, a voter on all of 2,000,000 blocks has computed %d", work)
	}
	timed("revoke", "class#9999")
	timed("revoke", "volunteer 1")
}

// The first release's headers name only a voter, and it kept no list of devices.
func TestInvitesOfAnOldDataFolder(t *testing.T) {
	s := newScene(t)
	folder, err := zip.OpenReader("testdata/format1.zip")
	check(t, err)
	defer folder.Close()
	old := s.found("old", 0)
	old.Kill()
	check(t, os.RemoveAll(old.Dir()))
	check(t, os.CopyFS(old.Dir(), folder))
	s.restart(old, 0)

	var listed, computed uint64
	all := reported[[]client.Invite](s, old, "invites")
	for _, i := range all {
		if listed += i.Computed; len(i.Devices) == 0 || i.Role == "unknown" {
			t.Errorf("an invite is listed as %+v", i)
		}
	}
	for _, name := range []string{"done", "sealed"} {
		computed += s.status(old, name).Computed
	}
	if len(all) < 2 || listed != computed || computed == 0 {
		t.Errorf("%d invites have %d of the %d computations", len(all), listed, computed)
	}
}
