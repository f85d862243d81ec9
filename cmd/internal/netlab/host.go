package netlab

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
)

// Host is a device with one link, eth0.
type Host struct {
	*namespace
	network   *Network
	port      string // the other end of eth0
	addresses []netip.Addr
	etc       string // the folder that has its hosts and resolv.conf
}

// Host adds a host to the network.
func (n *Network) Host() *Host {
	h := &Host{namespace: n.lab.namespace(), etc: n.lab.t.TempDir()}
	h.SetHosts("")
	h.SetResolver(netip.MustParseAddr("127.0.0.1"))
	h.plug(n)
	n.lab.hosts = append(n.lab.hosts, h)
	return h
}

func (h *Host) plug(n *Network) {
	h.network, h.port, h.addresses = n, fmt.Sprintf("port%d.%d", n.number, n.assigned), n.assign()
	// Frames of the usual size, so that losing and counting them is true to life.
	n.in.ip(fmt.Sprintf("link add %s master %s gso_max_segs 1 up type veth peer name eth0 gso_max_segs 1 netns %s", h.port, n.Bridge, h.path()))
	h.Up()
}

// IP returns the host's IPv4 address.
func (h *Host) IP() netip.Addr { return h.addresses[0] }

// IP6 returns a public host's IPv6 address.
func (h *Host) IP6() netip.Addr { return h.addresses[1] }

// Down takes the link down, and the host's addresses with it.
func (h *Host) Down() { h.ip("link set eth0 down", "address flush dev eth0") }

// Up undoes Down.
func (h *Host) Up() {
	h.addAddresses("eth0", h.addresses)
	lines := []string{"link set eth0 up"}
	for _, gateway := range h.network.addresses(1) {
		lines = append(lines, fmt.Sprintf("route replace default via %s dev eth0", gateway))
	}
	h.ip(lines...)
}

// OnlyIPv6 takes away a public host's IPv4 address, until its link next comes up.
func (h *Host) OnlyIPv6() { h.ip(fmt.Sprintf("address delete %s/24 dev eth0", h.IP())) }

// Readdress gives the host, or router, new addresses in the same network.
func (h *Host) Readdress() {
	h.Down()
	h.addresses = h.network.assign()
	h.Up()
}

// Move unplugs the host and plugs it into another network. Its counters start again.
func (h *Host) Move(to *Network) {
	h.ip("link delete eth0")
	h.plug(to)
}

// Traffic returns the bytes that have crossed the link, headers included.
func (h *Host) Traffic() (received, sent uint64) {
	var links [1]struct {
		Stats64 struct{ Rx, Tx struct{ Bytes uint64 } }
	}
	h.lab.check(json.Unmarshal([]byte(h.Run("ip", "-json", "-statistics", "link", "show", "eth0")), &links))
	return links[0].Stats64.Rx.Bytes, links[0].Stats64.Tx.Bytes
}

// SetHosts replaces the host's /etc/hosts, for running commands too. It always has localhost.
func (h *Host) SetHosts(lines string) { h.write("hosts", "127.0.0.1 localhost\n"+lines) }

// SetResolver names the host's DNS server, which at first is its own loopback.
func (h *Host) SetResolver(server netip.Addr) { h.write("resolv.conf", "nameserver "+server.String()) }

func (h *Host) write(name, text string) {
	h.lab.check(os.WriteFile(filepath.Join(h.etc, name), []byte(text+"\n"), 0o644))
}

// Command is exec.Command in the host. The program keeps the ID of the process that is started.
func (h *Host) Command(program string, args ...string) *exec.Cmd {
	const script = `for f in hosts resolv.conf; do mount -n --bind "$0/$f" /etc/$f || exit; done; exec "$@"`
	return h.command(append([]string{"unshare", "--mount", "sh", "-c", script, h.etc, program}, args...)...)
}

// Run runs a program in the host, and returns its output.
func (h *Host) Run(program string, args ...string) string {
	h.lab.t.Helper()
	out, err := localmesh.Output(h.lab.t.Context(), h.Command(program, args...))
	h.lab.check(err)
	return out
}

// Start runs a program in the host until the test ends.
func (h *Host) Start(program string, args ...string) *localmesh.Process {
	p, err := localmesh.Start(h.Command(program, args...))
	h.lab.check(err)
	h.lab.t.Cleanup(p.Kill)
	return p
}
