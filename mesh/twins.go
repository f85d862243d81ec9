package mesh

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/multiformats/go-multistream"
)

// Copies of one data folder are twins: several processes with one peer ID.
// libp2p would send every stream to the same one, and hide what the others hold.

const (
	runProtocol = "/covey/run/1"
	// mostTwins is how many of a member's connections are told apart.
	mostTwins  = 16
	runTimeout = 10 * time.Second
	twinPeriod = time.Second
	twinsKey   = "covey/twins"
)

// twins is a connection to each process of one member.
type twins struct {
	mu    sync.Mutex // guards all
	conns []network.Conn
	// turns says which of them a protocol's next stream goes to.
	turns map[protocol.ID]int
}

// WatchTwins tells a member's processes apart, and calls warn if a member says that this is one of several.
// It must be called before Start.
func (m *Mesh) WatchTwins(warn func()) {
	run := rand.Uint64()
	Serve(m, runProtocol, func(ctx context.Context, s *Stream, isTwin bool) {
		if !isTwin {
			_ = s.Send(run)
			return
		}
		warn()
		// The member keeps the stream open for as long as there are twins.
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		m.spawn(func() { m.keepUp(ctx, s.Member.ID, func() bool { return true }) })
		_ = s.raw.SetReadDeadline(time.Time{})
		_, _ = s.raw.Read(make([]byte, 1))
	})
	m.swarm.Notify(&network.NotifyBundle{ConnectedF: func(_ network.Network, c network.Conn) {
		if count := len(m.swarm.ConnsToPeer(c.RemotePeer())); count > 1 && count <= mostTwins {
			m.spawn(func() { m.countTwins(c.RemotePeer()) })
		}
	}})
}

func (m *Mesh) countTwins(p peer.ID) {
	if !m.roster.await(p) {
		return
	}
	t, seen := &twins{turns: map[protocol.ID]int{}}, map[uint64]bool{}
	conns := m.swarm.ConnsToPeer(p)
	for _, c := range conns {
		if run, err := m.askRun(c); err == nil && !seen[run] {
			seen[run], t.conns = true, append(t.conns, c)
		}
	}
	// A later connection has a count of its own under way.
	if len(t.conns) < 2 || slices.ContainsFunc(m.swarm.ConnsToPeer(p), func(c network.Conn) bool { return !slices.Contains(conns, c) }) {
		return
	}
	for _, c := range t.conns {
		if raw, err := streamOn(m.ctx, c, runProtocol); err == nil {
			defer raw.Reset()
			_ = (&Stream{raw: raw}).Send(true)
		}
	}
	_ = m.host.Peerstore().Put(p, twinsKey, t) // which is in memory, and cannot fail
	m.keepUp(m.ctx, p, func() bool {
		now, _ := m.host.Peerstore().Get(p, twinsKey)
		_, count := m.twin(p, runProtocol, 0)
		return now == t && count > 0
	})
}

// keepUp catches up from a member often, since gossip reaches only one twin.
func (m *Mesh) keepUp(ctx context.Context, p peer.ID, still func() bool) {
	for v := m.roster.find(p); v != nil && ctx.Err() == nil && still(); {
		signal(v.hurry)
		select {
		case <-time.After(twinPeriod):
		case <-ctx.Done():
		}
	}
}

func (m *Mesh) askRun(c network.Conn) (run uint64, _ error) {
	ctx, cancel := context.WithTimeout(m.ctx, runTimeout)
	defer cancel()
	raw, err := streamOn(ctx, c, runProtocol)
	if err != nil {
		return 0, err
	}
	defer raw.Reset()
	defer context.AfterFunc(ctx, func() { raw.Reset() })()
	s := &Stream{Patience: runTimeout, raw: raw}
	if err := s.Send(false); err != nil {
		return 0, err
	}
	err = s.Receive(&run)
	return run, err
}

// streamOn opens a stream on one connection, where the host would choose for itself.
func streamOn(ctx context.Context, c network.Conn, id protocol.ID) (network.Stream, error) {
	s, err := c.NewStream(ctx)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { s.Reset() })()
	if err := errors.Join(s.SetProtocol(id), multistream.SelectProtoOrFail(id, s)); err != nil {
		return nil, errors.Join(err, s.Reset())
	}
	return s, nil
}

// twin returns the connection whose turn it is, after moving that on by some
// steps, and how many there are to choose from. Most members have none.
func (m *Mesh) twin(p peer.ID, id protocol.ID, steps int) (c network.Conn, count int) {
	kept, _ := m.host.Peerstore().Get(p, twinsKey)
	t, ok := kept.(*twins)
	if !ok {
		return nil, 0
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.conns = slices.DeleteFunc(t.conns, network.Conn.IsClosed); len(t.conns) < 2 {
		return nil, 0
	}
	t.turns[id] = (t.turns[id] + steps) % len(t.conns)
	return t.conns[t.turns[id]], len(t.conns)
}

// newStream goes to each of a member's twins in turn. Requests for blobs stay with the last that had one.
func (m *Mesh) newStream(ctx context.Context, p peer.ID, id protocol.ID) (network.Stream, error) {
	steps := 1
	if id == blobProtocol {
		steps = 0
	}
	if c, _ := m.twin(p, id, steps); c != nil {
		return streamOn(ctx, c, id)
	}
	return m.host.NewStream(network.WithNoDial(ctx, "members only"), p, id)
}

// anyTwin asks about a blob until one of a member's twins says yes.
func (m *Mesh) anyTwin(p peer.ID, ask func() bool) bool {
	for asked := 1; !ask(); asked++ {
		if _, count := m.twin(p, blobProtocol, 1); asked >= count {
			return false
		}
	}
	return true
}
