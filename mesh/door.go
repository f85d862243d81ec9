package mesh

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/covey-mesh/covey/ledger/record"
)

const (
	// tellTimeout is how long a revoked device has to read its revocation.
	tellTimeout = time.Second
	// maxShunned bounds the revoked devices that are remembered. One that is
	// forgotten costs a dial.
	maxShunned = 4096
)

var errRevoked = errors.New("this node's invite is revoked")

// refusal is a hello that holds, under an invite that this record revokes.
type refusal []byte

func (refusal) Error() string { return "its invite is revoked" }

// door is whom a mesh keeps out.
type door struct {
	// shut is set once this node's own invite is revoked.
	shut atomic.Bool

	mu          sync.Mutex // guards these
	revocations map[string]refusal
	shunned     map[peer.ID]bool
}

func pathKey(invite record.Path) string { return string(record.Marshal(invite)) }

// refuses returns a revocation that covers an invite, or nil.
func (d *door) refuses(invite record.Path) refusal {
	d.mu.Lock()
	defer d.mu.Unlock()
	for ; len(invite) > 0 && len(d.revocations) > 0; invite = invite[:len(invite)-1] {
		if r := d.revocations[pathKey(invite)]; r != nil {
			return r
		}
	}
	return nil
}

func (d *door) add(r *record.Record) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.revocations == nil {
		d.revocations = map[string]refusal{}
	}
	// One that is too large for a hello still shuts the door.
	d.revocations[pathKey(r.Revoked.Invite)] = append(refusal{}, r.Raw[:min(len(r.Raw), maxHello)]...)
}

func (d *door) shun(p peer.ID, shunned bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if delete(d.shunned, p); !shunned {
		return
	}
	if d.shunned == nil || len(d.shunned) == maxShunned {
		d.shunned = map[peer.ID]bool{}
	}
	d.shunned[p] = true
}

// shuns reports whether a peer is not to be dialled, because it or this node is revoked.
func (m *Mesh) shuns(p peer.ID) bool {
	m.door.mu.Lock()
	defer m.door.mu.Unlock()
	return m.door.shut.Load() || m.door.shunned[p]
}

// Barred reports whether a revocation given to Bar covers an invite.
func (m *Mesh) Barred(invite record.Path) bool { return m.door.refuses(invite) != nil }

// Bar disconnects the devices that a revocation covers, and refuses them from
// now on. If it covers this node, that leaves the mesh. Bar reports whether it is news.
func (m *Mesh) Bar(revocation *record.Record) bool {
	invite := revocation.Revoked.Invite
	if m.Barred(invite) {
		return false
	}
	m.roster.changing.Lock()
	defer m.roster.changing.Unlock()
	m.door.add(revocation)
	if invite.Covers(m.Identity.Credential.Chain.Path()) {
		m.door.shut.Store(true)
	}
	for _, v := range m.roster.members() {
		p, r := v.member.ID, m.door.refuses(v.member.Chain.Path())
		if r == nil && !m.door.shut.Load() {
			continue
		}
		m.door.shun(p, true)
		// The gate opens no more streams for it, though its connections last a moment longer.
		m.endVisit(p, func() bool { return false })
		m.spawn(func() {
			defer m.swarm.ClosePeer(p)
			if conns := m.swarm.ConnsToPeer(p); r != nil && len(conns) > 0 {
				m.tell(conns[0], r)
			}
		})
	}
	return true
}

// tell gives a revoked device its revocation, which it could not otherwise learn of.
func (m *Mesh) tell(c network.Conn, r refusal) {
	timeout := time.AfterFunc(tellTimeout, func() { c.Close() })
	defer timeout.Stop()
	if w, err := m.openHello(c); err == nil {
		defer w.Close()
		w.refuse(r)
	}
}

// refuse waits for the other end to hang up, since closing first could lose the frame.
func (w *wire) refuse(r refusal) {
	if w.send(hello{Revocation: r}) == nil && w.SetReadDeadline(time.Now().Add(tellTimeout)) == nil {
		_, _ = w.Read(make([]byte, 1))
	}
}

// refused takes in a peer's word that this node is revoked, if it has the proof.
func (m *Mesh) refused(raw []byte) error {
	r, err := m.checker.Check(raw)
	if err != nil || r.Kind != record.Revocation || !r.Revoked.Invite.Covers(m.Identity.Credential.Chain.Path()) {
		return errBadHello
	}
	if !m.door.shut.Load() {
		_, _ = m.Handler.Receive(m.ctx, []*record.Record{r}) // its list cannot be had, so it stays pending
		m.Bar(r)
	}
	return errRevoked
}
