package mesh

import (
	"cmp"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
)

const (
	// maxRemembered is how many peers a node remembers, and so redials. Up to half
	// are kept for being reachable, so that a full classroom does not push out its relay.
	maxRemembered = 32
	// The wait to redial an absent peer doubles. For the n-th absent one it stops
	// at n² paces, so the traffic is bounded however many have gone. The pace
	// is brisk for a peer that the node cannot do without.
	firstRedial, lastRedial = 250 * time.Millisecond, 15 * time.Minute
	pace, briskPace         = 15 * time.Second, 5 * time.Second
)

// entry is a peer worth dialling.
type entry struct {
	peer.AddrInfo
	// given are its addresses from --peer.
	given     []ma.Multiaddr
	reachable bool
	// sees is where it last saw this node.
	sees netip.Addr

	wait    time.Duration
	tried   time.Time
	failure string
}

func (e *entry) all() []ma.Multiaddr { return distinct(e.given, e.Addrs) }

// book is the peers worth dialling: those given, the reachable, then the most recently met.
type book struct {
	mu      sync.Mutex // guards entries
	entries []*entry
	changed chan struct{}
}

func newBook() *book { return &book{changed: make(chan struct{}, 1)} }

// edit changes a peer's entry, if it has one.
func (b *book) edit(p peer.ID, change func(*entry)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := b.index(p); i >= 0 {
		change(b.entries[i])
	}
}

func (b *book) index(p peer.ID) int {
	return slices.IndexFunc(b.entries, func(e *entry) bool { return e.ID == p })
}

// put makes or changes a peer's entry, which becomes the most recent.
func (b *book) put(p peer.ID, change func(*entry)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	e := &entry{AddrInfo: peer.AddrInfo{ID: p}}
	if i := b.index(p); i >= 0 {
		e = b.entries[i]
		b.entries = slices.Delete(b.entries, i, i+1)
	}
	change(e)
	var given, reachable, rest []*entry
	for _, e := range slices.Insert(b.entries, 0, e) {
		switch {
		case len(e.given) > 0:
			given = append(given, e)
		case e.reachable && len(reachable) < maxRemembered/2:
			reachable = append(reachable, e)
		default:
			rest = append(rest, e)
		}
	}
	b.entries = slices.Concat(given, reachable, first(rest, maxRemembered-len(reachable)))
	signal(b.changed)
}

func (b *book) list() (entries []entry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range b.entries {
		entries = append(entries, *e)
	}
	return entries
}

// due returns the absent peers to dial now, and how long it is until the next.
func (b *book) due(now time.Time, absent func(peer.ID) bool, needed func(*entry) bool) (peers []peer.AddrInfo, next time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var n time.Duration
	next = lastRedial
	for _, e := range b.entries {
		if !absent(e.ID) {
			continue
		}
		step := pace
		if n++; needed(e) {
			step = briskPace
		}
		longest := min(n*n*step, lastRedial)
		if e.wait = min(e.wait, longest); now.Sub(e.tried) >= e.wait {
			addrs := e.all()
			// An unanswered dial costs 300 bytes over TCP, and 13,000 over QUIC.
			if tcp := ma.FilterAddrs(addrs, isTCP); e.wait >= briskPace && len(tcp) > 0 && rand.IntN(8) > 0 {
				addrs = tcp
			}
			peers = append(peers, peer.AddrInfo{ID: e.ID, Addrs: addrs})
			e.tried, e.wait = now, min(max(2*e.wait, firstRedial), longest)
		}
		next = min(next, e.wait-now.Sub(e.tried))
	}
	return peers, next
}

// hurry makes every absent peer due.
func (b *book) hurry() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range b.entries {
		e.wait = 0
	}
	signal(b.changed)
}

// recall fills the book from the last run, the ticket and --peer.
func (m *Mesh) recall() {
	for _, p := range slices.Backward(byPeer(unpackAddrs(m.Memory.Peers))) {
		m.book.put(p.ID, func(e *entry) {
			e.Addrs = first(distinct(p.Addrs), maxAddrs)
			e.reachable = slices.Contains(m.Memory.Reachable, p.ID.String())
		})
	}
	for _, p := range byPeer(m.Peers) {
		m.book.put(p.ID, func(e *entry) { e.given = p.Addrs })
	}
}

func (m *Mesh) remember() {
	memory := Memory{Bound: m.Memory.Bound}
	for _, e := range m.book.list() {
		if memory.Peers = append(memory.Peers, packPeer(e.AddrInfo)...); e.reachable {
			memory.Reachable = append(memory.Reachable, e.ID.String())
		}
	}
	if !reflect.DeepEqual(memory, m.remembered) {
		m.remembered = memory
		m.Handler.Remember(memory)
	}
}

// byPeer gathers addresses by the peer ID that they end in, keeping their order.
// One with no ID is of the same peer as the one before.
func byPeer(addrs []ma.Multiaddr) (peers []peer.AddrInfo) {
	var id peer.ID
	for _, addr := range addrs {
		transport, named := peer.SplitAddr(addr)
		if id = cmp.Or(named, id); id == "" || !dialable(transport) {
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

// packPeer names the peer only in its first address, which halves a ticket.
func packPeer(p peer.AddrInfo) [][]byte {
	if len(p.Addrs) == 0 {
		return nil
	}
	return packAddrs(slices.Concat(withID(p)[:1], p.Addrs[1:]))
}

// first returns at most n elements.
func first[S ~[]E, E any](s S, n int) S { return s[:max(0, min(len(s), n))] }
