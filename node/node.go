// Package node runs one member of a mesh. It owns the goroutines, and carries
// out what workpool decides with the ledger, the mesh and the runners.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/runner"
	"github.com/covey-mesh/covey/ledger"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
	"github.com/covey-mesh/covey/node/blobs"
	"github.com/covey-mesh/covey/node/checkpoints"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
)

// MaxCores is the most runners that a node or a try keeps busy.
const MaxCores = 1024

// Config is how a node is started.
type Config struct {
	Dir string
	// Ticket is the mesh to join. Without one, a new folder founds a mesh.
	Ticket string
	// Name is remembered. At first it is the host's.
	Name string
	// Listen, Announce and Peers are multiaddresses.
	Listen, Announce, Peers []string
	Cores                   int
	// Disk is the most bytes that the data folder may take. It is remembered, so 0 leaves it as it is.
	Disk int64
	// Trust has the peer IDs of the publishers whose commands may run here.
	Trust []string
	// Runner is a command that calls runner.Serve.
	Runner []string
	Log    *slog.Logger
}

// Node is a running node. Its methods are safe for concurrent use.
type Node struct {
	config      Config
	self        self
	formerKeys  []record.Key // the node's, under invites that were revoked
	founded     bool
	hasPeers    bool // it started knowing of other members
	ledger      *ledger.Ledger
	catalog     *mesh.Catalog
	mesh        *mesh.Mesh
	runners     runner.Pool
	blobs       *blobs.Exchange
	checkpoints *checkpoints.Store
	keeper      *keeper
	trusted     []record.Key
	added       *lru.Cache[record.ID, *kernels.Table] // the tasks of recently used added rounds
	spreading   sync.Map                              // from a project of this node's to what ends the search for its keepers
	digestMu    sync.Mutex                            // held while a digest is worked out

	// Only the loop, and what it calls, touches these.
	pool      *workpool.Pool
	store     store
	jobs      map[workpool.JobID]context.CancelFunc
	workshops map[record.ID]*workshop
	fetches   fetches
	lastDraft int64 // the latest Created given to a manifest
	room      int64 // bytes that the disk can still take
	// mute is set while the disk takes no write. The pool is not told of its held outputs, so that it casts no vote.
	mute bool
	// absent has the last status, and no more, of the projects that are evicted or damaged.
	absent     map[record.ID]*workpool.Project
	members    members
	changed    chan struct{}
	stats      Stats
	catchingUp map[record.ID]bool
	told       map[record.ID]project.State // what the log last said of each project

	events, queries chan call
	looped          chan struct{} // closed when the loop ends
	busy            atomic.Bool
	started         time.Time
	rest            *time.Timer // put off by work, and then gives memory back
	sized           time.Time   // when the loop last left headroom

	ctx     context.Context
	stop    context.CancelCauseFunc
	running sync.WaitGroup
}

// Start opens the data folder, connects, and begins work. A mistake in the
// Config is refused before anything is written.
func Start(c Config) (*Node, error) {
	addresses, ticket, err := c.check()
	if err != nil {
		return nil, err
	}
	trusted, err := parseTrust(c.Trust)
	if err != nil {
		return nil, err
	}
	n := &Node{
		workshops: map[record.ID]*workshop{}, fetches: fetches{all: map[record.ID]bool{}}, trusted: trusted,
		config: c, catalog: mesh.NewCatalog(), started: time.Now(),
		runners: runner.Pool{Command: c.Runner, Idle: true},
		jobs:    map[workpool.JobID]context.CancelFunc{}, changed: make(chan struct{}),
		events: make(chan call, maxBatch), queries: make(chan call), looped: make(chan struct{}),
		catchingUp: map[record.ID]bool{}, told: map[record.ID]project.State{}, absent: map[record.ID]*workpool.Project{},
	}
	n.keeper = newKeeper(n)
	if n.ledger, err = ledger.Open(c.Dir); err != nil {
		return nil, err
	}
	n.runners.Folder = n.ledger.Cache()
	n.added, _ = lru.New[record.ID, *kernels.Table](2)
	n.rest = time.AfterFunc(time.Second, giveMemoryBack)
	n.ctx, n.stop = context.WithCancelCause(context.Background())
	if err := n.start(addresses, ticket); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func (c *Config) check() (addresses mesh.Addresses, ticket *record.Ticket, err error) {
	if c.Cores < 0 || c.Cores > MaxCores {
		return addresses, nil, refuse(BadInput, "--cores %d is not from 0 to %d", c.Cores, MaxCores)
	}
	if err := checkBudget(c.Disk); c.Disk != 0 && err != nil {
		return addresses, nil, err
	}
	if err := record.CheckName(c.Name); err != nil {
		return addresses, nil, refuse(BadInput, "%v", err)
	}
	if c.Ticket != "" {
		if ticket, err = record.ParseTicket(c.Ticket); err != nil {
			return addresses, nil, refuse(BadInput, "%v", err)
		}
	}
	if addresses, err = mesh.ParseAddresses(c.Listen, c.Announce, c.Peers); err != nil {
		return addresses, nil, refuse(BadInput, "%v", err)
	}
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	return addresses, ticket, addresses.Probe()
}

func (n *Node) start(addresses mesh.Addresses, ticket *record.Ticket) error {
	var memory mesh.Memory
	if _, err := n.ledger.Note(meshNote, &memory); err != nil {
		return err
	}
	if err := n.settleSelf(ticket, &memory); err != nil {
		return err
	}
	if err := n.ledger.SetBudget(cmp.Or(n.config.Disk, n.ledger.Budget())); err != nil {
		return err
	}
	n.hasPeers = len(memory.Peers)+len(addresses.Peers) > 0
	if err := cmp.Or(n.loadStubs(), n.restore(true)); err != nil {
		return fmt.Errorf("cannot read data folder %s: %w", n.config.Dir, err)
	}
	var err error
	n.mesh, err = mesh.New(mesh.Config{
		Identity: n.self.Identity, Name: n.self.Name, Addresses: addresses, Memory: memory, Catalog: n.catalog, Handler: handler{n},
	})
	if err != nil {
		return err
	}
	if err := n.barRevoked(); err != nil {
		return err
	}
	n.mesh.WatchTwins(sync.OnceFunc(func() {
		n.config.Log.Warn("a copy of this data folder is running too. Both work, as one voter, but slowly: give each device a folder of its own with `covey join`")
	}))
	mesh.Serve(n.mesh, holdsProtocol, n.keeper.serveHolds)
	n.blobs = blobs.New(n.ledger, n.mesh, n.inputBlobs)
	n.checkpoints = checkpoints.New(n.ledger, n.mesh, n.checkpointRules)
	for _, id := range n.pool.Projects() {
		n.dropCheckpoints(id)
		// The node may have been switched off before any other had the inputs.
		if p := n.pool.Project(id); p.Publisher == n.self.Identity.Credential.Node && p.Status.State == project.Running && len(p.Manifest.Blobs()) > 0 {
			n.spread(id)
		}
	}
	n.ledger.SetKeeper(n.keeper)
	n.running.Go(n.loop)
	n.running.Go(n.keeper.run)
	if err := n.mesh.Start(); err != nil {
		return err
	}
	if n.hasPeers && len(n.mesh.Members()) == 0 && n.whyRevoked() == "" {
		n.config.Log.Warn("no other member has answered yet: one must be running, at an address that this device can reach")
	}
	return nil
}

var errClosed = errors.New("the node is shutting down")

// Done is closed when the node stops working: on Close, or because its disk failed.
func (n *Node) Done() <-chan struct{} { return n.ctx.Done() }

// Close stops the node and its runners. It returns what stopped the node, if
// something else did first.
func (n *Node) Close() (err error) {
	n.stop(errClosed)
	if cause := context.Cause(n.ctx); cause != errClosed {
		err = cause
	}
	if n.mesh != nil {
		err = errors.Join(err, n.mesh.Close())
	}
	n.running.Wait()
	n.rest.Stop()
	n.runners.Close()
	return errors.Join(err, n.ledger.Close())
}

// hostName is a device's name until its owner gives one.
func hostName() string {
	name, _ := os.Hostname()
	return record.Printable(name, record.MaxName)
}
