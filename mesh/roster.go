package mesh

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/covey-mesh/covey/ledger/record"
)

// Member is a connected peer that has proved its invite.
type Member struct {
	ID   peer.ID
	Node record.Key
	// Name is what the device calls itself.
	Name  string
	Voter record.Invite
	// Chain leads from the founder to that invite.
	Chain record.Chain
	// Addr is the other end of the connection. It ends in /p2p-circuit if that is relayed.
	Addr ma.Multiaddr
}

// visit is a peer's stay, from its first connection to the end of its last.
type visit struct {
	// admitted is closed once member is set.
	admitted chan struct{}
	member   Member
	// ctx ends with the stay.
	ctx  context.Context
	end  context.CancelFunc
	link link
	// hurry asks for a catch-up from this member.
	hurry chan struct{}
	// named is the last project that its gossip has named and this node lacked.
	named atomic.Pointer[record.ID]
	// calls has a channel for each protocol, with a token for each open Call.
	calls sync.Map
}

func (v *visit) isMember() bool {
	select {
	case <-v.admitted:
		return true
	default:
		return false
	}
}

// roster is who is connected.
type roster struct {
	// changing is held while a member comes or goes and the Handler is told.
	changing sync.Mutex
	mu       sync.Mutex // guards visits
	visits   map[peer.ID]*visit
}

func newRoster() *roster { return &roster{visits: map[peer.ID]*visit{}} }

func (r *roster) find(p peer.ID) *visit {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.visits[p]
}

// begin returns the peer's visit, starting one if need be.
func (r *roster) begin(ctx context.Context, p peer.ID) *visit {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.visits[p] == nil {
		v := &visit{admitted: make(chan struct{}), hurry: make(chan struct{}, 1)}
		v.ctx, v.end = context.WithCancel(ctx)
		r.visits[p] = v
	}
	return r.visits[p]
}

// finish ends the peer's visit and returns it, unless the peer is still connected.
func (r *roster) finish(p peer.ID, connected func() bool) *visit {
	r.mu.Lock()
	defer r.mu.Unlock()
	v := r.visits[p]
	if v == nil || connected() {
		return nil
	}
	delete(r.visits, p)
	v.end()
	return v
}

// await reports whether the peer is a member, waiting for its proof if that is on the way.
func (r *roster) await(p peer.ID) bool {
	v := r.find(p)
	if v == nil {
		return false
	}
	select {
	case <-v.admitted:
		return true
	case <-v.ctx.Done():
		return false
	}
}

func (r *roster) members() (visits []*visit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, v := range r.visits {
		if v.isMember() {
			visits = append(visits, v)
		}
	}
	return visits
}

// Members lists the connected members, ordered by peer ID.
func (m *Mesh) Members() (members []Member) {
	for _, v := range m.roster.members() {
		member := v.member
		// Its first connection may have given way to a better one.
		for _, c := range m.swarm.ConnsToPeer(member.ID) {
			if !relayed(c) || !m.direct(member.ID) {
				member.Addr = c.RemoteMultiaddr()
			}
		}
		members = append(members, member)
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.ID, b.ID) })
	return members
}
