package mesh

import (
	"errors"
	"slices"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/sec"
	basichost "github.com/libp2p/go-libp2p/p2p/host/basic"
	"github.com/libp2p/go-libp2p/p2p/host/eventbus"
	"github.com/libp2p/go-libp2p/p2p/host/peerstore/pstoremem"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	"github.com/libp2p/go-libp2p/p2p/net/connmgr"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"
	libp2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"
	libp2pquic "github.com/libp2p/go-libp2p/p2p/transport/quic"
	"github.com/libp2p/go-libp2p/p2p/transport/quicreuse"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	ma "github.com/multiformats/go-multiaddr"
	"github.com/quic-go/quic-go"

	"github.com/covey-mesh/covey/ledger/record"
)

// Beyond mostConnections, a node closes some until it has fewConnections.
const fewConnections, mostConnections = 160, 192

// buildHost puts the host together from its parts. libp2p.New would do that, but
// it links in WebRTC and more, which an idle node pays for in resident memory.
func (m *Mesh) buildHost() error {
	key, err := crypto.UnmarshalEd25519PrivateKey(m.Identity.NodeSecret.Private())
	if err != nil {
		return err
	}
	id := PeerID(m.Identity.Credential.Node)
	peers, errPeers := pstoremem.NewPeerstore()
	gate, errGate := newGate(m.roster)
	connections, errConnections := connmgr.NewConnManager(fewConnections, mostConnections)
	if err := errors.Join(errPeers, errGate, errConnections); err != nil {
		return err
	}
	if err := errors.Join(peers.AddPrivKey(id, key), peers.AddPubKey(id, key.GetPublic())); err != nil {
		return err
	}

	hostOptions := &basichost.HostOpts{
		EventBus: eventbus.NewBus(), ConnManager: connections, UserAgent: "covey", EnablePing: true,
		AddrsFactory: func(found []ma.Multiaddr) []ma.Multiaddr { return slices.Concat(m.Announce, found) },
	}
	swarmOptions := []swarm.Option{swarm.WithResourceManager(gate)}
	if m.loopbackOnly() {
		swarmOptions = append(swarmOptions, swarm.WithConnectionGater(loopbackGater{}), swarm.WithMultiaddrResolver(noResolver{}))
	} else {
		hostOptions.NATManager = basichost.NewNATManager
	}
	if m.swarm, err = swarm.NewSwarm(id, peers, hostOptions.EventBus, swarmOptions...); err != nil {
		return err
	}
	if err := m.addTransports(key, gate); err != nil {
		return errors.Join(err, m.swarm.Close())
	}
	host, err := basichost.NewHost(m.swarm, hostOptions)
	if err != nil {
		return errors.Join(err, m.swarm.Close())
	}
	host.Start()
	m.host, m.closers = host, append(m.closers, host)
	return nil
}

func (m *Mesh) addTransports(key crypto.PrivKey, resources network.ResourceManager) error {
	muxers := []upgrader.StreamMuxer{{ID: yamux.ID, Muxer: yamux.DefaultTransport}}
	tls, err := libp2ptls.New(libp2ptls.ID, key, muxers)
	if err != nil {
		return err
	}
	secure, err := upgrader.New([]sec.SecureTransport{tls}, muxers, nil, resources, nil)
	if err != nil {
		return err
	}
	// With port reuse, a port in use goes unnoticed, and two nodes that dial
	// each other at once both fail.
	overTCP, err := tcp.NewTCPTransport(secure, resources, nil, tcp.DisableReuseport())
	if err != nil {
		return err
	}
	// A reset key that outlives the run lets a restarted node end its old connections at once.
	resetKey := quic.StatelessResetKey(record.Sum(append([]byte("covey quic reset"), m.Identity.NodeSecret[:]...)))
	sockets, err := quicreuse.NewConnManager(resetKey, quic.TokenGeneratorKey(record.NewSecret()), quicreuse.VerifySourceAddress(resources.VerifySourceAddress))
	if err != nil {
		return err
	}
	m.closers = append(m.closers, sockets)
	overQUIC, err := libp2pquic.NewTransport(key, sockets, nil, nil, resources)
	if err != nil {
		return err
	}
	return errors.Join(m.swarm.AddTransport(overTCP), m.swarm.AddTransport(overQUIC))
}
