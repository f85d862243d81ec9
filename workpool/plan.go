package workpool

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
	"github.com/covey-mesh/covey/workpool/project/search"
)

const (
	// maxLive is the most rounds of one project that a node works on at once.
	maxLive = 16
	// maxStray is the most rounds outside the chain that leases may make known.
	maxStray = 64
	// MaxRounds is the most rounds that a publisher may add.
	MaxRounds = 10_000
)

// Round is some tasks of a project, with their own blocks.
type Round struct {
	record.Round
	// Manifest gives this round's blocks.
	Manifest *project.Manifest
	// Inputs is set if a search derived the round, and Added, the record that
	// holds the inputs, if the publisher added it.
	Inputs *kernels.Table
	Added  record.ID
}

// plan is a project: a chain of rounds under one ID.
type plan struct {
	id        record.ID
	manifest  *project.Manifest
	publisher record.Key
	// sponsor is the publisher's invite.
	sponsor record.Key
	pool    *Pool
	// voter is whose vote this node casts.
	voter record.Key

	// rounds has every round that a record has named. Only those in the chain
	// count, and the first of them is the manifest's own, even if it is empty.
	rounds map[record.Round]*work
	standing
	// large has the gist of each output blob that has been read.
	large map[record.Blob]gist

	// caught is the voters that gave a wrong result, and tested those that passed an audit by this node.
	caught, tested map[record.Key]bool
	// doubted is set when more of its records may have become void.
	doubted bool
	debts   debts

	// silent has the members that were expected in some round and have said nothing since.
	silent map[record.Key]bool

	unable  string // why the device cannot compute it
	lacks   string // why this node stays out for good
	fault   string // why it stays out until resumeAt
	backoff Time
	// resumeAt is when the node may next take blocks.
	resumeAt Time
	// pace is one core's time per block, or 0 before the first job ends.
	pace time.Duration
}

// standing is what the records that count say of a project as a whole.
type standing struct {
	chain []*work
	// The chain's rounds before front are complete.
	front int
	// The search has taken in the results of the chain's first rounds, this many.
	search  *search.Search
	learned int
	// lost is the next round, if its results cannot be read from disk.
	lost *work

	cancelled  bool
	orphaned   bool // it is cancelled because its publisher is revoked
	halt       record.ID
	conflicted bool // two rulings differ
	hopeless   bool // nearly all tasks fail
	voided     int  // records
}

func (p *Pool) newPlan(r *record.Record, m *project.Manifest) *plan {
	pl := &plan{id: r.ID, manifest: m, publisher: r.Author.Node, pool: p, unable: p.Lacks(m, r.Author.Node)}
	pl.voter, pl.caught, pl.tested = pl.voterOf(&p.Identity.Credential), map[record.Key]bool{}, map[record.Key]bool{}
	pl.rounds, pl.large, pl.silent = map[record.Round]*work{}, map[record.Blob]gist{}, map[record.Key]bool{}
	if p.Cores == 0 {
		pl.unable = NoCores
	}
	pl.sponsor = pl.voterOf(&r.Author)
	pl.judgeSelf()
	pl.chain = []*work{pl.work(record.Round{})}
	pl.chain[0].remember()
	pl.derive()
	return pl
}

// work returns a round's state. It is remembered only once a record of it is accepted.
func (pl *plan) work(round record.Round) *work {
	if w := pl.rounds[round]; w != nil {
		return w
	}
	m := pl.manifest.ForRound(uint64(round.Tasks))
	return &work{
		plan: pl, pool: pl.pool, round: Round{Round: round, Manifest: m}, name: round.Name(pl.id),
		tally: newTally(pl, m),
	}
}

func (w *work) remember() { w.plan.rounds[w.round.Round] = w }

func (pl *plan) state() project.State {
	switch {
	case pl.cancelled:
		return project.Cancelled
	case pl.stopped():
		return project.Halted
	case pl.front == len(pl.chain) && (pl.search == nil || pl.search.Tasks() == nil) && pl.audited():
		return project.Complete
	}
	return project.Running
}

// stopped reports whether the project has ended short of being complete.
func (pl *plan) stopped() bool {
	return pl.cancelled || pl.halt != record.ID{} || pl.conflicted || pl.hopeless && !pl.chain[0].complete()
}

// open reports whether the round may yet need computing.
func (w *work) open() bool { return !w.complete() && !w.plan.stopped() }

// running reports whether the round needs computing now.
func (w *work) running() bool { return w.live && w.open() }

// review works out what a counted record means for the project as a whole.
func (w *work) review(h record.Header) {
	pl := w.plan
	w.remember()
	w.noteAudit(h)
	switch h.Kind {
	case record.Seal:
		w.touch()
		return
	case record.Cancel:
		pl.cancelled = true
	case record.Halt:
		pl.halt = h.ID
	case record.Tasks:
		pl.insert(w, h.ID)
	case record.Audit:
		if w == pl.chain[0] {
			pl.hopeless = w.probesFail()
		}
	case record.Reveal, record.Ruling:
		pl.conflicted = pl.conflicted || len(w.conflicted) > 0
		if w == pl.chain[0] && len(h.Blocks.Intersect(w.probes())) > 0 {
			pl.hopeless = w.probesFail()
		}
		if len(h.Differs) > 0 {
			if pl.front = 0; slices.Contains(pl.chain[:pl.learned], w) {
				pl.search = nil // it has learnt from results that no longer stand
			}
		}
		pl.derive()
	}
	w.touch()
	pl.enliven()
}

// insert puts an added round in the chain. Copies of the publisher's data
// folder may have given two rounds one number.
func (pl *plan) insert(w *work, added record.ID) {
	at, found := slices.BinarySearchFunc(pl.chain, w, func(a, b *work) int {
		return cmp.Or(cmp.Compare(a.round.Number, b.round.Number), bytes.Compare(a.name[:], b.name[:]))
	})
	if !found {
		w.round.Added, pl.chain, pl.front = added, slices.Insert(pl.chain, at, w), min(pl.front, at)
	}
}

// derive lengthens a search's chain for as long as its last round is complete.
func (pl *plan) derive() {
	if pl.manifest.Search == nil {
		return
	}
	if pl.lost = nil; pl.search == nil {
		for _, w := range pl.chain {
			w.live = false
		}
		pl.search, pl.chain, pl.learned = search.New(pl.manifest), pl.chain[:1], 1
		pl.extend(record.ID{})
	}
	for pl.learned < len(pl.chain) && pl.chain[pl.learned].complete() {
		w := pl.chain[pl.learned]
		outs := w.outputs(w.all)
		scores, err := w.scores(outs)
		if err != nil || uint64(len(scores)) != w.manifest.Work() {
			pl.lost = w
			return
		}
		pl.search.Advance(scores)
		pl.learned++
		basis := slices.Clone(w.name[:])
		for _, o := range outs {
			sum := record.Sum(o.Data)
			basis = append(basis, sum[:]...)
		}
		pl.extend(record.Sum(basis))
	}
}

// retrieve goes on with a search whose results could not be read, or asks for those that are gone.
func (pl *plan) retrieve() {
	if pl.lost == nil {
		return
	}
	pl.derive()
	pl.enliven()
	if w := pl.lost; w != nil {
		for _, f := range slices.Concat(w.rulings.all, w.reveals.all) {
			if r := w.load(w.id, f.id); r != nil {
				w.fetches(r)
			}
		}
	}
}

func (pl *plan) extend(basis record.ID) {
	if tasks := pl.search.Tasks(); tasks != nil {
		w := pl.work(record.Round{Number: uint32(len(pl.chain)), Basis: basis, Tasks: uint32(tasks.Rows)})
		w.remember()
		w.round.Inputs, pl.chain = tasks, append(pl.chain, w)
		w.touch() // its results may have come first, and wait for audits
	}
}

// enliven has the next Step look at the chain's first unfinished rounds.
func (pl *plan) enliven() {
	for pl.front < len(pl.chain) && pl.chain[pl.front].complete() {
		pl.front++
	}
	if pl.front == len(pl.chain) && len(pl.rounds) > len(pl.chain) && pl.state() == project.Complete {
		for _, w := range pl.sortedRounds() {
			if len(w.voting.holds) > 0 {
				w.touch() // a round that has left the chain can let go of its outputs
			}
		}
	}
	live := 0
	for _, w := range pl.chain[pl.front:] {
		if w.complete() {
			continue
		}
		if !w.live {
			w.live = true
			for _, q := range pl.pool.peers {
				if !pl.silent[q.node] {
					w.expect(q)
				}
			}
		}
		w.touch()
		// A round that lacks only a ruling may wait for long, and must not hold up the rest.
		if !slices.Equal(w.done, w.all) {
			live++
		}
		if live == maxLive {
			return
		}
	}
}

// Rounds returns a project's chain, starting with the manifest's own tasks.
func (p *Pool) Rounds(id record.ID) (rounds []Round) {
	if pl := p.projects[id]; pl != nil {
		for _, w := range pl.chain {
			rounds = append(rounds, w.round)
		}
	}
	return rounds
}

// Unneeded reports whether nobody need compute a block any more, in the round of that name.
func (p *Pool) Unneeded(id, name record.ID, block uint64) bool {
	pl := p.projects[id]
	if pl == nil || pl.state() != project.Running {
		return true
	}
	return slices.ContainsFunc(pl.chain, func(w *work) bool { return w.name == name && w.done.Has(block) && !w.disputed.Has(block) })
}
