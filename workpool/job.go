package workpool

import (
	"fmt"
	"slices"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
)

const (
	// A job is about jobSpan of one core's work: enough to hide the cost of
	// handing it over, and little to lose.
	jobSpan     = 80 * time.Millisecond
	shortestJob = 5 * time.Millisecond
	// MaxJobTasks bounds a job's memory, unless one block is larger.
	MaxJobTasks = 1 << 15

	firstBackoff = 100 * time.Millisecond
	lastBackoff  = time.Minute
)

// JobID tells a pool's jobs apart.
type JobID uint64

// Job is some blocks for one core to compute. The caller answers with Computed, Failed or Erratic.
type Job struct {
	ID      JobID
	Project record.ID
	Round
	Blocks record.Ranges
	// A Ruling must owe nothing to any other run. Own is set if this node is the publisher.
	Ruling, Own bool
}

type job struct {
	Job
	work    *work
	started Time
	stopped bool
	// An audit computes done blocks again, and so is no part of the node's lease.
	audit bool

	// A ruling needs quorum runs that agree. outputs is those of the run before.
	runsLeft int
	runs     int
	outputs  record.Outputs
}

// dispatch gives each free core a job, taking the publishers and their projects in turn.
func (p *Pool) dispatch() {
	for i := 0; p.paused == "" && len(p.jobs) < p.Cores && i < len(p.active); {
		w := p.active[i]
		j := w.nextAudit()
		if j == nil {
			j = w.nextJob()
		}
		if j == nil {
			i++
			continue
		}
		p.start(j)
		p.sendBack(i)
		i = 0
	}
}

// sendBack puts a round last in turn, and its publisher's others just before it,
// so that nobody gains cores by publishing many projects.
func (p *Pool) sendBack(i int) {
	w := p.active[i]
	var theirs []*work
	p.active = slices.DeleteFunc(slices.Delete(p.active, i, i+1), func(x *work) bool {
		if x.plan.sponsor == w.plan.sponsor {
			theirs = append(theirs, x)
		}
		return x.plan.sponsor == w.plan.sponsor
	})
	p.active = append(append(p.active, theirs...), w)
}

// mostBlocks is the most that one job may have.
func (w *work) mostBlocks() uint64 {
	return min(max(1, MaxJobTasks/w.manifest.BlockSize), record.MaxBlocks)
}

func (w *work) jobSize() uint64 {
	if w.plan.pace == 0 {
		return 1
	}
	return max(1, min(uint64(jobSpan/w.plan.pace), w.mostBlocks()))
}

func (w *work) newJob() *job {
	return &job{Job: Job{Project: w.id, Round: w.round, Own: w.pool.me == w.plan.publisher}, work: w, runsLeft: 1}
}

// nextJob returns one of leased blocks, or nil.
func (w *work) nextJob() *job {
	k, cores := &w.picking, uint64(w.pool.Cores)
	if len(k.queue) == 0 {
		w.pick()
	}
	if len(k.queue) == 0 {
		return nil
	}
	size := min(w.jobSize(), (k.queue.Count()+cores-1)/cores)
	j, from := w.newJob(), k.queue
	if w.plan.caught[w.plan.voter] { // only the publisher goes on
		k.rulings = k.rulings.Union(from)
	}
	if rulings := from.Intersect(k.rulings); len(rulings) > 0 {
		from, j.Ruling, j.runsLeft = rulings, true, w.manifest.Quorum
		if held := from.Intersect(w.voting.held); len(held) > 0 {
			from = held
		}
	}
	j.Blocks = from.Slice(0, size)
	if j.Ruling {
		// The run behind the node's own seal is the first of the ruling's.
		if held := w.heldOutputs(j.Blocks); uint64(len(held)) == j.Blocks.Count() {
			j.outputs, j.runsLeft = held, max(1, j.runsLeft-1)
		}
	}
	k.queue = k.queue.Minus(j.Blocks)
	return j
}

func (p *Pool) start(j *job) {
	p.lastJob++
	j.ID, j.started = p.lastJob, p.now
	if p.jobs = append(p.jobs, j); !j.audit {
		j.work.computing = j.work.computing.Union(j.Blocks)
	}
	p.effects.Compute = append(p.effects.Compute, j.Job)
}

func (p *Pool) stop(j *job) {
	if !j.stopped {
		j.stopped = true
		p.effects.Stop = append(p.effects.Stop, j.ID)
	}
}

// end frees a job's core. It returns nil if the project has been removed.
func (p *Pool) end(id JobID) *job {
	i := slices.IndexFunc(p.jobs, func(j *job) bool { return j.ID == id })
	j := p.jobs[i]
	if p.jobs = slices.Delete(p.jobs, i, i+1); !j.audit {
		j.work.computing = j.work.computing.Minus(j.Blocks)
	}
	if p.projects[j.work.id] == nil {
		return nil
	}
	j.work.touch()
	return j
}

// Computed reports a job's outputs, one for each of its blocks.
func (p *Pool) Computed(id JobID, outputs record.Outputs) {
	j := p.end(id)
	if j == nil {
		return
	}
	w := j.work
	w.plan.fault, w.plan.backoff = "", 0
	// Keeping a quarter of the old pace lets jobs grow at most fourfold, in case
	// later blocks are dearer.
	pace := max(1, (p.now-j.started)/time.Duration(len(outputs)))
	if w.plan.pace > 0 {
		pace = max(1, (w.plan.pace+3*pace)/4)
	}
	w.plan.pace = pace

	j.runs++
	j.runsLeft--
	switch differ := outputs.Differ(j.outputs); {
	case len(differ) > 0:
		w.haltErratic(fmt.Sprintf("block %d", differ[0].From))
	case j.runsLeft == 0 && j.audit:
		w.compare(j, outputs)
	case j.runsLeft == 0:
		w.collect(j, outputs)
	case !j.stopped:
		j.outputs = outputs
		p.start(j)
	case j.audit:
		w.abandon(j)
	}
}

// Erratic ends a job of the publisher's, whose runs of one task have differed.
func (p *Pool) Erratic(id JobID, task uint64) {
	if j := p.end(id); j != nil {
		j.work.haltErratic(fmt.Sprintf("task %d", task))
	}
}

func (w *work) haltErratic(what string) {
	reason := fmt.Sprintf("the kernel is not deterministic: the publisher's own runs of %s differ", what)
	if m := w.manifest; m.Program != nil && m.Program.Module == nil {
		reason += "; seed any randomness from the inputs, or round the outputs with verify.digits"
	}
	w.settle(w.plan.chain[0].issue(record.Body{Kind: record.Halt, Reason: reason}, nil))
}

// Failed reports that a job gave no outputs: it was stopped, or the device is
// at fault. That is no vote.
func (p *Pool) Failed(id JobID, reason string) {
	j := p.end(id)
	if j == nil {
		return
	}
	if j.work.own.stale = true; j.audit {
		j.work.abandon(j)
	}
	if !j.stopped {
		j.work.backOff(reason, j.started)
	}
}

// backOff hands the queue back, and stays out for longer with each fault in a row.
// Work that had begun by the last fault shares it, however many cores there are.
func (w *work) backOff(reason string, began Time) {
	pl := w.plan
	if lastFault := pl.resumeAt - pl.backoff; pl.backoff == 0 || began > lastFault {
		pl.backoff = min(max(2*pl.backoff, firstBackoff), lastBackoff)
	}
	pl.fault, pl.resumeAt, w.picking.queue = reason, w.pool.now+pl.backoff, nil
}

// blockTime is the node's best guess at how long a block takes it.
func (w *work) blockTime() time.Duration {
	longest := w.plan.pace
	for _, j := range w.pool.jobs {
		if j.work == w {
			longest = max(longest, (w.pool.now-j.started)/time.Duration(j.Blocks.Count()))
		}
	}
	return longest
}
