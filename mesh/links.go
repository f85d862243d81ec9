package mesh

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/event"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/p2p/protocol/ping"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
	"github.com/multiformats/go-multistream"
)

// answerTimeout is how long a connection in doubt has to show that it works.
const answerTimeout = 2 * time.Second

// linkState is where a connected member is.
type linkState struct {
	// told are the addresses that it gives for itself.
	told []ma.Multiaddr
	// remote is the other end of its latest direct connection, made at since.
	// That end is on this device if here is set, and on another network if far is.
	remote    ma.Multiaddr
	since     time.Time
	here, far bool
	// works is an address at which this node has dialled it, with no hole punched.
	works ma.Multiaddr
	// observed is where it sees this node.
	observed ma.Multiaddr

	greeted                   []network.Conn
	seen, asking, dialingBack bool
}

func (l linkState) reachable() bool { return l.far && l.works != nil }

// addrs returns its addresses, the most useful to others first.
func (l linkState) addrs() []ma.Multiaddr {
	addrs := ma.FilterAddrs(l.told, isName)
	if l.reachable() {
		addrs = append(addrs, l.works)
	}
	return first(distinct(addrs, l.told), maxAddrs)
}

type link struct {
	mu    sync.Mutex // guards state
	state linkState
}

func (l *link) edit(change func(*linkState)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.state)
}

func (l *link) get() (state linkState) {
	l.edit(func(s *linkState) { state = *s })
	return state
}

// met takes note of where a member that has just proved itself on c can be found.
func (m *Mesh) met(c network.Conn, packed [][]byte) {
	p, told, direct := c.RemotePeer(), unpackAddrs(packed), !relayed(c)
	v := m.roster.find(p)
	if v == nil {
		return
	}
	// A hole is punched only from a relayed connection.
	plain := !slices.ContainsFunc(m.swarm.ConnsToPeer(p), relayed)
	var again bool
	v.link.edit(func(l *linkState) {
		if again = slices.Contains(l.greeted, c); again {
			return
		}
		l.greeted = append(slices.DeleteFunc(l.greeted, network.Conn.IsClosed), c)
		if direct {
			l.remote, l.since, l.seen, l.works = c.RemoteMultiaddr(), time.Now(), false, nil
			l.here, l.far = m.own.place(l.remote, told)
			if plain && c.Stat().Direction == network.DirOutbound {
				l.works = l.remote
			}
		}
		l.told = usable(told, l.here)
	})
	if again {
		return
	}
	m.note(p, v)
	if direct {
		// Entering the table before the answer goes out means that of two nodes
		// which join together, the later finds the earlier. A full bucket is no fault.
		_, _ = m.dht.RoutingTable().TryAddPeer(p, true, true)
		if plain {
			m.witness(c)
		}
		m.spawn(func() { m.reserve(p, v) })
		m.spawn(func() { m.dialBack(p, v) })
	}
	m.spawn(func() { m.replace(c) })
}

// note puts a member's addresses where the DHT and the next run will find them.
func (m *Mesh) note(p peer.ID, v *visit) {
	l := v.link.get()
	// The identify protocol drops private addresses of any shorter life.
	m.host.Peerstore().UpdateAddrs(p, peerstore.PermanentAddrTTL, 0)
	m.host.Peerstore().AddAddrs(p, l.addrs(), peerstore.PermanentAddrTTL)
	if v.ctx.Err() != nil { // it left meanwhile
		m.host.Peerstore().UpdateAddrs(p, peerstore.PermanentAddrTTL, peerstore.TempAddrTTL)
	}
	m.book.put(p, func(e *entry) {
		// A name that led to the member outlasts its addresses, whether or not the member knows of it.
		names := distinct(ma.FilterAddrs(l.told, isName), ma.FilterAddrs(e.all(), isName))
		e.Addrs, e.reachable, e.failure = first(distinct(first(names, maxAddrs/4), l.addrs()), maxAddrs), l.reachable(), ""
	})
}

// lost takes note that a member's last connection has ended.
func (m *Mesh) lost(p peer.ID) {
	m.dht.RoutingTable().RemovePeer(p)
	m.host.Peerstore().UpdateAddrs(p, peerstore.PermanentAddrTTL, peerstore.TempAddrTTL)
	m.book.edit(p, func(e *entry) { e.tried, e.wait = time.Now(), firstRedial })
	signal(m.book.changed)
}

// followIdentify learns from libp2p's identify protocol where members see this
// node, and when their own addresses change.
func (m *Mesh) followIdentify() error {
	events, err := m.host.EventBus().Subscribe(new(event.EvtPeerIdentificationCompleted))
	if err != nil {
		return err
	}
	m.spawn(func() {
		defer events.Close()
		for {
			select {
			case <-m.ctx.Done():
				return
			case e := <-events.Out():
				m.identified(e.(event.EvtPeerIdentificationCompleted))
			}
		}
	})
	return nil
}

func (m *Mesh) identified(e event.EvtPeerIdentificationCompleted) {
	v := m.roster.find(e.Peer)
	if v == nil {
		return
	}
	var moved bool
	v.link.edit(func(l *linkState) {
		if !relayed(e.Conn) && dialable(e.ObservedAddr) && !isName(e.ObservedAddr) {
			l.observed = e.ObservedAddr
			m.own.seenBy(e.Peer, l.observed)
		}
		// Identify sorts them, which would lose the member's own order.
		told := usable(e.ListenAddrs, l.here)
		if moved = len(told) > 0 && slices.ContainsFunc(told, func(a ma.Multiaddr) bool { return !ma.Contains(l.told, a) }); moved {
			l.told = widestFirst(told)
		}
	})
	if l := v.link.get(); l.reachable() && l.observed != nil {
		m.seenAt(e.Peer, ipOf(l.observed))
	}
	if moved {
		m.note(e.Peer, v)
		m.spawn(func() { m.dialBack(e.Peer, v) })
	}
}

// replace closes the connections that a new one has made useless. A member that
// has moved or restarted leaves dead ones, which libp2p would go on preferring
// for half a minute. A relayed one gives way to a direct one.
func (m *Mesh) replace(fresh network.Conn) {
	var checks sync.WaitGroup
	for _, c := range m.swarm.ConnsToPeer(fresh.RemotePeer()) {
		if c == fresh || c.Stat().Opened.After(fresh.Stat().Opened) {
			continue
		}
		checks.Go(func() {
			if relayed(c) && !relayed(fresh) && m.answers(fresh) || !m.answers(c) && !fresh.IsClosed() {
				c.Close()
			}
		})
	}
	checks.Wait()
}

// answers reports whether a connection works. Agreeing on a protocol takes a round trip.
func (m *Mesh) answers(c network.Conn) bool {
	ctx, cancel := context.WithTimeout(m.ctx, answerTimeout)
	defer cancel()
	s, err := c.NewStream(ctx)
	if err != nil {
		return false
	}
	defer s.Reset()
	defer context.AfterFunc(ctx, func() { s.Reset() })()
	return multistream.SelectProtoOrFail(ping.ID, s) == nil
}

// usable keeps the addresses worth dialling of those that a member gave.
func usable(addrs []ma.Multiaddr, onThisDevice bool) []ma.Multiaddr {
	return first(ma.FilterAddrs(addrs, dialable, func(a ma.Multiaddr) bool { return onThisDevice || !manet.IsIPLoopback(a) }), maxAddrs)
}
