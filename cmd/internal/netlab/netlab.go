// Package netlab builds small networks for tests, out of network namespaces.
//
// No link leads from a lab to this machine's own network. The namespaces have no
// names and are held only by open files, so they end with the test, however it ends.
// Methods end the test on an error, and are for the test's own goroutine.
package netlab

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"testing"
)

// Lab is an internet, and the networks and hosts made with it.
type Lab struct {
	t        testing.TB
	internet *namespace
	hosts    []*Host
	serial   int // of the latest network or link
}

// New returns an internet with no hosts. Without the means to make one it skips
// the test, or fails it in CI.
func New(t testing.TB) *Lab {
	t.Helper()
	if err := available(); err != nil {
		const needs = "needs Linux, root, and the programs ip, nft, nsenter and unshare: %v"
		if os.Getenv("CI") != "" {
			t.Fatalf(needs, err)
		}
		t.Skipf(needs, err)
	}
	l := &Lab{t: t}
	l.internet = l.namespace()
	l.internet.forward()
	// What is sent to an unknown address vanishes, with no error to cut a dial short.
	l.internet.ip("route add blackhole 0.0.0.0/0", "route add blackhole ::/0")
	return l
}

func available() error {
	for _, program := range []string{"ip", "nft", "nsenter", "unshare"} {
		if _, err := exec.LookPath(program); err != nil {
			return err
		}
	}
	file, err := newNamespace()
	if err != nil {
		return err
	}
	return file.Close()
}

func (l *Lab) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal("netlab: ", err)
	}
}

func (l *Lab) next() int {
	l.serial++
	return l.serial
}

// Network is one link, which carries multicast. Its gateway has the first address.
type Network struct {
	// Router joins the network to the internet. Only a NAT has one.
	Router *Host
	// Bridge names the network's device in the router.
	Bridge string

	lab      *Lab
	in       *namespace
	number   int
	public   bool
	assigned int
}

func (l *Lab) network(in *namespace, public bool) *Network {
	n := &Network{lab: l, in: in, number: l.next(), public: public}
	if n.number > 255 {
		l.t.Fatal("netlab: the lab is full")
	}
	n.Bridge = fmt.Sprint("lan", n.number)
	// A bridge with no address of its own would change it as hosts come and go.
	in.ip(fmt.Sprintf("link add %s address 02:00:00:00:00:%02x up type bridge mcast_snooping 0", n.Bridge, n.number))
	in.addAddresses(n.Bridge, n.assign())
	return n
}

// addresses returns the network's i-th IPv4 address, then its IPv6 one if it is public.
// The ranges kept for documentation would not do: libp2p knows that they are not public.
func (n *Network) addresses(i int) []netip.Addr {
	if !n.public {
		return []netip.Addr{netip.AddrFrom4([4]byte{192, 168, byte(n.number), byte(i)})}
	}
	return []netip.Addr{netip.AddrFrom4([4]byte{11, 0, byte(n.number), byte(i)}), netip.MustParseAddr(fmt.Sprintf("2a00:0:0:%d::%d", n.number, i))}
}

func (n *Network) assign() []netip.Addr {
	if n.assigned++; n.assigned == 255 {
		n.lab.t.Fatal("netlab: the network is full")
	}
	return n.addresses(n.assigned)
}

// Public adds a host that all can reach, by IPv4 and IPv6. It is alone on its link.
func (l *Lab) Public() *Host { return l.network(l.internet, true).Host() }

// LAN adds a private IPv4 network that leads nowhere.
func (l *Lab) LAN() *Network {
	return l.network(l.namespace(), false)
}

// Ports is how a NAT chooses the outer port of a flow.
type Ports string

const (
	// KeepPorts uses the inner port if it is free, so holes can be punched.
	KeepPorts Ports = ""
	// RandomPorts draws a port for each destination, so they cannot.
	RandomPorts Ports = "fully-random"
)

// NAT adds a private IPv4 network behind a home router. That drops what nobody
// inside asked for, unless a rule added later forwards the port.
func (l *Lab) NAT(ports Ports) *Network {
	router := l.Public()
	router.forward()
	router.nft(`table inet home {
		chain translate { type nat hook postrouting priority srcnat; oifname "eth0" masquerade ` + string(ports) + `; }
		chain unasked { ct state established,related accept; ct status dnat accept; iifname "eth0" meta nfproto ipv4 drop; }
		chain inward { type filter hook input priority filter; jump unasked; }
		chain through { type filter hook forward priority filter; jump unasked; }
	}`)
	n := l.network(router.namespace, false)
	n.Router = router
	return n
}
