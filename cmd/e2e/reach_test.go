package e2e

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/cmd/internal/localmesh"
	"github.com/covey-mesh/covey/cmd/internal/netlab"
)

// awaitLink waits until a node's connection to another is "direct" or "relayed", and returns it.
func (s scene) awaitLink(from, to *device, connection string) (link client.Peer) {
	s.Helper()
	err := localmesh.Until(s.ctx, func() (bool, error) {
		peers, err := from.Peers(s.ctx)
		if i := slices.IndexFunc(peers, func(p client.Peer) bool { return p.Name == to.Name }); i >= 0 {
			link = peers[i]
		}
		return link.Connection == connection, err
	})
	if err != nil {
		s.Fatalf("waiting for a %s connection from %s to %s: %v; the last was %+v", connection, from.Name, to.Name, err, link)
	}
	return link
}

// awaitDoctor waits until `covey doctor` says some words.
func (s scene) awaitDoctor(n *device, words string) {
	s.Helper()
	var report string
	if err := localmesh.Until(s.ctx, func() (bool, error) {
		report, _ = n.Run(s.ctx, "doctor") // it fails while the node is alone
		return strings.Contains(report, words), nil
	}); err != nil {
		s.Fatalf("the doctor of %s never said %q:\n%s", n.Name, words, report)
	}
}

// works has the nodes finish a small project that the first publishes.
func (s scene) works(blocks int, nodes ...*device) {
	s.Helper()
	file := spins(blocks, 1, 1)
	s.finish(s.publish(nodes[0], file), s.try(file), nodes...)
}

func TestSeparateNATsNeedOneReachableMember(t *testing.T) {
	s, lab := newLab(t)
	home := func() *netlab.Host { return lab.NAT(netlab.RandomPorts).Host() }
	relay := s.on(lab.Public()).found("relay", 0)
	publisher := s.on(home()).join("publisher", s.invite(relay), 0)
	first := s.on(home()).join("first", s.invite(relay), 1, "--trust", s.id(publisher))
	second := s.on(home()).join("second", s.invite(relay), 1, "--trust", s.id(publisher))
	if link := s.awaitLink(first, publisher, "relayed"); link.Relay != s.id(relay) {
		t.Errorf("%+v", link)
	}

	input := make([]byte, 20<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(input)
	id := s.run(publisher, "publish", s.folder(map[string]string{
		"covey.toml": "command = ['sh', 'k.sh', '{i}']\nfiles = ['k.sh', 'input']\nblock_size = 1\nparams.i = [1, 2]",
		"k.sh":       "sha256sum <input", "input": string(input),
	}))
	s.await(publisher, id, completed)
	s.finish(id, s.run(publisher, "results", id), first, second)
	if rows := s.rows(publisher, id); len(rows) != 2 || !strings.Contains(fmt.Sprint(rows[1].Output), fmt.Sprintf("%x", sha256.Sum256(input))) {
		t.Errorf("%+v", rows)
	}
	s.awaitLink(first, second, "relayed")
}

func TestEitherReachableMemberMayDie(t *testing.T) {
	s, lab := newLab(t)
	home := func() *netlab.Host { return lab.NAT(netlab.RandomPorts).Host() }
	// Over TCP, others see a killed process go at once. A host that vanishes takes 30 seconds.
	flags := []string{"--listen", "/ip4/0.0.0.0/tcp/4001"}
	if *long {
		flags = nil
	}
	relays := []*device{s.on(lab.Public()).found("founder", 0, flags...), nil}
	publisher := s.on(home()).join("publisher", s.invite(relays[0]), 0)
	worker := s.on(home()).join("worker", s.invite(relays[0]), 1)
	s.awaitLink(worker, publisher, "relayed")
	relays[1] = s.on(lab.Public()).join("spare", s.invite(relays[0]), 0, flags...)

	file := "kernel = 'sum'\nverify.quorum = 1\nparams.a = %d"
	for i, dying := range relays {
		s.awaitLink(publisher, relays[1-i], "direct")
		s.awaitLink(worker, relays[1-i], "direct")
		dying.Kill()
		text := fmt.Sprintf(file, i)
		s.finish(s.publish(publisher, text), s.try(text), publisher, worker)
		other := s.id(relays[1-i])
		check(t, localmesh.Until(s.ctx, func() (bool, error) { return s.awaitLink(worker, publisher, "relayed").Relay == other, nil }))
		if i == 0 {
			check(t, dying.Restart(s.ctx, 0, flags...))
		}
	}
}

func TestClassroomBehindOneAddress(t *testing.T) {
	size := 10 // libp2p's own limit is 8
	if *long {
		size = 40
	}
	s, lab := newLab(t)
	teacher, room := s.on(lab.Public()).found("teacher", 0), lab.NAT(netlab.KeepPorts)
	var class []*device
	for i, ticket := range strings.Fields(s.run(teacher, "invite", "--count", fmt.Sprint(size))) {
		class = append(class, s.on(room.Host()).join(fmt.Sprint("student ", i), ticket, 1, "--trust", s.id(teacher)))
	}
	check(t, localmesh.AwaitPeers(s.ctx, s.mesh.Nodes, size))
	for _, n := range class {
		s.awaitLink(teacher, n, "direct")
	}

	// No task ends until every student has begun one.
	dir := t.TempDir()
	script := fmt.Sprintf(`[ "$1" = 0 ] || { touch "%[1]s/$(readlink /proc/self/ns/net)"; until [ "$(ls '%[1]s' | wc -l)" -ge %d ]; do sleep 1; done; }; echo "$1"`, dir, size)
	id := s.run(teacher, "publish", s.folder(map[string]string{
		"covey.toml": fmt.Sprintf("command = ['sh', 'k.sh', '{i}']\nfiles = ['k.sh']\nblock_size = 1\nparams.i = { from = 0, to = %d }", 2*size),
		"k.sh":       script,
	}))
	digest := s.await(teacher, id, completed).Digest
	for _, n := range class {
		if got := s.await(n, id, completed).Digest; got != digest {
			t.Errorf("%s has digest %s, and the teacher %s", n.Name, got, digest)
		}
	}
}

// A campus has only private addresses, which libp2p on its own would neither relay nor punch with.
func TestHolesArePunched(t *testing.T) {
	for _, where := range []string{"internet", "campus"} {
		t.Run(where, func(t *testing.T) {
			s, lab := newLab(t)
			outside, homes := lab.Public(), []*netlab.Network{lab.NAT(netlab.KeepPorts), lab.NAT(netlab.KeepPorts)}
			if where == "campus" {
				campus := lab.LAN()
				for _, h := range []*netlab.Host{outside, homes[0].Router, homes[1].Router} {
					h.Move(campus)
				}
			}
			relay := s.on(outside).found("relay", 0)
			publisher := s.on(homes[0].Host()).join("publisher", s.invite(relay), 0)
			worker := s.on(homes[1].Host()).join("worker", s.invite(relay), 1)
			if link := s.awaitLink(publisher, worker, "direct"); !strings.Contains(link.Addr, "/"+homes[1].Router.IP().String()+"/udp/") {
				t.Errorf("%+v", link)
			}
			s.awaitLink(worker, publisher, "direct")
			s.awaitDoctor(relay, "outsiders can reach this node")
			s.awaitDoctor(worker, `outsiders can reach the mesh through "relay"`)
			relay.Kill()
			s.works(4, publisher, worker)
		})
	}
}

// The routers offer one protocol each.
func TestRouterMapsAPort(t *testing.T) {
	for protocol, config := range map[string]string{"UPnP": "enable_upnp=yes\nenable_natpmp=no", "NAT-PMP": "enable_upnp=no\nenable_natpmp=yes"} {
		t.Run(protocol, func(t *testing.T) {
			s, lab := newLab(t)
			home := lab.NAT(netlab.RandomPorts)
			s.mapPorts(home, config)
			founder := s.on(home.Host()).found("founder", 0)
			outer := "/ip4/" + home.Router.IP().String() + "/"
			check(t, localmesh.Until(s.ctx, func() (bool, error) {
				info, err := founder.Info(s.ctx)
				return len(info.Addrs) > 1 && strings.HasPrefix(info.Addrs[1], outer), err
			}))
			worker := s.on(lab.NAT(netlab.RandomPorts).Host()).join("worker", s.invite(founder), 1)
			if link := s.awaitLink(worker, founder, "direct"); !strings.HasPrefix(link.Addr, outer) {
				t.Errorf("%+v", link)
			}
			s.awaitDoctor(founder, "outsiders can reach this node")
			s.works(4, founder, worker)
		})
	}
}

// mapPorts runs miniupnpd in a router.
func (s scene) mapPorts(home *netlab.Network, config string) {
	s.Helper()
	needTool(s.T, "miniupnpd")
	home.Router.Run("nft", `table inet filter {
		chain miniupnpd { }
		chain prerouting_miniupnpd { type nat hook prerouting priority dstnat; }
		chain postrouting_miniupnpd { }
	}`)
	file := s.file("ext_ifname=eth0\nlistening_ip=" + home.Bridge + "\nsecure_mode=yes\nipv6_disable=yes\n" + config + "\n")
	p := home.Router.Start("miniupnpd", "-d", "-f", file, "-P", file+".pid")
	check(s, localmesh.Until(s.ctx, func() (bool, error) {
		if !p.Running() {
			return false, fmt.Errorf("miniupnpd ended: %s", p.Stderr())
		}
		return strings.Contains(strings.ToLower(p.Stderr()), "listening"), nil
	}))
}

func TestIPv6Only(t *testing.T) {
	s, lab := newLab(t)
	host := lab.Public()
	host.OnlyIPv6()
	both := s.on(lab.Public()).found("both", 0)
	six := s.on(host).join("six", s.invite(both), 0)
	four := s.on(lab.NAT(netlab.KeepPorts).Host()).join("four", s.invite(both), 1)
	if link := s.awaitLink(both, six, "direct"); !strings.HasPrefix(link.Addr, "/ip6/"+host.IP6().String()) {
		t.Errorf("%+v", link)
	}
	// These two share no protocol.
	s.awaitLink(four, six, "relayed")
	s.works(4, six, four)
}

func TestNamesAreLookedUpAgain(t *testing.T) {
	s, lab := newLab(t)
	server, laptop, other := lab.Public(), lab.NAT(netlab.KeepPorts).Host(), lab.NAT(netlab.KeepPorts).Host()
	flags := []string{"--listen", "/ip4/0.0.0.0/tcp/4001", "--announce", "/dns/lab.test/tcp/4001"}
	founder := s.on(server).found("founder", 0, flags...)
	ticket := s.invite(founder)
	move := func() {
		founder.Kill()
		server.Readdress()
		laptop.SetHosts(server.IP().String() + " lab.test")
		other.SetHosts(server.IP().String() + " alias.test")
		check(t, founder.Restart(s.ctx, 0, flags...))
	}
	reaches := func(n *device) {
		t.Helper()
		check(t, localmesh.Until(s.ctx, func() (bool, error) {
			return strings.Contains(s.awaitLink(n, founder, "direct").Addr, "/"+server.IP().String()+"/"), nil
		}))
	}
	move() // so only the ticket's name is of use
	byTicket := s.on(laptop).join("by ticket", ticket, 1)
	byFlag := s.on(other).join("by flag", ticket, 0, "--peer", "/dns4/alias.test/tcp/4001/p2p/"+s.id(founder))
	reaches(byTicket)
	reaches(byFlag)
	move()
	reaches(byTicket)
	reaches(byFlag)
}

func TestStaleTicketWorksOnOneNetwork(t *testing.T) {
	s, lab := newLab(t)
	lan := lab.LAN()
	host := lab.LAN().Host()
	founder := s.on(host).found("founder", 0)
	ticket := s.invite(founder)
	worker := s.on(lan.Host()).join("worker", ticket, 1)
	host.Move(lan)
	s.awaitLink(worker, founder, "direct")
	late := s.on(lan.Host()).join("late", ticket, 0)
	s.works(4, founder, worker, late)
}
