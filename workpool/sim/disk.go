package sim

import (
	"bytes"
	"maps"
	"slices"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
)

// disk is a ledger in memory. It outlives its device's crashes.
type disk struct {
	entries []record.Entry
	records map[record.ID]*record.Record
	held    map[record.ID]record.Outputs
	blobs   map[record.ID][]byte
}

func newDisk() *disk {
	return &disk{records: map[record.ID]*record.Record{}, held: map[record.ID]record.Outputs{}, blobs: map[record.ID][]byte{}}
}

func (d *disk) clone() *disk {
	return &disk{slices.Clone(d.entries), maps.Clone(d.records), maps.Clone(d.held), maps.Clone(d.blobs)}
}

func (d *disk) Record(project, id record.ID) *record.Record {
	if r := d.records[id]; r != nil && r.Project == project {
		return r
	}
	return nil
}

func (d *disk) Held(_, seal record.ID) record.Outputs { return d.held[seal] }

func (d *disk) Headers(project record.ID) (all []record.Header) {
	for i := range d.entries {
		if e := &d.entries[i]; e.Record.Project == project {
			all = append(all, e.Header)
		}
	}
	return all
}

func (d *disk) HasBlob(_ record.ID, b record.Blob) bool { return d.blobs[b.ID] != nil }
func (d *disk) Blob(_ record.ID, b record.Blob) []byte  { return d.blobs[b.ID] }

func (d *disk) write(entries []record.Entry, released []record.Ref) {
	for _, e := range entries {
		d.entries, d.records[e.Header.ID] = append(d.entries, e), e.Record
		if e.Held != nil {
			d.held[e.Header.ID] = e.Held
		}
	}
	for _, ref := range released {
		delete(d.held, ref.ID)
	}
}

// restore replays the headers as a ledger does: project by project, in the order of their IDs.
func (d *disk) restore(pool *workpool.Pool) error {
	var projects []record.ID
	for i := range d.entries {
		if id := d.entries[i].Record.Project; !slices.Contains(projects, id) {
			projects = append(projects, id)
		}
	}
	slices.SortFunc(projects, func(a, b record.ID) int { return bytes.Compare(a[:], b[:]) })
	for _, id := range projects {
		for _, h := range d.Headers(id) {
			if err := pool.Restore(id, h, d.held[h.ID] != nil); err != nil {
				return err
			}
		}
	}
	pool.Restored()
	return nil
}

// same reports whether two disks hold the same records.
func (d *disk) same(other *disk) bool {
	return maps.EqualFunc(d.records, other.records, func(_, _ *record.Record) bool { return true })
}
