package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
)

const (
	catchUpPeriod = 2 * time.Second
	stopDelay     = 100 * time.Millisecond
)

// device does for a pool what a node does.
type device struct {
	Device
	w        *world
	number   int
	identity *record.Identity
	disk     *disk

	pool   *workpool.Pool // nil while the device is off
	jobs   map[workpool.JobID]bool
	booted time.Duration
	wake   time.Duration
	// dying is set once an outage is due: the next write is cut short, and torn.
	dying, torn bool
	// shown is the last status that a user could have read.
	shown project.Status
}

func newDevice(w *world, number int, spec Device, identity *record.Identity) *device {
	spec.Slowdown, spec.Drift = cmp.Or(spec.Slowdown, 1), cmp.Or(spec.Drift, 1)
	d := &device{Device: spec, w: w, number: number, identity: identity, disk: newDisk()}
	for _, o := range spec.Outages {
		w.after(max(0, o.At-100*time.Millisecond), func() { d.dying = true })
		w.after(o.At, func() { d.crash(o.Silent) })
		if o.For > 0 {
			w.after(o.At+o.For, d.boot)
		}
	}
	return d
}

// stays reports whether the device is on in the end.
func (d *device) stays() bool { return len(d.Outages) == 0 || d.Outages[len(d.Outages)-1].For > 0 }

func (d *device) newPool(disk *disk) *workpool.Pool {
	return workpool.New(workpool.Config{
		Identity: d.identity, Store: disk, Cores: d.Cores, Seed: d.w.rng.Uint64(),
		Lacks: func(*project.Manifest, record.Key) string { return "" },
	})
}

func (d *device) boot() {
	d.pool, d.booted, d.wake, d.dying = d.newPool(d.disk), d.w.now, workpool.Never, false
	d.jobs = map[workpool.JobID]bool{}
	for _, e := range d.disk.entries {
		d.w.check(d.pool.Restore(e.Record.Project, e.Header, d.disk.held[e.Header.ID] != nil))
	}
	d.w.checkKept(d)
	d.torn = false
	d.pool.Defer(d.w.project, time.Second)
	for _, peer := range d.w.devices {
		if peer != d && peer.pool != nil {
			d.meet(peer)
			peer.meet(d)
		}
	}
	d.every(catchUpPeriod, func() { d.catchUp(d.w.devices[d.w.rng.IntN(len(d.w.devices))]) })
	if d.Conduct == Hoarder {
		d.after(time.Second/2, d.hoard)
		d.every(record.MaxLease/8, d.hoard)
	}
	d.step()
}

func (d *device) meet(peer *device) {
	d.tick()
	d.pool.Joined(peer.identity.Credential.Node, peer.identity.Voter().Key)
	d.after(d.w.Network.Latency, func() { d.catchUp(peer) })
}

func (d *device) crash(silent bool) {
	d.pool = nil
	for _, peer := range d.w.devices {
		if peer.pool != nil && !silent {
			peer.after(d.w.Network.Latency, func() { peer.pool.Left(d.identity.Credential.Node) })
		}
	}
}

// after runs an event and a step later on, unless the device has been off meanwhile.
func (d *device) after(wait time.Duration, event func()) {
	pool := d.pool
	d.w.after(wait, func() {
		if pool != nil && d.pool == pool {
			d.tick()
			event()
			d.step()
		}
	})
}

func (d *device) every(period time.Duration, event func()) {
	d.after(period/2+d.w.upTo(period), func() {
		d.every(period, event)
		event()
	})
}

func (d *device) tick() { d.pool.Advance(workpool.Time(float64(d.w.now-d.booted) * d.Drift)) }

func (d *device) step() {
	if d.pool == nil {
		return
	}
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
		d.disk.write(effects.Store[:w.rng.IntN(len(effects.Store)+1)], nil)
		d.pool, d.torn = nil, true
		return
	}
	d.disk.write(effects.Store, effects.Release)
	w.checkStored(d, effects.Store)
	for _, r := range effects.Send {
		d.gossip(r)
	}
	if effects.Wake != workpool.Never {
		if wake := max(w.now, d.booted+time.Duration(float64(effects.Wake)/d.Drift)) + time.Microsecond; wake < d.wake {
			d.wake = wake
			d.after(wake-w.now, func() {
				if d.wake == wake {
					d.wake = workpool.Never
				}
			})
		}
	}
}

func (d *device) compute(job workpool.Job) {
	if d.Conduct == Hoarder {
		return
	}
	blocks := job.Blocks.Count()
	took := time.Duration(float64(d.w.BlockTime) * float64(blocks) * d.Slowdown * (0.9 + 0.2*d.w.rng.Float64()))
	d.jobs[job.ID] = true
	d.after(took, func() {
		if d.end(job.ID) {
			d.w.Computations += int(blocks)
			d.pool.Computed(job.ID, outputs(job.Round.Round, job.Blocks, d.Conduct != Honest))
		}
	})
}

// end reports whether the job was still running.
func (d *device) end(id workpool.JobID) bool {
	defer delete(d.jobs, id)
	return d.jobs[id]
}

func (d *device) reaches(peer *device) bool {
	n, now := d.w.Network, d.w.now
	split := n.SplitAt <= now && now < n.SplitAt+n.SplitFor && d.number%2 != peer.number%2
	return peer != d && peer.pool != nil && !split
}

func (d *device) gossip(r *record.Record) {
	w := d.w
	for _, peer := range w.devices {
		if !d.reaches(peer) || w.rng.Float64() < w.Network.Loss {
			continue
		}
		for again := true; again; again = w.rng.Float64() < w.Network.Repeat {
			peer.after(w.Network.Latency+w.upTo(w.Network.Jitter), func() { peer.receive(r, d) })
		}
	}
}

func (d *device) receive(r *record.Record, from *device) {
	switch verdict := d.pool.Receive(r); {
	case verdict == record.Pending:
		d.after(2*d.w.Network.Latency, func() { d.catchUp(from) })
	case verdict == record.Accepted && r.Kind == record.Seal && d.Conduct == Forger && from.Conduct == Honest:
		d.forge(r)
	case verdict == record.Invalid && from.Conduct == Honest:
		d.w.fail("an honest device's record was found invalid")
	}
}

// catchUp takes all that a peer has and this device lacks.
func (d *device) catchUp(peer *device) {
	if !d.reaches(peer) {
		return
	}
	var missing []*record.Record
	for _, e := range peer.disk.entries {
		if d.disk.records[e.Header.ID] == nil {
			missing = append(missing, e.Record)
		}
	}
	slices.SortStableFunc(missing, func(a, b *record.Record) int { return cmp.Compare(a.Kind, b.Kind) })
	for _, r := range missing {
		d.receive(r, peer)
	}
}

// forge copies an honest seal as its own, and reveals lies that cite the original.
func (d *device) forge(seal *record.Record) {
	signer := record.NewSigner(d.identity)
	d.gossip(signer.Sign(seal.Body))
	reveal := outputs(seal.Round, seal.Blocks, true).Revealed(record.Reveal, seal.Project)
	reveal.Round, reveal.Cites = seal.Round, []record.ID{seal.ID}
	d.gossip(signer.Sign(reveal))
	reveal.Kind = record.Ruling
	d.gossip(signer.Sign(reveal))
}

// hoard leases everything, and claims a great speed.
func (d *device) hoard() {
	terms := record.Terms{Boot: 1, Serial: uint64(d.w.now), Duration: record.MaxLease, Cores: 1000, Pace: 1}
	if rounds := d.pool.Rounds(d.w.project); len(rounds) > 0 {
		lease := record.Body{Kind: record.Lease, Project: d.w.project, Round: rounds[len(rounds)-1].Round, Blocks: record.Span(0, d.w.Blocks), Terms: terms}
		d.gossip(record.NewSigner(d.identity).Sign(lease))
	}
}
