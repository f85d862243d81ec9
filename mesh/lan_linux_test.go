package mesh

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/core/protocol"
	circuit "github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/proto"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	ma "github.com/multiformats/go-multiaddr"
	"github.com/multiformats/go-multistream"

	"github.com/covey-mesh/covey/ledger/record"
)

// isolated runs the test again in a network namespace of its own, and reports
// whether this is that run. The defaults use mDNS and port mapping.
func isolated(t *testing.T) bool {
	t.Parallel()
	const marker = "COVEY_TEST_IN_NAMESPACE"
	if os.Getenv(marker) != "" {
		return true
	}
	const lan = "ip link set lo up && ip link add lan0 type veth peer name lan1 && " +
		"ip addr add 192.168.77.1/24 dev lan0 && ip link set lan0 up && ip link set lan1 up"
	inNamespace := func(script string) ([]byte, error) {
		cmd := exec.Command("unshare", "--net", "--map-root-user", "sh", "-c", script, os.Args[0])
		cmd.Env = append(os.Environ(), marker+"=1")
		return cmd.CombinedOutput()
	}
	if out, err := inNamespace(lan); err != nil && os.Getenv("CI") == "" {
		t.Skipf("needs unshare, ip, and the right to make a network namespace: %v: %s", err, out)
	}
	if out, err := inNamespace(lan + ` && exec "$0" -test.run '^` + t.Name() + `$'`); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return false
}

func TestDefaultsFindNeighboursByMDNS(t *testing.T) {
	if !isolated(t) {
		return
	}
	a, b := start(t, Config{Identity: invited()}, manifest), start(t, Config{Identity: invited()})
	stranger := start(t, Config{Identity: record.Found(record.NewSecret(), record.NewSecret())})
	eventually(t, "the neighbour catches up", b.holds(1))
	if !a.sees(1)() || !stranger.sees(0)() {
		t.Errorf("members: %v and %v", a.Members(), stranger.Members())
	}
}

// deaf starts a member that can only dial out, and has it join through another.
func deaf(t *testing.T, relay *member, port int) *member {
	listen := []ma.Multiaddr{ma.StringCast(fmt.Sprint("/ip4/192.168.77.1/tcp/", port))}
	m := &member{catalog: NewCatalog(), records: map[record.ID]*record.Record{}}
	var err error
	if m.Mesh, err = New(Config{Identity: invited(), Addresses: Addresses{Listen: listen, Announce: listen}, Catalog: m.catalog, Handler: m}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.Close() })
	if !m.dial(byPeer(relay.Addrs())[0]) {
		t.Fatal("it did not join")
	}
	return m
}

func TestRelayServesMembersOnly(t *testing.T) {
	if !isolated(t) {
		return
	}
	relay := join(t, nil)
	// The relay listens on loopback, so it knows that the others are on its device.
	a, b := deaf(t, relay, 4001), deaf(t, relay, 4002)
	eventually(t, "the two meet", func() bool { a.look(); return a.sees(2)() && b.sees(2)() })
	if a.direct(b.host.ID()) {
		t.Fatal("the connection is not relayed")
	}

	stranger, err := libp2p.New(libp2p.NoListenAddrs, libp2p.EnableRelay(), libp2p.Transport(tcp.NewTCPTransport), libp2p.DisableMetrics())
	if err != nil {
		t.Fatal(err)
	}
	defer stranger.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	dial := func(p peer.ID, addr ma.Multiaddr) network.Conn {
		t.Helper()
		stranger.Peerstore().AddAddr(p, addr, peerstore.PermanentAddrTTL)
		c, err := stranger.Network().DialPeer(ctx, p)
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	// Each of these protocols answers a malformed or empty message.
	heard := func(c network.Conn, id protocol.ID, message string) bool {
		s, err := c.NewStream(ctx)
		if err != nil || multistream.SelectProtoOrFail(id, s) != nil {
			return false
		}
		_, _ = s.Write([]byte(message))
		n, _ := s.Read(make([]byte, 1))
		return n > 0
	}
	const hop, summaries = "\x01\xff", "\x01\xa0"
	if !heard(a.swarm.ConnsToPeer(relay.host.ID())[0], circuit.ProtoIDv2Hop, hop) || !heard(a.swarm.ConnsToPeer(b.host.ID())[0], syncProtocol, summaries) {
		t.Fatal("a member got no answer")
	}
	if heard(dial(relay.host.ID(), relay.ownAddrs()[0]), circuit.ProtoIDv2Hop, hop) {
		t.Error("the relay answered a stranger")
	}

	// A relay that lets a stranger in does not get it past the next node.
	eventually(t, "the stranger is gone", func() bool { return relay.roster.find(stranger.ID()) == nil })
	dial(relay.host.ID(), relay.ownAddrs()[0])
	eventually(t, "the stranger is back", func() bool { return relay.roster.find(stranger.ID()) != nil })
	close(relay.roster.find(stranger.ID()).admitted)
	if heard(dial(b.host.ID(), through(relay.host.ID())), syncProtocol, summaries) || !b.sees(2)() {
		t.Error("a stranger was served over a relayed connection")
	}
}
