// Package workpool holds the rules for leasing, computing and verifying blocks,
// as a pure state machine with no I/O, clock or goroutine.
//
// The caller reports events through a Pool's methods, calls Step, and carries
// out the Effects before it reports any more.
package workpool

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

// Time is a reading of the node's own monotonic clock.
type Time = time.Duration

// Never is later than any other Time.
const Never Time = math.MaxInt64

// Store reads back what earlier Effects stored. Its methods return nil for
// what it does not have in that project.
type Store interface {
	Record(project, id record.ID) *record.Record
	Held(project, seal record.ID) record.Outputs
	// Headers are in the order stored.
	Headers(project record.ID) []record.Header
	HasBlob(project record.ID, b record.Blob) bool
	Blob(project record.ID, b record.Blob) []byte
}

// Config is what a pool needs to know about its node.
type Config struct {
	Identity *record.Identity
	Store    Store
	Cores    int
	// Seed must differ between a node's runs.
	Seed uint64
	// Lacks says why the node cannot compute a project, or returns "".
	Lacks func(m *project.Manifest, publisher record.Key) string
}

// Effects are what the caller must do, in the order of these fields.
type Effects struct {
	// Compute has at most one job for each free core.
	Compute []Job
	// Stop names jobs that are no longer needed. Each must still be reported.
	Stop []JobID
	// Leases are sent at once, and never stored.
	Leases []*record.Record
	// Store is synced to disk, and then the outputs behind Release are deleted.
	Store   []record.Entry
	Release []record.Ref
	// Send has the node's own new records, to go out once Store is synced.
	Send []*record.Record
	// Fetch has records to receive again once their blobs are in the Store.
	Fetch []Fetch
	// Wake is when to call Step again if nothing happens first.
	Wake Time
}

// Fetch is a record whose large outputs the node lacks. Until it has them the
// record is pending, so an output that nobody can supply is computed again.
type Fetch struct {
	Record *record.Record
	Blobs  []record.Blob
}

// Pool is one node's view of every project in its mesh.
type Pool struct {
	Config
	signer *record.Signer
	me     record.Key
	rng    *rand.Rand
	now    Time

	projects map[record.ID]*plan
	active   []*work // those with anything left to do, the longest without a core first
	removed  map[record.ID]bool
	peers    []peer

	rations     rations
	revocations []*revocation
	doubted     []*plan

	paused  string // why the node computes nothing for now
	jobs    []*job
	lastJob JobID
	serial  uint64 // of the last lease sent

	effects Effects // gathered since the last Step
}

// peer is a member that the node is connected to.
type peer struct{ node, voter record.Key }

// work is a round of a project, with who is working on it and this node's own part.
type work struct {
	tally
	pool  *Pool
	plan  *plan
	round Round
	name  record.ID
	// live is set once the round is in the chain, and near enough its front.
	live bool
	// active is set while it is among the pool's.
	active bool

	leases    []*lease      // other nodes'
	computing record.Ranges // the blocks of running jobs
	own       ownLease
	picking   picking
	voting    voting

	evidence  evidence
	clearance clearance
	auditor   auditor
}

// New returns a pool with no projects, at time zero.
func New(c Config) *Pool {
	return &Pool{
		Config:   c,
		signer:   record.NewSigner(c.Identity),
		me:       c.Identity.Credential.Node,
		rng:      rand.New(rand.NewPCG(c.Seed, 0)),
		projects: map[record.ID]*plan{},
		removed:  map[record.ID]bool{},
	}
}

// Advance sets the time of the events that follow.
func (p *Pool) Advance(now Time) { p.now = now }

// Step acts on the events so far and on the time that has passed.
func (p *Pool) Step() Effects {
	p.effects.Wake = Never
	p.recountDoubted()
	for _, w := range p.active {
		w.expireLeases()
		w.dropUnneeded()
		w.sweep()
	}
	p.dispatch()
	for _, w := range p.active {
		w.vote()
		w.pass()
		w.announce()
	}
	p.recountDoubted()
	p.active = slices.DeleteFunc(p.active, func(w *work) bool {
		w.active = w.running() || len(w.computing) > 0 || w.auditing()
		return !w.active
	})
	effects := p.effects
	p.effects = Effects{}
	return effects
}

// due reports whether t has come, and otherwise asks to be woken then.
func (p *Pool) due(t Time) bool {
	if t > p.now {
		p.effects.Wake = min(p.effects.Wake, t)
	}
	return t <= p.now
}

// touch has the next Step look at a round again.
func (w *work) touch() {
	w.picking.exhausted = false
	if !w.active {
		w.active, w.pool.active = true, append(w.pool.active, w)
	}
}

// Joined reports a connection to a member.
func (p *Pool) Joined(node, voter record.Key) {
	p.peers = append(slices.DeleteFunc(p.peers, func(q peer) bool { return q.node == node }), peer{node, voter})
	p.retrieveLists()
	for _, pl := range p.projects {
		pl.retrieve()
	}
	for _, w := range p.active {
		delete(w.plan.silent, node)
		w.expect(peer{node, voter})
	}
}

// Left reports that the last connection to a member is gone. Its leases lapse at once.
func (p *Pool) Left(node record.Key) {
	p.peers = slices.DeleteFunc(p.peers, func(q peer) bool { return q.node == node })
	for _, w := range p.active {
		w.lapseAll(node)
	}
}

// Defer keeps the node from taking a project's blocks for a while, because it
// has yet to learn which are done. A wait of zero ends that.
func (p *Pool) Defer(id record.ID, wait time.Duration) {
	if pl := p.projects[id]; pl != nil && pl.fault == "" {
		pl.resumeAt = p.now + wait
		pl.enliven()
	}
}

// Pause hands back every lease and takes no more, until it is called with no reason.
func (p *Pool) Pause(reason string) {
	p.paused = reason
	for _, w := range p.active {
		w.picking.queue, w.picking.exhausted = nil, false
	}
	for _, j := range p.jobs {
		if reason != "" {
			p.stop(j)
		}
	}
}

// Paused returns the reason last given to Pause.
func (p *Pool) Paused() string { return p.paused }

// Remove forgets a project, and ignores its records from then on.
func (p *Pool) Remove(id record.ID) {
	p.removed[id] = true
	pl := p.projects[id]
	if pl == nil {
		return
	}
	delete(p.projects, id)
	p.active = slices.DeleteFunc(p.active, func(w *work) bool { return w.plan == pl })
	// A ruling's next run may be about to start.
	p.effects.Compute = slices.DeleteFunc(p.effects.Compute, func(j Job) bool { return j.Project == id && p.end(j.ID) == nil })
	for _, j := range p.jobs {
		if j.work.plan == pl {
			p.stop(j)
		}
	}
	p.effects.Store = slices.DeleteFunc(p.effects.Store, func(e record.Entry) bool { return e.Record.Project == id })
	for _, w := range pl.chain {
		if w.running() {
			w.send(nil, record.Terms{Duration: record.MaxLease}, "its owner removed the project")
		}
	}
}

// Readmit undoes Remove, so that the project can be fetched again.
func (p *Pool) Readmit(id record.ID) { delete(p.removed, id) }

// entry finds a record that is accepted but not in the Store yet.
func (p *Pool) entry(project, id record.ID) *record.Entry {
	for i := range p.effects.Store {
		if e := &p.effects.Store[i]; e.Header.ID == id && e.Record.Project == project {
			return e
		}
	}
	return nil
}

// headers returns a project's, with those that are not in the Store yet.
func (p *Pool) headers(project record.ID) []record.Header {
	headers := p.Store.Headers(project)
	for _, e := range p.effects.Store {
		if e.Record.Project == project {
			headers = append(headers, e.Header)
		}
	}
	// A seal is stored twice if a copy of the data folder had signed it first.
	seen := make(map[record.ID]bool, len(headers))
	return slices.DeleteFunc(headers, func(h record.Header) (again bool) {
		again, seen[h.ID] = seen[h.ID], true
		return again
	})
}

func (p *Pool) load(project, id record.ID) *record.Record {
	if e := p.entry(project, id); e != nil {
		return e.Record
	}
	return p.Store.Record(project, id)
}
