package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
	"github.com/covey-mesh/covey/cmd/internal/netlab"
)

// watchedGroup is the group ID that tells one node's packets from the rest of its host's.
const watchedGroup = "4242"

type watchedHost struct{ *netlab.Host }

func (h watchedHost) Command(program string, args ...string) *exec.Cmd {
	return h.Host.Command("setpriv", append([]string{"--regid", watchedGroup, "--keep-groups", program}, args...)...)
}

// The node hears of other addresses from its ticket, from --peer, and from a member on its own device.
func TestLoopbackNodeSendsNothingElsewhere(t *testing.T) {
	s, lab := newLab(t)
	host, elsewhere := lab.Public(), lab.Public()
	host.SetResolver(elsewhere.IP())
	host.Run("nft", `table inet watch {
		counter away {}
		counter home {}
		chain leaving {
			type filter hook output priority filter
			meta skgid `+watchedGroup+` oifname != "lo" counter name away
			meta skgid `+watchedGroup+` oifname "lo" counter name home
		}
	}`)
	far := s.on(elsewhere).found("far", 0)
	near := s.on(host).join("near", s.invite(far), 1)
	check(t, localmesh.AwaitPeers(s.ctx, s.mesh.Nodes, 1))
	ofFar, err := far.Info(s.ctx)
	check(t, err)
	ofNear, err := near.Info(s.ctx)
	check(t, err)

	s.mesh.Host = watchedHost{host}
	confined := s.join("confined", s.invite(far), 0, "--listen", localmesh.Listen, "--listen", "/ip4/127.0.0.1/udp/0/quic-v1",
		"--peer", ofNear.Addrs[len(ofNear.Addrs)-1], "--peer", ofFar.Addrs[0], "--peer", "/dns/far.example.org/tcp/4001/p2p/"+ofFar.ID)
	s.works(4, confined, near, far)
	s.awaitDoctor(confined, "listens only on loopback")

	for counter, silent := range map[string]bool{"away": true, "home": false} {
		if got := host.Run("nft", "list counter inet watch "+counter); strings.Contains(got, "packets 0 ") != silent {
			t.Error(got)
		}
	}
}
