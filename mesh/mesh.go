// Package mesh connects a node to the other members over libp2p, and carries
// records, blobs and streams between them. It knows nothing of what they mean.
package mesh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	dht "github.com/libp2p/go-libp2p-kad-dht"
	dhtpb "github.com/libp2p/go-libp2p-kad-dht/pb"
	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	basichost "github.com/libp2p/go-libp2p/p2p/host/basic"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"

	"github.com/covey-mesh/covey/ledger/record"
)

// Handler is the node, as the mesh sees it. Its methods are called concurrently.
type Handler interface {
	// Receive judges records whose signatures hold, in order. It returns once
	// the accepted ones are on disk and in the Catalog.
	Receive(ctx context.Context, records []*record.Record) ([]record.Verdict, error)
	// Raw returns a stored record's bytes, or nil.
	Raw(project, id record.ID) ([]byte, error)
	// Joined and Left report members, in the order that they come and go.
	Joined(Member)
	Left(Member)
	// CatchingUp brackets the fetching of a project that is new to the node.
	CatchingUp(project record.ID, begins bool)
	// Busy reports whether any project is running.
	Busy() bool
	// Ended reports whether the node has a project, and it is not running.
	Ended(project record.ID) bool
	// Remember keeps what the next run should start from.
	Remember(Memory)
}

// Memory is what a mesh carries from one run to the next.
type Memory struct {
	// Peers are binary multiaddresses, of the likeliest to answer first.
	Peers [][]byte `cbor:"1,keyasint,omitempty"`
	// Bound maps each listen address to what it became, port included.
	Bound map[string]string `cbor:"2,keyasint,omitempty"`
	// Reachable are the IDs of the peers that were dialled across networks.
	Reachable []string `cbor:"3,keyasint,omitempty"`
}

// Config describes one node's place in a mesh.
type Config struct {
	Identity *record.Identity
	Name     string
	Addresses
	Memory  Memory
	Catalog *Catalog
	Handler Handler
}

// Mesh is a running libp2p host that talks to members only.
type Mesh struct {
	Config
	host      *basichost.BasicHost
	swarm     *swarm.Swarm
	dht       *dht.IpfsDHT
	directory *dhtpb.ProtocolMessenger
	topic     *pubsub.Topic
	checker   *record.Checker
	roster    *roster
	book      *book
	own       own
	lan       lan
	turns     turns
	limits    limits
	door      door
	// doubted is when seenAt last acted, so that a member cannot keep it busy.
	doubted time.Time
	// remembered is what the Handler was last given to keep.
	remembered Memory

	ctx     context.Context
	cancel  context.CancelFunc
	mu      sync.Mutex // orders the start of goroutines with Close
	running sync.WaitGroup
	closers []io.Closer
}

// New makes a host that neither listens nor dials until Start.
func New(c Config) (*Mesh, error) {
	m := &Mesh{Config: c, checker: record.NewChecker(c.Identity.Mesh), roster: newRoster(), book: newBook(), lan: newLAN()}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	m.own.beginStay(m.ctx)
	if err := m.build(); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start libp2p: %w", err), m.Close())
	}
	return m, nil
}

func (m *Mesh) build() error {
	err := m.buildHost()
	if err != nil {
		return err
	}
	m.serveAdmission()
	m.host.SetStreamHandler(syncProtocol, m.serveSync)
	m.host.SetStreamHandler(pulseProtocol, servePulse)
	m.awaitKnocks()
	if err := errors.Join(m.followIdentify(), m.joinDHT()); err != nil {
		return err
	}
	return m.joinGossip()
}

// Start listens and looks for members. It returns once it has had a first look.
func (m *Mesh) Start() error {
	m.recall()
	if !m.loopbackOnly() {
		m.own.edit(func(w *whereabouts) { w.networks = readNetworks() })
	}
	if err := m.listen(); err != nil {
		return err
	}
	if !m.loopbackOnly() {
		if err := m.punchHoles(); err != nil {
			return err
		}
		for _, task := range []func(){m.watch, m.pulse, m.serveMDNS, m.mapPorts} {
			m.spawn(task)
		}
	}
	m.discover()
	m.spawn(m.reconcile)
	return nil
}

// spawn runs f in a goroutine that Close waits for, and reports whether it
// does: a closed mesh runs nothing.
func (m *Mesh) spawn(f func()) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ctx.Err() != nil {
		return false
	}
	m.running.Go(f)
	return true
}

// Go is for work that must not outlive the mesh. It runs f in a goroutine that
// Close cancels and waits for, or reports false if the mesh is closed.
func (m *Mesh) Go(f func(context.Context)) bool { return m.spawn(func() { f(m.ctx) }) }

// Close disconnects, and returns after the mesh's goroutines have.
func (m *Mesh) Close() (err error) {
	m.mu.Lock()
	m.cancel()
	m.mu.Unlock()
	for _, c := range slices.Backward(m.closers) {
		err = errors.Join(err, c.Close())
	}
	m.closers = nil
	m.running.Wait()
	return err
}

// PeerID returns the libp2p name of a node's key.
func PeerID(node record.Key) peer.ID {
	// Neither call can fail for a key of the right length.
	key, _ := crypto.UnmarshalEd25519PublicKey(node[:])
	id, _ := peer.IDFromPublicKey(key)
	return id
}

// signal wakes whoever waits on c, without blocking or piling up.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// ParsePeerID returns the node's key in what PeerID prints.
func ParsePeerID(text string) (node record.Key, ok bool) {
	id, err := peer.Decode(text)
	if err != nil {
		return node, false
	}
	key, err := id.ExtractPublicKey()
	if err != nil || key.Type() != crypto.Ed25519 {
		return node, false
	}
	raw, _ := key.Raw()
	return record.Key(raw), true
}
