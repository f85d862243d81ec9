package e2e

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
	"github.com/covey-mesh/covey/cmd/internal/netlab"
)

// Back means that the laptop has computed a new project, and a publisher behind another NAT has the result.
func TestNodeIsBackAfterASleepOrAMove(t *testing.T) {
	type change func(s scene, lab *netlab.Lab, home *netlab.Network, h *netlab.Host, n *device)
	sleep := func(length time.Duration) change {
		return func(s scene, _ *netlab.Lab, home *netlab.Network, h *netlab.Host, n *device) {
			check(s, n.Freeze())
			h.Down()
			time.Sleep(length)
			home.Router.Readdress()
			h.Up()
			check(s, n.Thaw())
		}
	}
	changes := map[string]change{
		"another network": func(_ scene, lab *netlab.Lab, _ *netlab.Network, h *netlab.Host, _ *device) {
			h.Move(lab.NAT(netlab.RandomPorts))
		},
	}
	if *long {
		changes["new address"] = func(_ scene, _ *netlab.Lab, _ *netlab.Network, h *netlab.Host, _ *device) { h.Readdress() }
		changes["router's new address"] = func(_ scene, _ *netlab.Lab, home *netlab.Network, _ *netlab.Host, _ *device) { home.Router.Readdress() }
		// The others' connections outlast the first, and not the second.
		changes["nap"], changes["sleep"] = sleep(8*time.Second), sleep(45*time.Second)
	}
	for name, change := range changes {
		for transport, listen := range map[string]string{"TCP": "/ip4/0.0.0.0/tcp/0", "QUIC": "/ip4/0.0.0.0/udp/0/quic-v1"} {
			t.Run(name+" over "+transport, func(t *testing.T) {
				s, lab := newLab(t)
				home := lab.NAT(netlab.KeepPorts)
				host := home.Host()
				relay := s.on(lab.Public()).found("relay", 0, "--listen", listen)
				publisher := s.on(lab.NAT(netlab.KeepPorts).Host()).join("publisher", s.invite(relay), 0)
				laptop := s.on(host).join("laptop", s.invite(relay), 1)
				check(t, localmesh.AwaitPeers(s.ctx, s.mesh.Nodes, 2))
				s.works(1, publisher, laptop)
				if *long {
					// An idle node is the slowest to notice.
					time.Sleep(6 * time.Second)
				}

				change(s, lab, home, host, laptop)
				s.awaitBack(publisher)
				check(t, localmesh.AwaitPeers(s.ctx, s.mesh.Nodes, 2))
			})
		}
	}
}

// The sleeper cannot dial the others, which still have each other.
func TestReachableMemberIsBackAfterASleep(t *testing.T) {
	needLong(t)
	s, lab := newLab(t)
	host := lab.Public()
	relay := s.on(host).found("relay", 0)
	first := s.on(lab.NAT(netlab.KeepPorts).Host()).join("first", s.invite(relay), 1)
	second := s.on(lab.NAT(netlab.KeepPorts).Host()).join("second", s.invite(relay), 1)
	s.awaitLink(first, second, "direct")
	check(t, relay.Freeze())
	host.Down()
	time.Sleep(75 * time.Second)
	host.Up()
	check(t, relay.Thaw())
	s.awaitBack(relay)
}

// awaitBack times a project of one task, which other nodes must compute.
func (s scene) awaitBack(publisher *device) {
	s.Helper()
	began := time.Now()
	s.await(publisher, s.publish(publisher, "kernel = 'sum'\nverify.quorum = 1\nparams.a = 1"), completed)
	took := time.Since(began)
	if s.Logf("back in %.1f s", took.Seconds()); *long && took > 10*time.Second {
		s.Error("that is over 10 s")
	}
}

func TestCheckpointsCrossARelay(t *testing.T) {
	s, lab := newLab(t)
	// The relay is another voter, so it is sent none of them.
	publisher := s.on(lab.Public()).found("publisher", 0)
	ticket := s.invite(publisher)
	first := s.on(lab.NAT(netlab.RandomPorts).Host()).join("first", ticket, 1)
	heir := s.on(lab.NAT(netlab.RandomPorts).Host()).join("heir", ticket, 0)
	s.awaitLink(first, heir, "relayed")
	id := s.publish(publisher, s.guest("params = { do = 'walk', n = 1e6 }\nlimits.checkpoint = '0.2s'"))
	check(t, localmesh.Until(s.ctx, func() (bool, error) { return len(checkpointsOn(heir, id)) >= 2, nil }))
}

var idle = flag.Duration("idle", 2*time.Minute, "how long to measure idle traffic")

// Looks for members come every ten minutes, so the default time misses them. It
// leaves 1 MB an hour for them instead.
func TestIdleTraffic(t *testing.T) {
	needLong(t)
	const size, settle, looks = 20, 20 * time.Second, 1e6
	measured, allowed := *idle, 5e6
	if measured < 20*time.Minute {
		allowed -= looks
	}
	for name, place := range map[string]func(*netlab.Lab) func() *netlab.Host{
		"relayed": func(lab *netlab.Lab) func() *netlab.Host {
			return func() *netlab.Host { return lab.NAT(netlab.RandomPorts).Host() }
		},
		"punched": func(lab *netlab.Lab) func() *netlab.Host {
			return func() *netlab.Host { return lab.NAT(netlab.KeepPorts).Host() }
		},
		"one network": func(lab *netlab.Lab) func() *netlab.Host { return lab.NAT(netlab.KeepPorts).Host },
	} {
		t.Run(name, func(t *testing.T) {
			s, lab := newLab(t)
			s.ctx = t.Context()
			hosts, host := []*netlab.Host{lab.Public()}, place(lab)
			relay := s.on(hosts[0]).found("relay", 0)
			for i := 1; i < size; i++ {
				hosts = append(hosts, host())
				s.on(hosts[i]).join(fmt.Sprint("node ", i), s.invite(relay), 1)
			}
			check(t, localmesh.AwaitPeers(s.ctx, s.mesh.Nodes, size-1))
			s.works(1, relay)
			time.Sleep(settle)

			rates := make([]float64, size)
			count := func(sign float64) {
				for i, h := range hosts {
					received, sent := h.Traffic()
					rates[i] += sign * float64(received+sent) / measured.Hours()
				}
			}
			count(-1)
			time.Sleep(measured)
			count(1)
			t.Logf("MB an hour: the relay %.2f, the others %.2f to %.2f", rates[0]/1e6, slices.Min(rates[1:])/1e6, slices.Max(rates[1:])/1e6)
			if slices.Max(rates) > allowed {
				t.Errorf("that is over %.0f MB", allowed/1e6)
			}
			check(t, localmesh.AwaitPeers(s.ctx, s.mesh.Nodes, size-1))
		})
	}
}
