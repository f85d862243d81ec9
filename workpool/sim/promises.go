package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
)

func (w *world) fail(format string, args ...any) { w.check(fmt.Errorf(format, args...)) }

func (w *world) check(err error) {
	if w.broken == nil && err != nil {
		w.broken = fmt.Errorf("at %v: %w", w.now, err)
	}
}

// witness reports whether the device must end up agreeing with the others.
func (d *device) witness() bool { return d.Conduct == Honest && d.pool != nil && !d.doomed }

func (w *world) witnesses() []*device {
	return slices.DeleteFunc(slices.Clone(w.devices), func(d *device) bool { return !d.witness() })
}

// settled reports whether the faults are over, the honest devices hold the
// same records, and nothing is left that the mesh can finish.
func (w *world) settled() bool {
	if w.planned > 0 || slices.ContainsFunc(w.devices, func(d *device) bool { return d.witness() && (d.pool.Computing() || !w.finished(d)) }) {
		return false
	}
	honest := w.witnesses()
	return !slices.ContainsFunc(honest, func(d *device) bool { return !d.disk.same(honest[0].disk) })
}

// finished is promise 1: only disputes and audits may wait, and only for the publisher.
func (w *world) finished(d *device) bool {
	publisher := w.devices[0]
	canRule := !d.pool.Revoked(publisher.path()) &&
		slices.ContainsFunc(w.devices, func(p *device) bool { return p.identity == publisher.identity && p.stays() && p.Cores > 0 })
	for _, s := range d.shown[:len(w.projects)] {
		waits := !canRule && s.State == project.Running && s.Verified+s.Disputed == s.Blocks && (s.Disputed > 0 || w.Audit > 0)
		if s.State != project.Complete && s.State != project.Cancelled && !waits {
			return false
		}
	}
	return true
}

// checkStored looks at a device after each write.
func (w *world) checkStored(d *device, effects workpool.Effects) {
	if d.Conduct != Honest || len(effects.Store)+len(effects.Send) == 0 {
		return
	}
	for _, r := range effects.Send {
		if _, err := record.Decode(r.Raw); err != nil {
			w.fail("device %d sent a %v", d.number, err)
		} else if d.disk.records[r.ID] == nil {
			w.fail("promise 4: device %d sent a record that it has not stored", d.number)
		}
	}
	for i := range effects.Store {
		if effects.Store[i].Header.Kind == record.Revocation {
			d.after(w.upTo(2*time.Second), d.shun)
		}
		w.checkVote(d, effects.Store[i].Record)
	}
	before := d.shown
	d.shown = w.statuses(d.pool)
	for i, s := range d.shown {
		if s.State != before[i].State && s.State != project.Running {
			w.judge(d, w.view(d.pool, d.disk))
		}
	}
	if d.shown[0].State == project.Complete && w.Elapsed == 0 {
		w.Elapsed = w.now
	}
}

// checkKept is promise 4: a device that restarts shows what it showed before. If
// part of a write got through, it shows what those records would show to anyone.
func (w *world) checkKept(d *device) {
	if d.Conduct != Honest {
		return
	}
	before := d.shown
	if d.shown = w.statuses(d.pool); d.torn {
		w.audit(d, "promise 4")
	} else if d.shown != before {
		w.fail("promise 4: device %d showed %+v, and after a restart %+v", d.number, before, d.shown)
	}
}

// spotCheck looks at a random device in mid-run, less often as the run goes on.
func (w *world) spotCheck() {
	if d := w.devices[w.rng.IntN(len(w.devices))]; d.Conduct == Honest && d.pool != nil && w.upTo(w.now) < time.Second/2 {
		w.audit(d, "promise 3")
	}
}

// audit holds what a device shows to the design, and to what its records show by other ways.
func (w *world) audit(d *device, promise string) []view {
	w.checkTimeless(d)
	views := w.view(d.pool, d.disk)
	w.judge(d, views)
	w.agree(promise, "a node that got its records in another order", w.shuffled(d), d, views)
	w.agree(promise, "a node that restarted from its headers", w.restarted(d), d, views)
	return views
}

func (w *world) agree(promise, who string, theirs []view, d *device, views []view) {
	for i, v := range views {
		if theirs[i].status != v.status || !slices.Equal(theirs[i].results, v.results) {
			w.fail("%s: device %d has\n%+v\nand %s has\n%+v", promise, d.number, v.status, who, theirs[i].status)
		}
	}
}

// checkTimeless is promise 5: only a write changes what a device shows. The other
// promises bear it out, since they are kept while clocks drift and leases are abused.
func (w *world) checkTimeless(d *device) {
	if now := w.statuses(d.pool); now != d.shown {
		w.fail("promise 5: with no new record, device %d went from %+v to %+v", d.number, d.shown, now)
	}
}

// checkEnd is promises 1 and 3.
func (w *world) checkEnd() {
	honest := w.witnesses()
	first := honest[w.rng.IntN(len(honest))]
	if !w.settled() {
		w.fail("promise 1: device %d is stalled at %+v", first.number, first.shown)
		return
	}
	views := w.audit(first, "promise 3")
	for _, d := range honest {
		w.agree("promise 3", fmt.Sprint("device ", d.number), w.view(d.pool, d.disk), first, views)
	}
	w.Status = first.pool.Project(w.projects[0]).Status
	w.Wrong = w.judge(first, views)
	w.noteEnd()

	first.pool.Advance(workpool.Time(float64(w.now)*first.Drift) + 31*24*time.Hour)
	first.pool.Step()
	w.checkTimeless(first)
}
