package mesh

import (
	"errors"
	"slices"

	"github.com/libp2p/go-libp2p/core/crypto"
	basichost "github.com/libp2p/go-libp2p/p2p/host/basic"
	"github.com/libp2p/go-libp2p/p2p/host/eventbus"
	"github.com/libp2p/go-libp2p/p2p/host/peerstore/pstoremem"
	"github.com/libp2p/go-libp2p/p2p/net/connmgr"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	ma "github.com/multiformats/go-multiaddr"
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
	if _, err := m.addTransports(key, gate); err != nil {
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
