package mesh

import (
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
)

const (
	// A node looks at its interfaces every watchPeriod. If that takes nap, it has slept.
	watchPeriod, nap = 2 * time.Second, 6 * time.Second

	pulseProtocol = "/covey/pulse/1"
	pulsePeriod   = 5 * time.Second
)

// watch notices a sleep or a change of network. libp2p would take half a minute
// to find that its connections are dead.
func (m *Mesh) watch() {
	ticker := time.NewTicker(watchPeriod)
	defer ticker.Stop()
	for last, links := time.Now(), runningLinks(); ; {
		select {
		case <-m.ctx.Done():
			return
		case <-ticker.C:
		}
		now, before, networks, linksNow := time.Now(), m.own.get().networks, readNetworks(), runningLinks()
		// The monotonic clock stops during a suspend, and the wall clock does not.
		slept := max(now.Sub(last), now.Round(0).Sub(last.Round(0))) > nap
		if slept || !slices.Equal(before, networks) || !slices.Equal(links, linksNow) {
			// Temporary IPv6 addresses come and go on a device that stays where it is.
			left := slices.ContainsFunc(before, func(n netip.Prefix) bool { return n.Addr().Is4() && !slices.Contains(networks, n) })
			m.wake(networks, left)
		}
		last, links = now, linksNow
	}
}

func runningLinks() (indexes []int) {
	interfaces, _ := net.Interfaces()
	for _, i := range interfaces {
		if i.Flags&net.FlagRunning != 0 {
			indexes = append(indexes, i.Index)
		}
	}
	return indexes
}

func (m *Mesh) wake(networks []netip.Prefix, left bool) {
	m.own.edit(func(w *whereabouts) {
		if left {
			*w = whereabouts{}
		}
		w.networks = networks
	})
	if left || len(m.own.get().mapped) == 0 {
		signal(m.lan.remap)
	}
	signal(m.lan.moved)
	m.own.beginStay(m.ctx)
	m.book.hurry()
	m.doubt()
}

// seenAt doubts every connection if a member sees this node at a new address, as when its router has one.
func (m *Mesh) seenAt(p peer.ID, ip netip.Addr) {
	var before netip.Addr
	m.book.edit(p, func(e *entry) { before, e.sees = e.sees, ip })
	if before.Is4() && ip.Is4() && before != ip && time.Since(m.doubted) > nap {
		m.doubted = time.Now()
		m.doubt()
	}
}

// doubt closes the connections that do not answer.
func (m *Mesh) doubt() {
	for _, c := range m.swarm.Conns() {
		m.spawn(func() {
			if !m.answers(c) {
				c.Close()
			}
		})
	}
}

// pulse sends a byte to one reachable member now and then, from behind a NAT.
// Nothing here shows that a router's address has changed, but the next packet
// either moves the connection (QUIC) or has it reset (TCP).
func (m *Mesh) pulse() {
	ticker := time.NewTicker(pulsePeriod)
	defer ticker.Stop()
	var s network.Stream
	for {
		select {
		case <-m.ctx.Done():
			return
		case <-ticker.C:
		}
		if s == nil {
			s = m.openPulse()
		}
		if s != nil {
			if _, err := s.Write([]byte{0}); err != nil {
				s.Reset()
				s = nil
			}
		}
	}
}

func (m *Mesh) openPulse() network.Stream {
	w := m.own.get()
	outside := slices.DeleteFunc(m.roster.members(), func(v *visit) bool {
		l := v.link.get()
		return !l.reachable() || l.observed == nil || w.has(l.observed)
	})
	if len(outside) == 0 {
		return nil
	}
	v := outside[rand.IntN(len(outside))]
	s, _ := m.host.NewStream(network.WithNoDial(v.ctx, "members only"), v.member.ID, pulseProtocol) // the next pulse tries again
	return s
}

func servePulse(s network.Stream) {
	defer s.Reset()
	// A day's worth. The sender then opens another.
	_, _ = io.CopyN(io.Discard, s, int64(24*time.Hour/pulsePeriod))
}
