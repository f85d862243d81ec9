package sim

import "github.com/covey-mesh/covey/ledger/record"

// disk is a ledger in memory. It outlives its device's crashes.
type disk struct {
	entries []record.Entry
	records map[record.ID]*record.Record
	held    map[record.ID]record.Outputs
}

func newDisk() *disk {
	return &disk{records: map[record.ID]*record.Record{}, held: map[record.ID]record.Outputs{}}
}

func (d *disk) Record(project, id record.ID) *record.Record {
	if r := d.records[id]; r != nil && r.Project == project {
		return r
	}
	return nil
}

func (d *disk) Held(_, seal record.ID) record.Outputs { return d.held[seal] }

func (d *disk) Headers(project record.ID) (all []record.Header) {
	for _, e := range d.entries {
		if e.Record.Project == project {
			all = append(all, e.Header)
		}
	}
	return all
}

// No simulated output is large enough to be a blob.
func (d *disk) HasBlob(record.ID, record.Blob) bool { return false }
func (d *disk) Blob(record.ID, record.Blob) []byte  { return nil }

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
