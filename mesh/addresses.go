package mesh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/libp2p/go-libp2p/core/control"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// maxAddrs is the most addresses told or kept for one node.
const maxAddrs = 16

var defaultListen = []string{"/ip4/0.0.0.0/tcp/0", "/ip4/0.0.0.0/udp/0/quic-v1", "/ip6/::/tcp/0", "/ip6/::/udp/0/quic-v1"}

// Addresses are where a node listens, what it tells others, and whom it dials first.
type Addresses struct {
	// Listen is empty for every interface, over TCP and QUIC.
	Listen, Announce, Peers []ma.Multiaddr
}

// ParseAddresses reads the values of --listen, --announce and --peer.
func ParseAddresses(listen, announce, peers []string) (a Addresses, err error) {
	parse := func(flag string, texts []string, example string, fits func(ma.Multiaddr) bool) (addrs []ma.Multiaddr) {
		for _, text := range texts {
			addr, bad := ma.NewMultiaddr(text)
			if err == nil && (bad != nil || !fits(addr)) {
				err = fmt.Errorf("%s %.200q is not an address like %s", flag, text, example)
			}
			addrs = append(addrs, addr)
		}
		return addrs
	}
	a.Listen = parse("--listen", listen, "/ip4/0.0.0.0/tcp/4001 or /ip4/0.0.0.0/udp/4001/quic-v1", func(addr ma.Multiaddr) bool {
		return dialable(addr) && manet.IsThinWaist(addr)
	})
	a.Announce = parse("--announce", announce, "/ip4/203.0.113.7/tcp/4001 or /dns/lab.example.org/tcp/4001", dialable)
	a.Peers = parse("--peer", peers, "/ip4/203.0.113.7/tcp/4001/p2p/PEER_ID, which `covey info` shows", func(addr ma.Multiaddr) bool {
		transport, id := peer.SplitAddr(addr)
		return id != "" && dialable(transport)
	})
	return a, err
}

// dialable reports whether an address is a host with a TCP or QUIC port.
func dialable(addr ma.Multiaddr) bool {
	quic := len(addr) == 3 && addr[1].Code() == ma.P_UDP && addr[2].Code() == ma.P_QUIC_V1
	return (quic || isTCP(addr)) && (isName(addr) || addr[0].Code() == ma.P_IP4 || addr[0].Code() == ma.P_IP6)
}

// Probe tries the listen addresses, so that a node can refuse to start before it writes anything.
func (a Addresses) Probe() (err error) {
	for _, addr := range a.Listen {
		var socket io.Closer
		if addr[1].Code() == ma.P_TCP {
			socket, err = manet.Listen(addr)
		} else {
			socket, err = manet.ListenPacket(addr[:2])
		}
		if err != nil {
			return listenError(addr, err)
		}
		socket.Close()
	}
	return nil
}

func listenError(addr ma.Multiaddr, err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	return fmt.Errorf("cannot listen on %s: %s; choose another --listen", addr, strings.TrimPrefix(err.Error(), "bind: "))
}

// listen takes the ports of the last run where it may choose, since those are
// the ones in tickets and in other members' memories.
func (m *Mesh) listen() error {
	wanted := m.Listen
	if len(wanted) == 0 {
		for _, text := range defaultListen {
			wanted = append(wanted, ma.StringCast(text))
		}
	}
	bound := map[string]string{}
	var err error
	for _, addr := range wanted {
		before := m.swarm.ListenAddresses()
		if last, bad := ma.NewMultiaddr(m.Memory.Bound[addr.String()]); bad != nil || m.swarm.Listen(last) != nil {
			// A default may fail, as on a host with no IPv6.
			if failed := m.swarm.Listen(addr); failed != nil {
				err = listenError(addr, failed)
			}
		}
		for _, now := range m.swarm.ListenAddresses() {
			if !ma.Contains(before, now) {
				bound[addr.String()] = now.String()
			}
		}
	}
	m.Memory.Bound = bound
	if len(m.Listen) == 0 && len(bound) > 0 {
		return nil
	}
	return err
}

func withID(p peer.AddrInfo) []ma.Multiaddr {
	if len(p.Addrs) == 0 {
		return nil
	}
	addrs, _ := peer.AddrInfoToP2pAddrs(&p) // fails only for an empty ID
	return addrs
}

func packAddrs(addrs []ma.Multiaddr) (packed [][]byte) {
	for _, a := range addrs {
		packed = append(packed, a.Bytes())
	}
	return packed
}

// unpackAddrs skips addresses of kinds that this release does not know.
func unpackAddrs(packed [][]byte) (addrs []ma.Multiaddr) {
	for _, b := range packed {
		if a, err := ma.NewMultiaddrBytes(b); err == nil {
			addrs = append(addrs, a)
		}
	}
	return addrs
}

func (a Addresses) loopbackOnly() bool {
	return len(a.Listen) > 0 && len(ma.FilterAddrs(a.Listen, manet.IsIPLoopback)) == len(a.Listen)
}

// gater keeps a node from dialling a revoked peer, and one that listens only on
// loopback from dialling anything else.
type gater struct {
	shuns        func(peer.ID) bool
	loopbackOnly bool
}

func (g gater) InterceptAddrDial(_ peer.ID, a ma.Multiaddr) bool {
	return !g.loopbackOnly || manet.IsIPLoopback(a)
}

func (g gater) InterceptPeerDial(p peer.ID) bool          { return !g.shuns(p) }
func (gater) InterceptAccept(network.ConnMultiaddrs) bool { return true }

func (gater) InterceptSecured(network.Direction, peer.ID, network.ConnMultiaddrs) bool {
	return true
}

func (gater) InterceptUpgraded(network.Conn) (bool, control.DisconnectReason) { return true, 0 }

// noResolver keeps a node that listens only on loopback from asking a name server.
type noResolver struct{}

func (noResolver) ResolveDNSAddr(context.Context, peer.ID, ma.Multiaddr, int, int) ([]ma.Multiaddr, error) {
	return nil, nil
}

func (noResolver) ResolveDNSComponent(context.Context, ma.Multiaddr, int) ([]ma.Multiaddr, error) {
	return nil, nil
}
