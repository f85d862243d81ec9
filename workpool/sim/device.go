package sim

import (
	"cmp"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
)

const stopDelay = 100 * time.Millisecond

// device does for a pool what a node does.
type device struct {
	Device
	w        *world
	number   int
	identity *record.Identity
	disk     *disk
	// doomed is set if the scenario revokes it, and restarts once it has been killed for a while.
	doomed, restarts bool

	pool   *workpool.Pool // nil while the device is off
	jobs   map[workpool.JobID]bool
	booted time.Duration
	wake   time.Duration
	links
	trouble
	// shown is the last status of each project that a user could have read.
	shown [2]status
	// overheard is what a Replayer keeps, and stuffed a Forger's last seal.
	overheard []*record.Record
	stuffed   *record.Record
}

func newDevice(w *world, spec Device, identity *record.Identity) *device {
	spec.Slowdown, spec.Drift = cmp.Or(spec.Slowdown, 1), cmp.Or(spec.Drift, 1)
	return &device{Device: spec, w: w, number: len(w.devices), identity: identity, disk: newDisk()}
}

func (d *device) node() record.Key  { return d.identity.Credential.Node }
func (d *device) path() record.Path { return d.identity.Credential.Chain.Path() }

func (w *world) newPool(identity *record.Identity, disk *disk, cores int) *workpool.Pool {
	return workpool.New(workpool.Config{
		Identity: identity, Store: disk, Cores: cores, Seed: w.rng.Uint64(),
		Lacks: func(*project.Manifest, record.Key) string { return "" },
	})
}

func (d *device) boot() {
	w := d.w
	d.pool, d.booted, d.wake = w.newPool(d.identity, d.disk, d.Cores), w.now, workpool.Never
	d.jobs = map[workpool.JobID]bool{}
	w.check(d.disk.restore(d.pool))
	w.checkKept(d)
	d.trouble = trouble{}
	for _, id := range w.projects {
		d.pool.Defer(id, time.Second)
	}
	d.connect()
	d.misbehave()
	d.step()
}

// after runs an event and a step later on, unless the device has been off meanwhile.
func (d *device) after(wait time.Duration, event func()) {
	pool := d.pool
	d.w.after(wait, func() {
		switch {
		case pool == nil || d.pool != pool:
		case d.frozen():
			d.after(d.thaw-d.w.now, event)
		default:
			d.now(event)
		}
	})
}

// now runs an event and a step.
func (d *device) now(event func()) {
	d.pool.Advance(workpool.Time(float64(d.w.now-d.booted) * d.Drift))
	event()
	d.step()
}

func (d *device) every(period time.Duration, event func()) {
	d.after(period/2+d.w.upTo(period), func() {
		d.every(period, event)
		event()
	})
}

func (d *device) step() {
	w, effects := d.w, d.pool.Step()
	for _, job := range effects.Compute {
		d.compute(job)
	}
	for _, id := range effects.Stop {
		d.after(stopDelay, func() {
			if d.end(id) {
				d.pool.Failed(id, "stopped")
			}
		})
	}
	for _, lease := range effects.Leases {
		if d.Conduct != Hoarder {
			w.Leases++
			d.gossip(lease)
		}
	}
	if d.dying && len(effects.Store) > 0 {
		d.tear(effects.Store)
		return
	}
	d.disk.write(effects.Store, effects.Release)
	w.checkStored(d, effects)
	for _, r := range effects.Send {
		d.gossip(r)
	}
	for _, f := range effects.Fetch {
		d.fetch(f)
	}
	if effects.Wake != workpool.Never {
		d.wakeAt(max(w.now, d.booted+time.Duration(float64(effects.Wake)/d.Drift)) + time.Microsecond)
	}
}

func (d *device) wakeAt(wake time.Duration) {
	if wake >= d.wake {
		return
	}
	d.wake = wake
	d.after(wake-d.w.now, func() {
		if d.wake == wake {
			d.wake = workpool.Never
		}
	})
}

func (d *device) compute(job workpool.Job) {
	if d.Conduct == Hoarder {
		return
	}
	d.w.checkJob(d, job)
	blocks := job.Blocks.Count()
	took := time.Duration(float64(d.w.BlockTime) * float64(blocks) * d.Slowdown * (0.9 + 0.2*d.w.rng.Float64()))
	d.jobs[job.ID] = true
	d.after(took, func() {
		switch {
		case !d.end(job.ID):
		case d.w.rng.Float64() < d.Flaky:
			d.w.note(failedJob, true)
			d.pool.Failed(job.ID, "its runner died")
		default:
			d.w.Computations += int(blocks)
			d.w.noteWork(d)
			d.pool.Computed(job.ID, d.work(job.Round.Round, job.Blocks))
		}
	})
}

// end reports whether the job was still running.
func (d *device) end(id workpool.JobID) bool {
	defer delete(d.jobs, id)
	return d.jobs[id]
}
