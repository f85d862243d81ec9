package ledger

import (
	"fmt"
	"slices"

	"github.com/dgraph-io/badger/v4"

	"github.com/covey-mesh/covey/ledger/record"
)

// entriesPerWrite keeps a transaction, at three values under the value
// threshold for each entry, below Badger's limit of 15% of a memtable.
const entriesPerWrite = 64

// Append stores entries in order, and then forgets the outputs held behind the
// released seals. A crash keeps some first part of that, with each entry whole.
func (l *Ledger) Append(entries []record.Entry, released []record.Ref) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var pairs []pair
	flush := func() error {
		err := l.writeLocked(append(pairs, pair{[]byte{nextKey}, record.Marshal(l.next)})...)
		pairs = nil
		return err
	}
	for i, e := range entries {
		r := e.Record
		if i > 0 && i%entriesPerWrite == 0 {
			if err := flush(); err != nil {
				return err
			}
		}
		pairs = append(pairs, pair{key(recordPrefix, r.Project, r.ID[:]), r.Raw}, pair{headerKey(r.Project, l.next), record.Marshal(&e.Header)})
		if e.Held != nil {
			pairs = append(pairs, pair{key(heldPrefix, r.Project, r.ID[:]), record.Marshal(e.Held)})
		}
		l.next++
	}
	for some := range slices.Chunk(released, 1024) {
		for _, ref := range some {
			pairs = append(pairs, pair{key: key(heldPrefix, ref.Project, ref.ID[:])})
		}
		if err := flush(); err != nil {
			return err
		}
	}
	if pairs == nil {
		return nil
	}
	return flush()
}

// Raw returns a record's bytes, or nil if the ledger has none.
func (l *Ledger) Raw(project, id record.ID) ([]byte, error) {
	return l.value(key(recordPrefix, project, id[:]))
}

// Record returns a record, or nil if the ledger has none.
func (l *Ledger) Record(project, id record.ID) (*record.Record, error) {
	raw, err := l.Raw(project, id)
	if raw == nil {
		return nil, err
	}
	r, err := record.Decode(raw)
	if err != nil || r.ID != id {
		return nil, fmt.Errorf("record %s is damaged on disk", id)
	}
	return r, nil
}

// Held returns the outputs behind one of this node's seals, or nil.
func (l *Ledger) Held(project, seal record.ID) (held record.Outputs, err error) {
	_, err = l.get(key(heldPrefix, project, seal[:]), &held)
	return held, err
}

// Replay visits each project's headers in the order written, and says which
// are seals whose outputs are still held.
func (l *Ledger) Replay(visit func(project record.ID, h record.Header, held bool) error) error {
	held := map[record.ID]bool{}
	err := l.scan([]byte{heldPrefix}, func(item *badger.Item) error {
		held[record.ID(item.Key()[1+len(record.ID{}):])] = true
		return nil
	})
	if err != nil {
		return err
	}
	return l.scan([]byte{headerPrefix}, func(item *badger.Item) error {
		var h record.Header
		if err := item.Value(func(v []byte) error { return record.Unmarshal(v, &h) }); err != nil {
			return err
		}
		return visit(projectOf(item.Key()), h, held[h.ID])
	})
}

// Remove deletes a project, and leaves a tombstone so that it is not fetched again.
func (l *Ledger) Remove(project record.ID) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.writeLocked(pair{key(tombstonePrefix, project, nil), []byte{}}); err != nil {
		return err
	}
	return l.drop(project)
}

func (l *Ledger) drop(project record.ID) error {
	return l.db.DropPrefix(key(headerPrefix, project, nil), key(recordPrefix, project, nil), key(heldPrefix, project, nil))
}

// Removed lists the tombstones.
func (l *Ledger) Removed() (projects []record.ID, err error) {
	err = l.scan([]byte{tombstonePrefix}, func(item *badger.Item) error {
		projects = append(projects, projectOf(item.Key()))
		return nil
	})
	return projects, err
}
