package sim

import (
	"time"

	"github.com/covey-mesh/covey/ledger/record"
)

// lastBreath is how long before a kill any write is cut short.
const lastBreath = 200 * time.Millisecond

// trouble is what is wrong with a device now.
type trouble struct {
	// dying is set once a kill is due, and torn if that cut a write short.
	dying, torn bool
	full        bool
	thaw        time.Duration
}

func (d *device) frozen() bool { return d.w.now < d.thaw }

// awake reports whether the device answers.
func (d *device) awake() bool { return d.pool != nil && !d.frozen() }

// stays reports whether the device is on in the end.
func (d *device) stays() bool { return len(d.Outages) == 0 || d.Outages[len(d.Outages)-1].For > 0 }

// schedule plans the device's start and its outages.
func (d *device) schedule() {
	w := d.w
	if d.Joins == 0 {
		d.boot()
	} else {
		w.plan(d.Joins, d.join)
	}
	if d.Cancels > 0 {
		w.plan(d.Cancels, d.cancel)
	}
	for _, o := range d.Outages {
		switch o.Cause {
		case Killed, Unplugged:
			w.plan(max(0, o.At-lastBreath), func() { d.dying = true })
			w.plan(o.At, func() { d.crash(o) })
			if o.For > 0 {
				w.plan(o.At+o.For, d.boot)
			}
		case Frozen, Asleep:
			w.plan(o.At, func() { d.freeze(o) })
			w.plan(o.At+o.For, w.rewire)
		case DiskFull:
			w.plan(o.At, func() { d.pause("its disk is full") })
			w.plan(o.At+o.For, func() { d.pause("") })
		}
	}
}

func (d *device) join() {
	if d.Copy {
		original := d.w.devices[d.Of]
		d.disk, d.shown, d.torn = original.disk.clone(), original.shown, original.torn
	}
	d.boot()
}

func (d *device) tear(entries []record.Entry) {
	d.w.note(tornWrite, true)
	d.disk.write(entries[:d.w.rng.IntN(len(entries)+1)], nil)
	d.pool, d.torn = nil, true
}

func (d *device) crash(o Outage) {
	w := d.w
	d.pool = nil
	w.noteCrash(d, o)
	if o.Cause == Killed {
		w.after(w.Network.Latency, w.rewire)
	} else {
		w.after(deadConnection, w.rewire)
	}
}

func (d *device) freeze(o Outage) {
	d.w.note(frozenAtWork, len(d.jobs) > 0)
	if d.thaw = d.w.now + o.For; o.Cause == Asleep {
		d.booted += o.For
	}
	d.w.after(deadConnection, d.w.rewire)
}

func (d *device) pause(reason string) {
	d.full = reason != ""
	d.now(func() { d.pool.Pause(reason) })
}
