package mesh

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	natpmp "github.com/jackpal/go-nat-pmp"
	"github.com/libp2p/go-libp2p/core/network"
	basichost "github.com/libp2p/go-libp2p/p2p/host/basic"
	"github.com/libp2p/go-netroute"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

const (
	pmpTimeout, pmpRenewal, pmpLife = time.Second, time.Minute, 3 * time.Minute
	// A node with no mapping looks for a router again, and sooner if it has just lost one.
	firstSearch, lastSearch = time.Minute, 30 * time.Minute
)

// mapPorts has the router forward the listening ports, by NAT-PMP or else UPnP.
func (m *Mesh) mapPorts() {
	for patience := lastSearch; m.ctx.Err() == nil; {
		mapped := m.mapByPMP()
		if m.setMapped(mapped); len(mapped) == 0 {
			m.mapByUPnP(patience)
			patience = min(2*patience, lastSearch)
			continue
		}
		patience = firstSearch
		select {
		case <-m.ctx.Done():
		case <-m.lan.remap:
		case <-time.After(pmpRenewal):
		}
	}
}

func (m *Mesh) setMapped(mapped []ma.Multiaddr) {
	mapped = slices.DeleteFunc(mapped, manet.IsIPUnspecified) // a router that is offline
	slices.SortFunc(mapped, ma.Multiaddr.Compare)
	m.own.edit(func(w *whereabouts) { w.mapped = mapped })
}

// mapByPMP asks for the ports that the node has, so tickets outlast a restart.
// libp2p has NAT-PMP too, but on Linux it never finds the gateway.
func (m *Mesh) mapByPMP() (mapped []ma.Multiaddr) {
	routes, err := netroute.New()
	if err != nil {
		return nil
	}
	// This only reads the routing table, for an address that is on no real network.
	_, gateway, _, err := routes.Route(net.IPv4(192, 88, 99, 1))
	if err != nil || gateway == nil {
		return nil
	}
	router := natpmp.NewClientWithTimeout(gateway, pmpTimeout)
	outer, err := router.GetExternalAddress()
	if err != nil {
		return nil
	}
	for _, a := range (mappable{m.swarm}).ListenAddresses() {
		kind := a[1].Protocol().Name
		port, _ := strconv.Atoi(a[1].Value())
		if granted, err := router.AddPortMapping(kind, port, port, int(pmpLife.Seconds())); err == nil {
			ip := net.IP(outer.ExternalIPAddress[:])
			mapped = append(mapped, ma.Join(ma.StringCast(fmt.Sprintf("/ip4/%s/%s/%d", ip, kind, granted.MappedExternalPort)), a[2:]))
		}
	}
	return mapped
}

// mapByUPnP returns when it is time to look for a router again, which libp2p does only once.
func (m *Mesh) mapByUPnP(patience time.Duration) {
	ports := mappable{m.swarm}
	manager := basichost.NewNATManager(ports)
	defer func() {
		// Closing waits for a router that may be gone.
		if !m.spawn(func() { manager.Close() }) {
			manager.Close()
		}
	}()
	ticker := time.NewTicker(watchPeriod)
	defer ticker.Stop()
	for worked := time.Now(); time.Since(worked) < patience; {
		select {
		case <-m.ctx.Done():
			return
		case <-m.lan.remap:
			return
		case <-ticker.C:
		}
		var mapped []ma.Multiaddr
		for _, a := range ports.ListenAddresses() {
			if outer := manager.GetMapping(a); outer != nil {
				mapped, worked = append(mapped, outer), time.Now()
			}
		}
		m.setMapped(mapped)
	}
}

// mappable hides the IPv6 ports, which libp2p would map as if they were IPv4 ones.
type mappable struct{ network.Network }

func (n mappable) ListenAddresses() []ma.Multiaddr {
	return ma.FilterAddrs(n.Network.ListenAddresses(), dialable, func(a ma.Multiaddr) bool {
		return a[0].Code() == ma.P_IP4 && !manet.IsIPLoopback(a)
	})
}
