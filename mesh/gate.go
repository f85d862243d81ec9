package mesh

import (
	"errors"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	rcmgr "github.com/libp2p/go-libp2p/p2p/host/resource-manager"
)

// gate keeps every protocol but admission from peers that are not members. It
// sits in the resource manager, which libp2p asks about each stream in either
// direction, so it covers libp2p's own protocols too.
type gate struct {
	network.ResourceManager
	roster *roster
}

func newGate(r *roster) (gate, error) {
	manager, err := rcmgr.NewResourceManager(rcmgr.NewFixedLimiter(rcmgr.DefaultLimits.AutoScale()), rcmgr.WithMetricsDisabled())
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
