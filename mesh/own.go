package mesh

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// own is where this node is. It holds for one stay, which a sleep or a change of network ends.
type own struct {
	mu     sync.Mutex // guards the rest
	ctx    context.Context
	cancel context.CancelFunc
	whereabouts
}

type whereabouts struct {
	// networks are the device's addresses, each with its prefix.
	networks []netip.Prefix
	mapped   []ma.Multiaddr
	// The last member to dial in from another network is witness. It came from
	// witnessAddr, and sees this node at outer.
	witness            peer.ID
	witnessAddr, outer ma.Multiaddr
	// open are the ports, with their protocols, that such members have dialled.
	open []ma.Multiaddr
}

func (o *own) get() whereabouts {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.whereabouts
}

func (o *own) edit(change func(*whereabouts)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change(&o.whereabouts)
}

// stay returns a context that ends with the stay, for dials.
func (o *own) stay() context.Context {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.ctx
}

func (o *own) beginStay(ctx context.Context) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.cancel != nil {
		o.cancel()
	}
	o.ctx, o.cancel = context.WithCancel(ctx)
}

func (o *own) dialledBy(c network.Conn, observed ma.Multiaddr) {
	o.edit(func(w *whereabouts) {
		w.witness, w.witnessAddr, w.open = c.RemotePeer(), c.RemoteMultiaddr(), distinct(w.open, []ma.Multiaddr{c.LocalMultiaddr()[1:]})
		if observed != nil {
			w.outer = observed
		}
	})
}

func (o *own) seenBy(p peer.ID, observed ma.Multiaddr) {
	o.edit(func(w *whereabouts) {
		if p == w.witness {
			w.outer = observed
		}
	})
}

// has reports whether an address is on one of the device's interfaces.
func (w whereabouts) has(a ma.Multiaddr) bool {
	ip := ipOf(a)
	return ip.IsLoopback() || slices.ContainsFunc(w.networks, func(n netip.Prefix) bool { return n.Addr() == ip })
}

// place says whether a member's end of a connection is on this device, or on
// another network. A member that does not know that address is behind a NAT.
func (o *own) place(remote ma.Multiaddr, told []ma.Multiaddr) (here, far bool) {
	w, ip := o.get(), ipOf(remote)
	near := slices.ContainsFunc(w.networks, func(n netip.Prefix) bool { return n.Contains(ip) }) &&
		slices.ContainsFunc(told, func(a ma.Multiaddr) bool { return ipOf(a) == ip })
	return w.has(remote), !w.has(remote) && !near
}

// readNetworks lists the device's addresses afresh. libp2p's own list can be a minute old.
func readNetworks() (networks []netip.Prefix) {
	addrs, _ := net.InterfaceAddrs() // a device that will not say can still dial out
	for _, a := range addrs {
		if n, err := netip.ParsePrefix(a.String()); err == nil && !(n.Addr().Is6() && n.Addr().IsLinkLocalUnicast()) {
			networks = append(networks, n)
		}
	}
	return networks
}

// Addrs returns this node's addresses, each ending in its peer ID.
func (m *Mesh) Addrs() []ma.Multiaddr {
	return withID(peer.AddrInfo{ID: m.host.ID(), Addrs: m.ownAddrs()})
}

// ownAddrs puts the announced addresses first and loopback last, so that it is the first to be cut.
func (m *Mesh) ownAddrs() []ma.Multiaddr {
	w := m.own.get()
	outer := w.mapped
	if len(m.Announce)+len(outer) == 0 && w.outer != nil && !w.has(w.outer) {
		// Ports that were forwarded by hand, or by a cloud.
		for _, port := range w.open {
			outer = append(outer, ma.Join(w.outer[:1], port))
		}
	}
	return first(distinct(m.Announce, outer, widestFirst(m.interfaceAddrs(w))), maxAddrs)
}

// interfaceAddrs returns the listen addresses, with each interface's in place of "any".
func (m *Mesh) interfaceAddrs(w whereabouts) (addrs []ma.Multiaddr) {
	for _, listen := range ma.FilterAddrs(m.swarm.ListenAddresses(), dialable) {
		if !manet.IsIPUnspecified(listen) {
			addrs = append(addrs, listen)
			continue
		}
		for _, n := range w.networks {
			if ip, err := manet.FromIP(n.Addr().AsSlice()); err == nil && ip[0].Code() == listen[0].Code() {
				addrs = append(addrs, ma.Join(ip, listen[1:]))
			}
		}
	}
	slices.SortFunc(addrs, ma.Multiaddr.Compare)
	return addrs
}

// scopeOf is what can be said of an address that nobody has tried.
func scopeOf(a ma.Multiaddr) Scope {
	switch {
	case manet.IsIPLoopback(a) || isName(a) && manet.IsPrivateAddr(a): // localhost
		return ThisDevice
	case manet.IsPrivateAddr(a) || strings.HasSuffix(a[0].Value(), ".local"):
		return ThisNetwork
	}
	return Untried
}

func widestFirst(addrs []ma.Multiaddr) []ma.Multiaddr {
	return slices.SortedStableFunc(slices.Values(addrs), func(a, b ma.Multiaddr) int { return cmp.Compare(scopeOf(b), scopeOf(a)) })
}

func isTCP(a ma.Multiaddr) bool { return len(a) == 2 && a[1].Code() == ma.P_TCP }

func isName(a ma.Multiaddr) bool {
	return len(a) > 0 && (a[0].Code() == ma.P_DNS || a[0].Code() == ma.P_DNS4 || a[0].Code() == ma.P_DNS6)
}

// ipOf returns the zero address for a name.
func ipOf(a ma.Multiaddr) netip.Addr {
	ip, _ := manet.ToIP(a)
	addr, _ := netip.AddrFromSlice(ip)
	return addr.Unmap()
}

// distinct joins short lists, without repeats and in order.
func distinct(lists ...[]ma.Multiaddr) (addrs []ma.Multiaddr) {
	for _, a := range slices.Concat(lists...) {
		if !ma.Contains(addrs, a) {
			addrs = append(addrs, a)
		}
	}
	return addrs
}
