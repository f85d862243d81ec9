package mesh

import (
	"errors"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multistream"

	"github.com/covey-mesh/covey/ledger/record"
)

const (
	helloProtocol = "/covey/hello/1"
	maxHello      = 8 << 10
	// helloTimeout is how long a stranger may stay connected.
	helloTimeout = 10 * time.Second
)

var errBadHello = errors.New("bad hello")

// hello is a node's proof of membership. The dialler sends its own first, and
// gets one back only if that holds.
type hello struct {
	Credential record.Credential `cbor:"1,keyasint,omitzero"`
	Name       string            `cbor:"2,keyasint,omitempty"`
	Addrs      [][]byte          `cbor:"3,keyasint,omitempty"`
	// Revocation comes alone, and only to a device that it covers.
	Revocation []byte `cbor:"4,keyasint,omitempty"`
}

func (m *Mesh) serveAdmission() {
	m.host.SetStreamHandler(helloProtocol, func(s network.Stream) {
		w := newWire(s, maxHello)
		defer w.Close()
		err := m.admit(w)
		if r, ok := errors.AsType[refusal](err); ok {
			w.refuse(r)
		}
		if err != nil || w.send(m.hello()) != nil {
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

func (m *Mesh) hello() hello {
	return hello{Credential: m.Identity.Credential, Name: m.Name, Addrs: packAddrs(m.ownAddrs())}
}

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

// openHello opens its stream by hand, since the host would wait for libp2p's
// identify protocol, which waits for admission.
func (m *Mesh) openHello(c network.Conn) (*wire, error) {
	s, err := c.NewStream(m.ctx)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(s.SetProtocol(helloProtocol), multistream.SelectProtoOrFail(helloProtocol, s)); err != nil {
		return nil, errors.Join(err, s.Reset())
	}
	return newWire(s, maxHello), nil
}

func (m *Mesh) greet(c network.Conn) error {
	if m.door.shut.Load() {
		return errRevoked
	}
	w, err := m.openHello(c)
	if err != nil {
		return err
	}
	defer w.Close()
	if err := w.send(m.hello()); err != nil {
		return err
	}
	err = m.admit(w)
	if r, ok := errors.AsType[refusal](err); ok {
		m.tell(c, r)
	}
	return err
}

// admit reads a peer's hello and, if it holds, makes the peer a member.
func (m *Mesh) admit(w *wire) error {
	var h hello
	if err := w.receive(&h); err != nil {
		return err
	}
	if h.Revocation != nil {
		return m.refused(h.Revocation)
	}
	c := w.Conn()
	p, chain := c.RemotePeer(), h.Credential.Chain
	// The connection proves that the peer has the key that the credential names.
	if PeerID(h.Credential.Node) != p || record.CheckName(h.Name) != nil || len(h.Addrs) > maxAddrs {
		return errBadHello
	}
	if err := h.Credential.Check(m.Identity.Mesh); err != nil {
		return err
	}

	m.roster.changing.Lock()
	defer m.roster.changing.Unlock()
	v, r := m.roster.find(p), m.door.refuses(chain.Path())
	switch m.door.shun(p, r != nil); {
	case r != nil:
		return r
	case m.door.shut.Load():
		return errRevoked
	case v == nil:
		return errors.New("the peer has gone")
	case !v.isMember():
		v.member = Member{ID: p, Node: h.Credential.Node, Name: h.Name, Voter: chain.Last(m.Identity.Mesh), Chain: chain, Addr: c.RemoteMultiaddr()}
		m.Handler.Joined(v.member)
		close(v.admitted)
		m.spawn(func() { m.follow(v) })
	}
	m.met(c, h.Addrs)
	signal(v.hurry)
	return nil
}

func (m *Mesh) part(p peer.ID) {
	m.roster.changing.Lock()
	defer m.roster.changing.Unlock()
	m.endVisit(p, func() bool { return len(m.swarm.ConnsToPeer(p)) > 0 })
}

// endVisit needs roster.changing held.
func (m *Mesh) endVisit(p peer.ID, stays func() bool) {
	if v := m.roster.finish(p, stays); v != nil && v.isMember() {
		m.Handler.Left(v.member)
		m.lost(p)
	}
}
