package mesh

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/zeroconf/v2"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/covey-mesh/covey/ledger/record"
)

const (
	// searchTime is enough for two mDNS queries.
	searchTime = 5 * time.Second
	// addrPrefix starts an address in a TXT record, as in libp2p's own mDNS.
	addrPrefix = "dnsaddr="
)

// lan has the signals for what talks to the local network.
type lan struct{ search, moved, remap chan struct{} }

func newLAN() lan {
	return lan{make(chan struct{}, 1), make(chan struct{}, 1), make(chan struct{}, 1)}
}

// serveMDNS answers neighbours always, and searches for them only when told to.
// libp2p's own service searches every minute, which with 20 nodes on a network
// is many times an idle node's allowance of traffic.
func (m *Mesh) serveMDNS() {
	// The name tells this mesh from others without showing its key.
	service := "_covey-" + record.Key(record.Sum(m.Identity.Mesh[:])).String()[:8] + "._udp"
	for m.ctx.Err() == nil {
		server := m.register(service)
		signal(m.lan.search)
		for moved := false; !moved && m.ctx.Err() == nil; {
			select {
			case <-m.ctx.Done():
			case <-m.lan.moved:
				moved = true
			case <-m.lan.search:
				m.search(service)
			}
		}
		if server != nil {
			server.Shutdown()
		}
	}
}

// register returns nil on a network without multicast, which leaves the other ways.
func (m *Mesh) register(service string) *zeroconf.Server {
	addrs := slices.DeleteFunc(m.interfaceAddrs(m.own.get()), manet.IsIPLoopback)
	if len(addrs) == 0 {
		return nil
	}
	var texts []string
	for _, a := range withID(peer.AddrInfo{ID: m.host.ID(), Addrs: first(addrs, maxAddrs)}) {
		texts = append(texts, addrPrefix+a.String())
	}
	// mDNS demands a port and an address, but only the texts are read.
	name := strings.ToLower(rand.Text())
	server, _ := zeroconf.RegisterProxy(name, service, "local", 4001, name, []string{ipOf(addrs[0]).String()}, texts, nil)
	return server
}

func (m *Mesh) search(service string) {
	ctx, cancel := context.WithTimeout(m.own.stay(), searchTime)
	defer cancel()
	entries, done := make(chan *zeroconf.ServiceEntry), make(chan error, 1)
	go func(entries chan<- *zeroconf.ServiceEntry) { done <- zeroconf.Browse(ctx, service, "local", entries) }(entries)
	for room := mostMembers - len(m.roster.members()); ; {
		select {
		case <-done:
			select {
			case <-m.lan.search: // asked for meanwhile
			default:
			}
			return
		case e, open := <-entries:
			if !open {
				entries = nil
			} else if p, ok := neighbour(e.Text); ok && room > 0 && m.absent(p.ID) {
				room--
				m.spawn(func() { m.dial(p) })
			}
		}
	}
}

// neighbour reads an mDNS answer, which anybody on the network may have sent.
func neighbour(texts []string) (p peer.AddrInfo, ok bool) {
	var addrs []ma.Multiaddr
	for _, text := range first(texts, maxAddrs) {
		if a, err := ma.NewMultiaddr(strings.TrimPrefix(text, addrPrefix)); err == nil && !isName(a) && !manet.IsIPLoopback(a) {
			addrs = append(addrs, a)
		}
	}
	if peers := byPeer(addrs); len(peers) > 0 {
		return peers[0], true
	}
	return p, false
}
