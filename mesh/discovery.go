package mesh

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	dht "github.com/libp2p/go-libp2p-kad-dht"
	dhtpb "github.com/libp2p/go-libp2p-kad-dht/pb"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"

	"github.com/covey-mesh/covey/ledger/record"
)

const (
	// mostMembers is how many members a node seeks. More may dial it.
	mostMembers = 128
	// A look asks so many members for others. The wait between looks grows
	// fourfold from the last change on. Those between settling and the last are
	// made only if somebody is still missing.
	settling                           = 4 * time.Second
	askedPerLook                       = 3
	firstLook, lastLookAlone, lastLook = 250 * time.Millisecond, time.Minute, 10 * time.Minute
	// lookTimeout is the most that the first look delays a node's start.
	lookTimeout = time.Second
	dialTimeout = 15 * time.Second
)

// joinDHT starts the mesh's own DHT, which is used only to find members. A table
// holds the members that its node is directly connected to, so whoever names a
// member can also relay to it. Joining and leaving keep the table true, and
// libp2p's refresh would alone use up an idle node's traffic.
func (m *Mesh) joinDHT() (err error) {
	m.dht, err = dht.New(m.host, dht.Mode(dht.ModeAutoServer), dht.ProtocolPrefix("/covey"), dht.DisableProviders(), dht.DisableValues(),
		dht.BucketSize(mostMembers), dht.DisableAutoRefresh(), dht.RoutingTableFilter(func(_ any, p peer.ID) bool { return m.direct(p) }))
	if err != nil {
		return err
	}
	m.closers = append(m.closers, m.dht)
	m.directory, err = dhtpb.NewProtocolMessenger(m.dht.MessageSender())
	return err
}

// discover has a first look for members, and then keeps looking.
func (m *Mesh) discover() {
	m.remember()
	ctx, cancel := context.WithTimeout(m.ctx, lookTimeout)
	defer cancel()
	known, _ := m.book.due(time.Now(), m.absent, m.needed())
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
	m.spawn(func() { m.look(); cancel() })
	<-ctx.Done()
	m.spawn(m.keepLooking)
}

func (m *Mesh) absent(p peer.ID) bool {
	return p != m.host.ID() && m.roster.find(p) == nil && !m.shuns(p)
}

// needed says whom this node misses most: anybody if it is alone, and a reachable
// member if it neither is one nor has one.
func (m *Mesh) needed() func(*entry) bool {
	members := m.roster.members()
	cutOff := m.own.get().witness == "" && !slices.ContainsFunc(members, func(v *visit) bool { return v.link.get().reachable() })
	return func(e *entry) bool { return len(members) == 0 || cutOff && e.reachable }
}

func (m *Mesh) keepLooking() {
	var complete atomic.Bool
	wait, next := firstLook, time.Now().Add(firstLook)
	for {
		alone := len(m.roster.members()) == 0
		if time.Until(next) <= 0 {
			if wait <= settling || wait == lastLook || !complete.Load() {
				m.spawn(func() { complete.Store(m.look()) })
			}
			// All on a network answer a search, so on average only one of them makes it.
			if alone || wait == lastLook && rand.IntN(1+len(m.roster.members())) == 0 {
				signal(m.lan.search)
			}
			if wait = min(4*wait, lastLook); alone {
				wait = min(wait, lastLookAlone)
			}
			next = time.Now().Add(wait)
		}
		due, soonest := m.book.due(time.Now(), m.absent, m.needed())
		for _, p := range due {
			m.spawn(func() { m.redial(p) })
		}
		select {
		case <-m.ctx.Done():
			return
		case <-m.book.changed:
			m.remember()
			if wait = firstLook; time.Until(next) > wait {
				next = time.Now().Add(wait)
			}
		case <-time.After(min(soonest, time.Until(next))):
		}
	}
}

// look asks a few members whom they know: those not yet asked first, and the reachable.
// It reports whether this node is now connected to all of those.
func (m *Mesh) look() bool {
	var missing atomic.Bool
	type candidate struct {
		*visit
		merit int
	}
	var candidates []candidate
	for _, v := range m.roster.members() {
		v.link.edit(func(l *linkState) {
			if l.asking {
				missing.Store(true)
			}
			if l.asking || !m.direct(v.member.ID) {
				return
			}
			c := candidate{v, rand.IntN(1 << 16)}
			if !l.seen {
				c.merit += 2 << 16
			}
			if l.reachable() {
				c.merit += 1 << 16
			}
			l.seen, candidates = true, append(candidates, c)
		})
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.merit, a.merit) })
	var asks sync.WaitGroup
	for _, c := range first(candidates, askedPerLook) {
		c.link.edit(func(l *linkState) { l.asking = true })
		asks.Go(func() {
			if !m.ask(c.visit) {
				missing.Store(true)
			}
			c.link.edit(func(l *linkState) { l.asking = false })
		})
	}
	asks.Wait()
	return !missing.Load()
}

// ask dials the members that one member names, through that one if need be.
// It reports whether all answered.
func (m *Mesh) ask(v *visit) bool {
	ctx, cancel := context.WithTimeout(v.ctx, dialTimeout)
	defer cancel()
	found, err := m.directory.GetClosestPeers(network.WithNoDial(ctx, "members only"), v.member.ID, m.host.ID())
	if err != nil {
		return false
	}
	found = slices.DeleteFunc(found, func(p *peer.AddrInfo) bool { return !m.absent(p.ID) })
	var dials sync.WaitGroup
	found = first(found, mostMembers-len(m.roster.members()))
	for _, p := range found {
		p.Addrs = append(usable(p.Addrs, v.link.get().here), through(v.member.ID))
		dials.Go(func() { m.dial(*p) })
	}
	dials.Wait()
	return !slices.ContainsFunc(found, func(p *peer.AddrInfo) bool { return m.absent(p.ID) })
}

// redial dials only the addresses given, and not those that libp2p still holds.
func (m *Mesh) redial(p peer.AddrInfo) {
	m.host.Peerstore().UpdateAddrs(p.ID, peerstore.TempAddrTTL, 0)
	m.host.Peerstore().UpdateAddrs(p.ID, peerstore.RecentlyConnectedAddrTTL, 0)
	m.dial(p)
}

// dial reports whether a peer is, or has become, a connected member.
func (m *Mesh) dial(p peer.AddrInfo) bool {
	if p.ID == m.host.ID() || m.shuns(p.ID) {
		return false
	}
	stay := m.own.stay()
	ctx, cancel := context.WithTimeout(stay, dialTimeout)
	defer cancel()
	// libp2p's own back-off would keep a restarted mesh apart for minutes.
	m.swarm.Backoff().Clear(p.ID)
	failure := ""
	if err := m.host.Connect(ctx, p); err != nil {
		failure = explain(err)
	} else if !m.roster.await(p.ID) {
		failure = "it answered, but one of the two did not accept the other's invite"
	}
	if stay.Err() == nil {
		m.book.edit(p.ID, func(e *entry) { e.failure = failure })
	}
	return failure == ""
}

// explain gives the distinct root causes of a failed dial.
func explain(err error) string {
	causes := []error{err}
	if dial, ok := errors.AsType[*swarm.DialError](err); ok {
		causes = dial.Unwrap()
	}
	var reasons []string
	for _, cause := range causes {
		timeout, ok := errors.AsType[interface {
			error
			Timeout() bool
		}](cause)
		for errors.Unwrap(cause) != nil {
			cause = errors.Unwrap(cause)
		}
		reason := cause.Error()
		if ok && timeout.Timeout() {
			reason = "no answer"
		} else if cause == swarm.ErrGaterDisallowedConnection {
			reason = "not dialled, since this node listens only on loopback"
		}
		if cause != swarm.ErrAllDialsFailed && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	return record.Printable(strings.Join(reasons, "; "), 300)
}
