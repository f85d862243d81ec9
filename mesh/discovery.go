package mesh

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/p2p/discovery/mdns"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/covey-mesh/covey/ledger/record"
)

const (
	// maxRemembered is how many peers a node remembers, and so redials.
	maxRemembered = 32
	// ticketPeers is how many other members a ticket names, and ticketAddrs how
	// many addresses of each, so that it still fits a QR code.
	ticketPeers, ticketAddrs = 3, 2

	// A node looks for members at intervals that double, from the last change on.
	firstLook, lastLook = 250 * time.Millisecond, time.Minute
	dialTimeout         = 15 * time.Second
	// lookTimeout is the most that the first look delays a node's start.
	lookTimeout = time.Second
)

// book is the peers worth dialling, the most recently met first.
type book struct {
	mu      sync.Mutex // guards peers
	peers   []peer.AddrInfo
	changed chan struct{}
}

func newBook() *book { return &book{changed: make(chan struct{}, 1)} }

func (b *book) met(p peer.AddrInfo) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.peers = slices.Insert(slices.DeleteFunc(b.peers, func(q peer.AddrInfo) bool { return q.ID == p.ID }), 0, p)
	b.peers = b.peers[:min(len(b.peers), maxRemembered)]
	signal(b.changed)
}

func (b *book) list() []peer.AddrInfo {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.peers)
}

// byPeer gathers addresses by the peer ID that they end in, keeping their order.
// One with no ID is of the same peer as the one before.
func byPeer(addrs []ma.Multiaddr) (peers []peer.AddrInfo) {
	var id peer.ID
	for _, addr := range addrs {
		transport, named := peer.SplitAddr(addr)
		if id = cmp.Or(named, id); id == "" || transport == nil {
			continue
		}
		i := slices.IndexFunc(peers, func(p peer.AddrInfo) bool { return p.ID == id })
		if i < 0 {
			i, peers = len(peers), append(peers, peer.AddrInfo{ID: id})
		}
		peers[i].Addrs = append(peers[i].Addrs, transport)
	}
	return peers
}

// discover keeps finding members: from the addresses given and remembered, from
// the DHT, and on the local network.
func (m *Mesh) discover() {
	for _, p := range slices.Backward(byPeer(unpackAddrs(m.Memory.Peers))) {
		if m.roster.find(p.ID) == nil {
			m.book.met(p)
		}
	}
	m.remember()
	if !m.loopbackOnly() {
		// The name tells this mesh from others without showing its key.
		sum := record.Sum(m.Identity.Mesh[:])
		service := mdns.NewMdnsService(m.host, "_covey-"+record.Key(sum).String()[:8]+"._udp", neighbours{m})
		if service.Start() == nil { // a network without multicast leaves the other ways
			m.closers = append(m.closers, service)
		}
	}
	m.look()
	m.spawn(func() {
		for wait := firstLook; m.ctx.Err() == nil; wait = min(2*wait, lastLook) {
			select {
			case <-m.ctx.Done():
			case <-m.book.changed:
				m.remember()
				wait = firstLook / 2
			case <-time.After(wait):
				m.look()
			}
		}
	})
}

// look dials the known peers, and asks the DHT for more. Dials go on after it returns.
func (m *Mesh) look() {
	ctx, cancel := context.WithTimeout(m.ctx, lookTimeout)
	defer cancel()
	known := slices.Concat(byPeer(m.Peers), m.book.list())
	dialed := make(chan bool, len(known))
	for _, p := range known {
		m.spawn(func() { dialed <- m.dial(p) })
	}
	for connected, left := false, len(known); !connected && left > 0 && ctx.Err() == nil; left-- {
		select {
		case connected = <-dialed:
		case <-ctx.Done():
		}
	}
	// The query dials each member that it asks.
	asked := make(chan struct{})
	m.spawn(func() {
		defer close(asked)
		ctx, cancel := context.WithTimeout(m.ctx, dialTimeout)
		defer cancel()
		_, _ = m.dht.GetClosestPeers(ctx, string(m.host.ID())) // fails while the node is alone
	})
	select {
	case <-asked:
	case <-ctx.Done():
	}
}

func (m *Mesh) dial(p peer.AddrInfo) bool {
	if p.ID == m.host.ID() {
		return false
	}
	ctx, cancel := context.WithTimeout(m.ctx, dialTimeout)
	defer cancel()
	// libp2p's own back-off would keep a restarted mesh apart for minutes.
	m.swarm.Backoff().Clear(p.ID)
	return m.host.Connect(ctx, p) == nil && m.roster.await(p.ID)
}

type neighbours struct{ m *Mesh }

func (n neighbours) HandlePeerFound(p peer.AddrInfo) { n.m.spawn(func() { n.m.dial(p) }) }

func (m *Mesh) remember() {
	memory := Memory{Bound: m.Memory.Bound}
	for _, p := range m.book.list() {
		memory.Peers = append(memory.Peers, packPeer(p)...)
	}
	if !reflect.DeepEqual(memory, m.remembered) {
		m.remembered = memory
		m.Handler.Remember(memory)
	}
}

// Contacts returns the addresses for a ticket: this node's, and some of other
// members', so that it works while this node is off.
func (m *Mesh) Contacts() [][]byte {
	addrs, others := packPeer(peer.AddrInfo{ID: m.host.ID(), Addrs: m.ownAddrs()}), 0
	for _, p := range m.book.list() {
		if m.roster.find(p.ID) != nil && others < ticketPeers {
			p.Addrs = p.Addrs[:min(len(p.Addrs), ticketAddrs)]
			addrs, others = append(addrs, packPeer(p)...), others+1
		}
	}
	return addrs
}

// packPeer names the peer only in its first address, which halves a ticket.
func packPeer(p peer.AddrInfo) [][]byte {
	if len(p.Addrs) == 0 {
		return nil
	}
	return packAddrs(slices.Concat(withID(p)[:1], p.Addrs[1:]))
}

// met takes note of where a member that has just proved itself on c can be found.
func (m *Mesh) met(c network.Conn, told [][]byte) {
	p, addrs := c.RemotePeer(), unpackAddrs(told)
	m.host.Peerstore().AddAddrs(p, addrs, peerstore.RecentlyConnectedAddrTTL)
	// Entering the table before the answer goes out means that of two nodes
	// which join together, the later finds the earlier. A full bucket is no fault.
	_, _ = m.dht.RoutingTable().TryAddPeer(p, true, true)
	m.book.met(peer.AddrInfo{ID: p, Addrs: addrs})
}

// lost takes note that a member's last connection has ended.
func (m *Mesh) lost(peer.ID) { signal(m.book.changed) }
