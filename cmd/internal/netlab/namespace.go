package netlab

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strings"
)

type namespace struct {
	lab  *Lab
	file *os.File
}

func (l *Lab) namespace() *namespace {
	file, err := newNamespace()
	l.check(err)
	l.t.Cleanup(func() { file.Close() })
	ns := &namespace{l, file}
	// An IPv6 address is usable at once, without the search for a duplicate.
	ns.sysctl("ipv6/conf/default/accept_dad", "0")
	// Where br_netfilter is loaded, a router would see frames that only cross a bridge, and not translate them later.
	if _, err := os.Stat("/proc/sys/net/bridge"); err == nil {
		ns.sysctl("bridge/bridge-nf-call-iptables", "0")
	}
	ns.ip("link set lo up")
	return ns
}

func (ns *namespace) path() string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), ns.file.Fd()) }

// Do calls f on a thread that is in the host. A socket that f opens stays there,
// but a goroutine that f starts does not.
func (ns *namespace) Do(f func() error) error { return inNamespace(ns.file, f) }

// Dial connects from the host to an IP address and port.
func (ns *namespace) Dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	// A name would be looked up and dialled by other goroutines, outside the lab.
	if _, err := netip.ParseAddrPort(address); err != nil {
		return nil, err
	}
	err = ns.Do(func() (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

func (ns *namespace) sysctl(name, value string) {
	ns.lab.check(ns.Do(func() error { return os.WriteFile("/proc/sys/net/"+name, []byte(value), 0) }))
}

func (ns *namespace) forward() {
	ns.sysctl("ipv4/ip_forward", "1")
	ns.sysctl("ipv6/conf/all/forwarding", "1")
}

func (ns *namespace) command(args ...string) *exec.Cmd {
	return exec.Command("nsenter", append([]string{"--net=" + ns.path()}, args...)...)
}

func (ns *namespace) feed(script string, args ...string) {
	ns.lab.t.Helper()
	cmd := ns.command(args...)
	cmd.Stdin = strings.NewReader(script + "\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		ns.lab.t.Fatalf("netlab: %s: %v: %s\n%s", args[0], err, out, script)
	}
}

func (ns *namespace) ip(lines ...string) { ns.feed(strings.Join(lines, "\n"), "ip", "-batch", "-") }
func (ns *namespace) nft(script string)  { ns.feed(script, "nft", "-f", "-") }

func (ns *namespace) addAddresses(device string, addresses []netip.Addr) {
	var lines []string
	for _, a := range addresses {
		bits := 64
		if a.Is4() {
			bits = 24
		}
		lines = append(lines, fmt.Sprintf("address replace %s/%d dev %s", a, bits, device))
	}
	ns.ip(lines...)
}
