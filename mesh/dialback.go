package mesh

import (
	"context"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
)

// An address's class says little: a campus has only private ones, and a firewall
// hides public ones. So a node dials back each member from another network. That
// shows both of them whether the member is reachable. It uses TCP, since QUIC
// would pass through the hole that the member's own connection has made.
const (
	// dialBackDelay lets the first connection gather its streams, so that libp2p goes on preferring it.
	dialBackDelay = time.Second
	// After dialBackTime, a node that has not been dialled back never will be.
	dialBackTime = 10 * time.Second
	maxDialBacks = 4
)

func (m *Mesh) dialBack(p peer.ID, v *visit) {
	var needed bool
	v.link.edit(func(l *linkState) {
		if needed = l.far && l.works == nil && !l.dialingBack; needed {
			l.dialingBack = true
		}
	})
	if !needed {
		return
	}
	ctx, cancel := context.WithTimeout(v.ctx, dialBackTime)
	defer cancel()
	select {
	case <-ctx.Done():
	case <-time.After(dialBackDelay):
	}
	var targets []ma.Multiaddr
	v.link.edit(func(l *linkState) {
		l.dialingBack = false
		for _, a := range ma.FilterAddrs(l.told, isTCP) {
			// The port may be forwarded from where the member came from.
			if targets = append(targets, ma.Join(l.remote[:1], a[1:])); !isName(a) && scopeOf(a) == Untried {
				targets = append(targets, a)
			}
		}
	})
	var dials sync.WaitGroup
	for _, a := range first(distinct(targets), maxDialBacks) {
		dials.Go(func() {
			if m.knock(ctx, p, a) {
				v.link.edit(func(l *linkState) { l.works, l.seen = a, false })
				m.note(p, v)
			}
		})
	}
	dials.Wait()
}

// knock makes a connection that the swarm does not learn of, and ends it.
func (m *Mesh) knock(ctx context.Context, p peer.ID, a ma.Multiaddr) bool {
	if !m.swarm.CanDial(p, a) {
		return false
	}
	c, err := m.swarm.TransportForDialing(a).Dial(ctx, a, p)
	if err != nil {
		return false
	}
	defer c.Close()
	defer context.AfterFunc(ctx, func() { c.Close() })()
	// The member opens a stream, to identify this node, once it has seen the connection.
	_, err = c.AcceptStream()
	return err == nil
}

// witness takes a member's connection from another network as proof that this node is reachable.
func (m *Mesh) witness(c network.Conn) {
	if v := m.roster.find(c.RemotePeer()); v != nil && c.Stat().Direction == network.DirInbound && !relayed(c) {
		if l := v.link.get(); l.far {
			m.own.dialledBy(c, l.observed)
		}
	}
}

// awaitKnocks sees the connections from knock, which carry no hello.
func (m *Mesh) awaitKnocks() {
	m.swarm.Notify(&network.NotifyBundle{ConnectedF: func(_ network.Network, c network.Conn) {
		if isTCP(c.RemoteMultiaddr()) {
			m.witness(c)
		}
	}})
}
