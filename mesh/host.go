package mesh

import (
	"errors"

	"github.com/libp2p/go-libp2p/core/crypto"
	basichost "github.com/libp2p/go-libp2p/p2p/host/basic"
	"github.com/libp2p/go-libp2p/p2p/host/eventbus"
	"github.com/libp2p/go-libp2p/p2p/host/peerstore/pstoremem"
	"github.com/libp2p/go-libp2p/p2p/net/connmgr"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	ma "github.com/multiformats/go-multiaddr"
)

// Beyond mostConnections, a node closes some until it has fewConnections.
const fewConnections, mostConnections = 448, 512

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
		AddrsFactory: func([]ma.Multiaddr) []ma.Multiaddr { return m.ownAddrs() },
		// Signed records are ordered by the wall clock, and the connection vouches for its addresses anyway.
		DisableSignedPeerRecord: true,
	}
	swarmOptions := []swarm.Option{
		swarm.WithResourceManager(gate), swarm.WithConnectionGater(gater{m.shuns, m.loopbackOnly()}), swarm.WithDialRanker(directFirst),
		// Most dials to members behind NATs fail, and libp2p would conclude that UDP and IPv6 do not work.
		swarm.WithUDPBlackHoleSuccessCounter(nil), swarm.WithIPv6BlackHoleSuccessCounter(nil),
	}
	if m.loopbackOnly() {
		swarmOptions = append(swarmOptions, swarm.WithMultiaddrResolver(noResolver{}))
	}
	if m.swarm, err = swarm.NewSwarm(id, peers, hostOptions.EventBus, swarmOptions...); err != nil {
		return err
	}
	overRelay, err := m.addTransports(key, gate)
	if err != nil {
		return errors.Join(err, m.swarm.Close())
	}
	host, err := basichost.NewHost(m.swarm, hostOptions)
	if err != nil {
		return errors.Join(err, m.swarm.Close())
	}
	host.Start()
	m.host, m.closers = host, append(m.closers, host)
	return m.serveRelay(overRelay)
}
