package sim

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
)

// Promise 5, that time affects only speed, is checked by keeping the other four
// while clocks drift and leases are lost, late or abused.

func (w *world) fail(format string, args ...any) { w.check(fmt.Errorf(format, args...)) }

func (w *world) check(err error) {
	if w.broken == nil {
		w.broken = err
	}
}

// voters counts the invites with a device that passes the test.
func (w *world) voters(test func(*device) bool) int {
	voters := map[int]bool{}
	for _, d := range w.devices {
		if test(d) {
			voters[d.Voter] = true
		}
	}
	return len(voters)
}

// colluding reports whether a quorum lies alike, which voids promise 2.
func (w *world) colluding() bool {
	return w.voters(func(d *device) bool { return d.Conduct == Liar || d.Conduct == Forger }) >= w.Quorum
}

func (w *world) witnesses() (honest []*device) {
	for _, d := range w.devices {
		if d.Conduct == Honest && d.pool != nil {
			honest = append(honest, d)
		}
	}
	return honest
}

// status returns the part of a pool's status that depends on its records alone.
func (w *world) status(pool *workpool.Pool) (s project.Status) {
	if p := pool.Project(w.project); p != nil {
		s = p.Status
	}
	s.WaitingFor, s.Absent, s.Devices, s.Leased = "", "", 0, 0
	if s.Search != nil {
		s.Description, s.Search = s.Search.String(), nil // so that statuses compare by value
	}
	return s
}

// settled reports whether the outages are over, the honest devices hold the
// same records, and nothing is left that the mesh can finish.
func (w *world) settled() bool {
	for _, d := range w.devices {
		if n := len(d.Outages); n > 0 && w.now <= d.Outages[n-1].At+d.Outages[n-1].For {
			return false
		}
	}
	honest := w.witnesses()
	for _, d := range honest {
		if d.pool.Computing() || !w.finished(w.status(d.pool)) || len(d.disk.records) != len(honest[0].disk.records) ||
			slices.ContainsFunc(d.disk.entries, func(e record.Entry) bool { return honest[0].disk.records[e.Header.ID] == nil }) {
			return false
		}
	}
	return true
}

// finished is promise 1: only disputes may wait, and only for the publisher.
func (w *world) finished(s project.Status) bool {
	if publisher := w.devices[0]; publisher.stays() && publisher.Cores > 0 {
		return s.State == project.Complete
	}
	return s.State == project.Complete || s.Disputed > 0 && s.Verified+s.Disputed == s.Blocks
}

// checkStored is promise 2, at every moment: no honest device ever stores a
// wrong output as revealed.
func (w *world) checkStored(d *device, entries []record.Entry) {
	if d.Conduct != Honest || len(entries) == 0 {
		return
	}
	d.shown = w.status(d.pool)
	if d.shown.State == project.Complete && w.Elapsed == 0 {
		w.Elapsed = w.now
	}
	for _, e := range entries {
		if r := e.Record; r.Kind == record.Ruling || r.Kind == record.Reveal && !w.colluding() {
			if wrong := r.Outputs().Differ(outputs(r.Round, r.Blocks, false)); len(wrong) > 0 {
				w.fail("promise 2: device %d verified a wrong output for block %d", d.number, wrong[0].From)
			}
		}
	}
}

// checkKept is promise 4: a device that restarts shows what it showed before,
// and more if part of its last write got through. A search may then show less,
// since a dispute takes back the rounds after it.
func (w *world) checkKept(d *device) {
	if s := w.status(d.pool); d.Conduct == Honest && s != d.shown &&
		(!d.torn || w.Rounds == 0 && (s.Verified+s.Disputed < d.shown.Verified+d.shown.Disputed || s.Computed < d.shown.Computed)) {
		w.fail("promise 4: device %d showed %+v, and after a restart %+v", d.number, d.shown, s)
	}
	d.shown = w.status(d.pool)
}

// checkEnd is promises 1 and 3.
func (w *world) checkEnd() {
	honest := w.witnesses()
	first := honest[0]
	w.Status = w.status(first.pool)
	if !w.settled() {
		w.fail("promise 1: stalled at %+v", w.Status)
	}
	results := w.results(first.pool, first.disk)
	agree := func(who string, pool *workpool.Pool, disk *disk) {
		if s := w.status(pool); s != w.Status || len(results.Differ(w.results(pool, disk))) > 0 {
			w.fail("promise 3: %s has %+v, and device %d has %+v", who, s, first.number, w.Status)
		}
	}
	for _, d := range honest {
		agree(fmt.Sprint("device ", d.number), d.pool, d.disk)
	}
	pool, disk := w.shuffled(first)
	agree("a pool given the records in another order", pool, disk)

	var failed uint64
	for _, o := range results {
		if bytes.Equal(o.Data, output(0, false)) {
			failed++
		}
	}
	if uint64(len(results)) != w.Status.Verified || failed != w.Status.FailedTasks {
		w.fail("the results have %d blocks and %d failures, but the status is %+v", len(results), failed, w.Status)
	}
}

func (w *world) results(pool *workpool.Pool, disk *disk) (outs record.Outputs) {
	for _, source := range pool.Sources(w.project) {
		for _, o := range disk.records[source.Record].Outputs().Within(source.Range) {
			o.Block += uint64(source.Round) * w.Blocks
			outs = append(outs, o)
		}
	}
	return outs
}

// shuffled feeds a device's records to a new pool in random order.
func (w *world) shuffled(d *device) (*workpool.Pool, *disk) {
	idle := *d
	idle.Cores = 0
	disk := newDisk()
	pool, entries := idle.newPool(disk), slices.Clone(d.disk.entries)
	w.rng.Shuffle(len(entries), func(i, j int) { entries[i], entries[j] = entries[j], entries[i] })
	// A record waits at most for its seals, and those for the manifest.
	for range 3 {
		entries = slices.DeleteFunc(entries, func(e record.Entry) bool {
			verdict := pool.Receive(e.Record)
			disk.write(pool.Step().Store, nil)
			return verdict != record.Pending
		})
	}
	return pool, disk
}
