package sim

import (
	"slices"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
)

// status is the part of a project's status that depends on the records alone. It compares by value.
type status struct {
	project.Status
	audits project.Audits
}

// statuses has one for each project, and zero for any that the pool lacks.
func (w *world) statuses(pool *workpool.Pool) (all [2]status) {
	for i, id := range w.projects {
		p, s := pool.Project(id), &all[i]
		if p == nil {
			continue
		}
		s.Status = p.Status
		s.WaitingFor, s.Absent, s.Devices, s.Leased = "", "", 0, 0
		if s.Search != nil {
			s.Description, s.Search = s.Search.String(), nil
		}
		if s.Audits != nil {
			s.audits, s.Audits = *s.Audits, nil
		}
	}
	return all
}

// view is all that a user can read of a project.
type view struct {
	status
	rounds  []workpool.Round
	results []result
}

type result struct {
	place
	data string
}

func (w *world) view(pool *workpool.Pool, disk *disk) (views []view) {
	statuses := w.statuses(pool)
	for i, id := range w.projects {
		v := view{status: statuses[i], rounds: pool.Rounds(id)}
		outputs := map[record.ID]record.Outputs{}
		for _, source := range pool.Sources(id) {
			if outputs[source.Record] == nil {
				outputs[source.Record] = disk.records[source.Record].Outputs()
			}
			for _, o := range outputs[source.Record].Within(source.Range) {
				v.results = append(v.results, result{place{v.rounds[source.Round].Round, o.Block}, string(o.Data)})
			}
		}
		views = append(views, v)
	}
	return views
}

// restarted is what a node shows that starts from a device's stored headers.
func (w *world) restarted(d *device) []view {
	pool := w.newPool(w.observer, d.disk, 0)
	w.check(d.disk.restore(pool))
	return w.view(pool, d.disk)
}

// shuffled is what a node shows that gets a device's records in random order and batches.
func (w *world) shuffled(d *device) []view {
	disk := newDisk()
	pool := w.newPool(w.observer, disk, 0)
	var records []*record.Record
	for i := range d.disk.entries {
		records = append(records, d.disk.entries[i].Record)
	}
	w.rng.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
	step := func() {
		effects := pool.Step()
		disk.write(effects.Store, nil)
		for _, f := range effects.Fetch {
			for _, b := range f.Blobs {
				disk.blobs[b.ID] = d.disk.blobs[b.ID]
			}
		}
	}
	// A record waits at most for its blobs, its seals, and those for the manifest.
	for range 4 {
		records = slices.DeleteFunc(records, func(r *record.Record) bool {
			verdict := pool.Receive(r)
			if w.rng.IntN(3) == 0 {
				step()
			}
			return verdict != record.Pending
		})
		step()
	}
	if !disk.same(d.disk) {
		w.fail("promise 3: in another order, %d of device %d's %d records are valid", len(disk.records), d.number, len(d.disk.records))
	}
	return w.view(pool, disk)
}
