package mesh

import (
	"errors"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/multiformats/go-multistream"

	"github.com/covey-mesh/covey/ledger/record"
)

const (
	helloProtocol = "/covey/hello/1"
	maxHello      = 8 << 10
	// helloTimeout is how long a stranger may stay connected.
	helloTimeout = 10 * time.Second
)

// hello is a node's proof of membership. The dialler sends its own first, and
// gets one back only if that holds.
type hello struct {
	Credential record.Credential `cbor:"1,keyasint"`
	Name       string            `cbor:"2,keyasint,omitempty"`
	Addrs      [][]byte          `cbor:"3,keyasint,omitempty"`
}

func (m *Mesh) serveAdmission() {
	m.host.SetStreamHandler(helloProtocol, func(s network.Stream) {
		w := newWire(s, maxHello)
		defer w.Close()
		if m.admit(w) != nil || w.send(m.hello()) != nil {
			s.Conn().Close()
		}
	})
	m.swarm.Notify(&network.NotifyBundle{
		ConnectedF: func(_ network.Network, c network.Conn) {
			v := m.roster.begin(m.ctx, c.RemotePeer())
			m.spawn(func() { m.vet(c, v) })
		},
		DisconnectedF: func(_ network.Network, c network.Conn) {
			m.spawn(func() { m.part(c.RemotePeer()) })
		},
	})
}

func (m *Mesh) hello() hello { return hello{m.Identity.Credential, m.Name, packAddrs(m.ownAddrs())} }

// vet closes a connection whose peer does not prove itself a member in time.
func (m *Mesh) vet(c network.Conn, v *visit) {
	timeout := time.AfterFunc(helloTimeout, func() { c.Close() })
	defer timeout.Stop()
	if c.Stat().Direction == network.DirOutbound && m.greet(c) != nil {
		c.Close()
	}
	select {
	case <-v.admitted:
	case <-v.ctx.Done():
	}
}

// greet opens its stream by hand, since the host would wait for libp2p's
// identify protocol, which waits for admission.
func (m *Mesh) greet(c network.Conn) error {
	s, err := c.NewStream(m.ctx)
	if err != nil {
		return err
	}
	w := newWire(s, maxHello)
	defer w.Close()
	if err := errors.Join(s.SetProtocol(helloProtocol), multistream.SelectProtoOrFail(helloProtocol, s)); err != nil {
		return err
	}
	if err := w.send(m.hello()); err != nil {
		return err
	}
	return m.admit(w)
}

// admit reads a peer's hello and, if it holds, makes the peer a member.
func (m *Mesh) admit(w *wire) error {
	var h hello
	if err := w.receive(&h); err != nil {
		return err
	}
	c := w.Conn()
	p := c.RemotePeer()
	// The connection proves that the peer has the key that the credential names.
	if PeerID(h.Credential.Node) != p || record.CheckName(h.Name) != nil || len(h.Addrs) > maxAddrs {
		return errors.New("bad hello")
	}
	if err := h.Credential.Check(m.Identity.Mesh); err != nil {
		return err
	}
	addrs := unpackAddrs(h.Addrs)
	m.host.Peerstore().AddAddrs(p, addrs, peerstore.RecentlyConnectedAddrTTL)

	m.roster.changing.Lock()
	defer m.roster.changing.Unlock()
	v := m.roster.find(p)
	if v == nil {
		return errors.New("the peer has gone")
	}
	if !v.isMember() {
		v.member = Member{ID: p, Node: h.Credential.Node, Name: h.Name, Voter: h.Credential.Chain.Last(m.Identity.Mesh), Addr: c.RemoteMultiaddr()}
		m.Handler.Joined(v.member)
		close(v.admitted)
		m.spawn(func() { m.follow(v) })
	}
	// Entering the table before the answer goes out means that of two nodes
	// which join together, the later finds the earlier. A full bucket is no fault.
	_, _ = m.dht.RoutingTable().TryAddPeer(p, true, true)
	m.book.met(peer.AddrInfo{ID: p, Addrs: addrs})
	signal(v.hurry)
	return nil
}

func (m *Mesh) part(p peer.ID) {
	m.roster.changing.Lock()
	defer m.roster.changing.Unlock()
	v := m.roster.finish(p, func() bool { return len(m.swarm.ConnsToPeer(p)) > 0 })
	if v != nil && v.isMember() {
		m.Handler.Left(v.member)
		signal(m.book.changed)
	}
}
