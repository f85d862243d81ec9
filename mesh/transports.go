package mesh

import (
	"errors"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/core/transport"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"
	libp2pquic "github.com/libp2p/go-libp2p/p2p/transport/quic"
	"github.com/libp2p/go-libp2p/p2p/transport/quicreuse"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	"github.com/quic-go/quic-go"

	"github.com/covey-mesh/covey/ledger/record"
)

// addTransports gives the swarm TCP and QUIC. It returns what secures a relayed connection.
func (m *Mesh) addTransports(key crypto.PrivKey, resources network.ResourceManager) (relayed transport.Upgrader, err error) {
	// A relayed connection ends with the two under it, which are kept alive
	// already. Pings for every pair would be most of an idle relay's traffic.
	quiet := *yamux.DefaultTransport
	quiet.EnableKeepAlive, quiet.MeasureRTTInterval = false, 24*time.Hour
	direct, errDirect := newUpgrader(key, yamux.DefaultTransport, resources)
	relayed, errRelayed := newUpgrader(key, &quiet, resources)
	if err := errors.Join(errDirect, errRelayed); err != nil {
		return nil, err
	}
	// With port reuse, a port in use goes unnoticed, and two nodes that dial
	// each other at once both fail. So holes are punched for QUIC alone.
	overTCP, err := tcp.NewTCPTransport(direct, resources, nil, tcp.DisableReuseport())
	if err != nil {
		return nil, err
	}
	// A reset key that outlives the run lets a restarted node end its old connections at once.
	resetKey := quic.StatelessResetKey(record.Sum(append([]byte("covey quic reset"), m.Identity.NodeSecret[:]...)))
	sockets, err := quicreuse.NewConnManager(resetKey, quic.TokenGeneratorKey(record.NewSecret()), quicreuse.VerifySourceAddress(resources.VerifySourceAddress))
	if err != nil {
		return nil, err
	}
	m.closers = append(m.closers, sockets)
	overQUIC, err := libp2pquic.NewTransport(key, sockets, nil, nil, resources, libp2pquic.WithTLSIdentityOption(timeless()))
	if err != nil {
		return nil, err
	}
	return relayed, errors.Join(m.swarm.AddTransport(overTCP), m.swarm.AddTransport(overQUIC))
}

func newUpgrader(key crypto.PrivKey, muxer *yamux.Transport, resources network.ResourceManager) (transport.Upgrader, error) {
	muxers := []upgrader.StreamMuxer{{ID: yamux.ID, Muxer: muxer}}
	tls, err := newTimelessTLS(key)
	if err != nil {
		return nil, err
	}
	return upgrader.New([]sec.SecureTransport{tls}, muxers, nil, resources, nil)
}
