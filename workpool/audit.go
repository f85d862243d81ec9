package workpool

import (
	"math/rand/v2"
	"slices"

	"github.com/covey-mesh/covey/ledger/record"
)

// clearance is what the publisher's audit records say of a round's reveals.
type clearance struct {
	passed map[record.ID]bool
	// waiting has the counted blocks of each reveal that has not passed, and arrived their order.
	waiting map[record.ID]record.Ranges
	arrived []record.ID
	cleared record.Ranges
	audited uint64
}

// noteAudit takes in a counted reveal or audit record.
func (w *work) noteAudit(h record.Header) {
	c := &w.clearance
	if w.manifest.Audit == 0 {
		return
	}
	if c.passed == nil {
		c.passed, c.waiting = map[record.ID]bool{}, map[record.ID]record.Ranges{}
	}
	switch {
	case h.Kind == record.Reveal && c.passed[h.ID]:
		c.cleared = c.cleared.Union(h.Blocks)
	case h.Kind == record.Reveal && len(h.Blocks) > 0:
		if c.waiting[h.ID] = h.Blocks; w.pool.me == w.plan.publisher {
			c.arrived = append(c.arrived, h.ID)
		}
	case h.Kind == record.Audit:
		c.audited += uint64(h.Computed)
		if r := w.load(w.id, h.ID); r != nil {
			for id := range record.IDList(r.Data).All {
				c.passed[id], c.cleared = true, c.cleared.Union(c.waiting[id])
				delete(c.waiting, id)
			}
		}
	}
}

// unaudited returns those of some blocks that have yet to pass, if the project has audits.
func (w *work) unaudited(blocks record.Ranges) record.Ranges {
	if w.manifest.Audit == 0 {
		return nil
	}
	return blocks.Minus(w.clearance.cleared).Minus(w.ruled)
}

func (pl *plan) audited() bool {
	return pl.manifest.Audit == 0 || !slices.ContainsFunc(pl.chain, func(w *work) bool { return len(w.unaudited(w.all)) > 0 })
}

// auditor is the publisher's audits of a round. They appear in no lease.
type auditor struct {
	draws []*draw
	// todo is the drawn blocks that no job has.
	todo record.Ranges
	// clean is the reveals for the next audit record, which is due at sendAt.
	clean    []record.ID
	computed uint32
	sendAt   Time
}

// draw is a reveal's blocks that were drawn and have yet to match.
type draw struct {
	reveal record.ID
	left   record.Ranges
	// untested is its voters that have yet to pass an audit.
	untested []record.Key
}

// auditing reports whether this node has audits to see to.
func (w *work) auditing() bool {
	a, r := &w.auditor, w.round
	hasInputs := r.Round == record.Round{} || r.Inputs != nil || r.Added != record.ID{}
	return len(w.clearance.arrived)+len(a.draws)+len(a.clean) > 0 && hasInputs && w.plan.lacks == "" && !w.plan.stopped()
}

// nextAudit returns a job of drawn blocks, or nil.
func (w *work) nextAudit() *job {
	if !w.auditing() || !w.pool.due(w.plan.resumeAt) {
		return nil
	}
	a, c, size := &w.auditor, &w.clearance, w.jobSize()
	for ; a.todo.Count() < size && len(c.arrived) > 0; c.arrived = c.arrived[1:] {
		w.drawFrom(c.arrived[0])
	}
	if len(a.todo) == 0 {
		return nil
	}
	j := w.newJob()
	j.Blocks, j.Ruling, j.audit = a.todo.Slice(0, size), true, true
	a.todo = a.todo.Minus(j.Blocks)
	return j
}

// drawFrom picks the blocks of a reveal to compute again. Nobody else can
// foresee the draw, and a restart does not change it.
func (w *work) drawFrom(id record.ID) {
	a, counted := &w.auditor, w.clearance.waiting[id]
	begun := slices.Contains(a.clean, id) || slices.ContainsFunc(a.draws, func(d *draw) bool { return d.reveal == id })
	if begun || len(w.unaudited(counted)) == 0 {
		return
	}
	r := w.load(w.id, id)
	if r == nil {
		return
	}
	d := &draw{reveal: id}
	if counted = counted.Minus(w.ruled); r.Author.Node != w.pool.me {
		rng := rand.New(rand.NewChaCha8(record.Sum(slices.Concat([]byte("covey audit"), w.pool.Identity.NodeSecret[:], id[:]))))
		for block := range counted.All() {
			if rng.Float64() < w.manifest.Audit {
				d.left = d.left.Append(block, block+1)
			}
		}
		d.left = d.left.Union(w.failing(r, counted.Intersect(w.probes())))
		// A voter that always lies is caught however little it does.
		votes, _ := w.votes(r, false)
		for _, voter := range votes.sorted() {
			if theirs := votes[voter].Intersect(counted); len(theirs) > 0 && !w.plan.tested[voter] {
				if len(theirs.Intersect(d.left)) == 0 {
					d.left = d.left.Union(theirs.Slice(rng.Uint64N(theirs.Count()), 1))
				}
				d.untested = append(d.untested, voter)
			}
		}
	}
	a.draws, a.todo = append(a.draws, d), a.todo.Union(d.left)
}

// compare ends an audit job. Before anyone is blamed, the job goes on as a
// ruling on one block of each reveal that differs.
func (w *work) compare(j *job, outputs record.Outputs) {
	a := &w.auditor
	if j.runs > 1 {
		ruling := outputs.Revealed(record.Ruling, w.id)
		ruling.Computed = uint32((j.runs - 1) * len(outputs))
		w.settle(w.issue(ruling, nil))
		w.abandon(j) // in case that did not make the reveal void
		return
	}
	a.computed += uint32(len(outputs))
	var doubted record.Ranges
	for _, d := range a.draws {
		ours := outputs.Only(d.left)
		if len(ours) == 0 {
			continue
		}
		if r := w.load(w.id, d.reveal); r != nil {
			differ := ours.Differ(r.Outputs())
			d.left, doubted = d.left.Minus(j.Blocks.Minus(differ)), doubted.Union(differ.Slice(0, 1))
		}
	}
	if j.stopped {
		w.abandon(j)
	} else if len(doubted) > 0 {
		j.Blocks, j.outputs, j.runsLeft = doubted, outputs.Only(doubted), max(1, w.manifest.Quorum-1)
		w.pool.start(j)
	}
}

// abandon returns an audit job's blocks to those that are still to do.
func (w *work) abandon(j *job) {
	for _, d := range w.auditor.draws {
		w.auditor.todo = w.auditor.todo.Union(d.left.Intersect(j.Blocks))
	}
}

func (w *work) forgetVoidDraws() {
	a := &w.auditor
	a.draws = slices.DeleteFunc(a.draws, func(d *draw) bool { return w.clearance.waiting[d.reveal] == nil })
	var left record.Ranges
	for _, d := range a.draws {
		left = left.Union(d.left)
	}
	a.todo = a.todo.Intersect(left)
}

// pass sends the list of reveals that have passed: at once if nothing more is to come, and otherwise in batches.
func (w *work) pass() {
	a, p := &w.auditor, w.pool
	if !w.auditing() {
		for _, j := range p.jobs {
			if j.work == w && j.audit {
				p.stop(j)
			}
		}
		return
	}
	if len(a.clean) == 0 {
		a.sendAt = p.now + w.voteSpan()
	}
	a.draws = slices.DeleteFunc(a.draws, func(d *draw) bool {
		if len(d.left) > 0 {
			return false
		}
		for _, voter := range d.untested {
			w.plan.tested[voter] = true
		}
		a.clean = append(a.clean, d.reveal)
		return true
	})
	if more := w.open() || len(a.draws)+len(w.clearance.arrived) > 0; len(a.clean) == 0 || more && !p.due(a.sendAt) {
		return
	}
	for ids := range slices.Chunk(a.clean, record.MaxCites) {
		w.settle(w.issue(record.Body{Kind: record.Audit, Data: record.ListIDs(ids), Computed: a.computed}, nil))
		a.computed = 0
	}
	a.clean = nil
}
