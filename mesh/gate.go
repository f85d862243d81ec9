package mesh

import (
	"errors"
	"net/netip"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	rcmgr "github.com/libp2p/go-libp2p/p2p/host/resource-manager"
	circuit "github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/proto"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/relay"
	"github.com/libp2p/go-libp2p/x/rate"
)

// gate keeps every protocol but admission from peers that are not members. It
// sits in the resource manager, which libp2p asks about each stream in either
// direction, so it covers libp2p's own protocols too.
type gate struct {
	network.ResourceManager
	roster *roster
}

// libp2p's defaults allow an address 8 connections, and a new one every five
// seconds, which shuts out a classroom. A relayed connection counts for the relay's address.
const (
	connectionsPerAddress = 384
	// dialsPerAddress is the new connections a second, once a burst has passed.
	dialsPerAddress = 32
)

func newGate(r *roster) (gate, error) {
	limits := rcmgr.DefaultLimits
	// Much of this memory is only promised: each stream over TCP reserves 256 KiB, and a circuit has two.
	limits.SystemBaseLimit = rcmgr.BaseLimit{
		Conns: 4 * mostConnections, ConnsInbound: 2 * mostConnections, ConnsOutbound: 2 * mostConnections,
		Streams: 16384, StreamsInbound: 8192, StreamsOutbound: 8192, Memory: 1 << 30, FD: 2 * mostConnections,
	}
	limits.TransientBaseLimit = rcmgr.BaseLimit{
		Conns: mostConnections, ConnsInbound: mostConnections, ConnsOutbound: mostConnections,
		Streams: 2048, StreamsInbound: 1024, StreamsOutbound: 1024, Memory: 32 << 20, FD: mostConnections,
	}
	// Each address that is being dialled counts as a connection.
	limits.PeerBaseLimit.Conns, limits.PeerBaseLimit.ConnsOutbound, limits.PeerBaseLimit.FD = 24, 16, 16
	all := rcmgr.BaseLimit{Streams: 8192, StreamsInbound: 4096, StreamsOutbound: 4096, Memory: 128 << 20}
	each := rcmgr.BaseLimit{Streams: maxCircuits, StreamsInbound: maxCircuits, StreamsOutbound: maxCircuits, Memory: 16 << 20}
	limits.AddServiceLimit(relay.ServiceName, all, rcmgr.BaseLimitIncrease{})
	limits.AddServicePeerLimit(relay.ServiceName, each, rcmgr.BaseLimitIncrease{})
	for _, id := range []protocol.ID{circuit.ProtoIDv2Hop, circuit.ProtoIDv2Stop} {
		limits.AddProtocolLimit(id, all, rcmgr.BaseLimitIncrease{})
		limits.AddProtocolPeerLimit(id, each, rcmgr.BaseLimitIncrease{})
	}
	dials := rate.Limit{RPS: dialsPerAddress, Burst: 2 * connectionsPerAddress}
	manager, err := rcmgr.NewResourceManager(rcmgr.NewFixedLimiter(limits.AutoScale()), rcmgr.WithMetricsDisabled(),
		rcmgr.WithLimitPerSubnet(
			[]rcmgr.ConnLimitPerSubnet{{PrefixLength: 32, ConnCount: connectionsPerAddress}},
			[]rcmgr.ConnLimitPerSubnet{{PrefixLength: 56, ConnCount: connectionsPerAddress}}),
		rcmgr.WithConnRateLimiters(&rate.Limiter{
			NetworkPrefixLimits: []rate.PrefixLimit{{Prefix: netip.MustParsePrefix("127.0.0.0/8")}, {Prefix: netip.MustParsePrefix("::1/128")}},
			SubnetRateLimiter: rate.SubnetLimiter{
				IPv4SubnetLimits: []rate.SubnetLimit{{PrefixLength: 32, Limit: dials}},
				IPv6SubnetLimits: []rate.SubnetLimit{{PrefixLength: 56, Limit: dials}},
				GracePeriod:      time.Minute,
			},
		}))
	return gate{manager, r}, err
}

func (g gate) OpenStream(p peer.ID, dir network.Direction) (network.StreamManagementScope, error) {
	scope, err := g.ResourceManager.OpenStream(p, dir)
	if err != nil {
		return nil, err
	}
	return gatedStream{scope, g.roster, p}, nil
}

type gatedStream struct {
	network.StreamManagementScope
	roster *roster
	peer   peer.ID
}

func (s gatedStream) SetProtocol(id protocol.ID) error {
	if id != helloProtocol && !s.roster.await(s.peer) {
		return errors.New("the peer is not a member")
	}
	return s.StreamManagementScope.SetProtocol(id)
}
