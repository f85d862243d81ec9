package ledger

import (
	"fmt"
	"os"

	"github.com/dgraph-io/badger/v4"

	"github.com/covey-mesh/covey/ledger/record"
)

// writeBytes keeps a transaction below Badger's limit, 15% of a memtable.
const writeBytes = 128 << 10

// Append stores entries in order, and then forgets the outputs held behind the
// released seals. A crash keeps some first part of that, with each entry whole.
func (l *Ledger) Append(entries []record.Entry, released []record.Ref) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var (
		pairs []pair
		size  int
	)
	// add ends a transaction only between groups.
	add := func(last bool, group ...pair) error {
		for _, p := range group {
			pairs, size = append(pairs, p), size+len(p.value)+2*len(p.key)
		}
		if size < writeBytes && !last || size == 0 {
			return nil
		}
		full := append(pairs, pair{[]byte{nextKey}, record.Marshal(l.next)})
		pairs, size = nil, 0
		return l.writeLocked(full...)
	}
	for _, e := range entries {
		r := e.Record
		group := []pair{{key(recordPrefix, r.Project, r.ID[:]), r.Raw}}
		if e.Held != nil {
			group = append(group, pair{key(heldPrefix, r.Project, r.ID[:]), record.Marshal(e.Held)})
		}
		for i := range group {
			if err := l.spill(&group[i]); err != nil {
				return err
			}
		}
		l.next++
		if err := add(false, append(group, pair{headerKey(r.Project, l.next), record.Marshal(&e.Header)})...); err != nil {
			return err
		}
	}
	for _, ref := range released {
		if err := add(false, pair{key: key(heldPrefix, ref.Project, ref.ID[:])}); err != nil {
			return err
		}
	}
	if err := add(true); err != nil {
		return err
	}
	for _, ref := range released {
		if err := os.RemoveAll(l.blobPath(key(heldPrefix, ref.Project, ref.ID[:]))); err != nil {
			return err
		}
	}
	return nil
}

// Raw returns a record's bytes, or nil if the ledger has none.
func (l *Ledger) Raw(project, id record.ID) ([]byte, error) {
	return l.spilled(key(recordPrefix, project, id[:]))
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
	data, err := l.spilled(key(heldPrefix, project, seal[:]))
	if data != nil {
		err = record.Unmarshal(data, &held)
	}
	return held, err
}

// Replay visits each project's headers in the order written, and says which
// are seals whose outputs are still held.
func (l *Ledger) Replay(visit func(project record.ID, h record.Header, held bool) error) error {
	held := map[record.ID]bool{}
	err := l.scan([]byte{heldPrefix}, func(item *badger.Item) error {
		held[recordOf(item.Key())] = true
		return nil
	})
	if err != nil {
		return err
	}
	return l.headers([]byte{headerPrefix}, func(project record.ID, h record.Header) error { return visit(project, h, held[h.ID]) })
}

// Headers returns one project's, in the order written.
func (l *Ledger) Headers(project record.ID) (all []record.Header, err error) {
	err = l.headers(key(headerPrefix, project, nil), func(_ record.ID, h record.Header) error {
		all = append(all, h)
		return nil
	})
	return all, err
}

func (l *Ledger) headers(prefix []byte, visit func(project record.ID, h record.Header) error) error {
	return l.scan(prefix, func(item *badger.Item) error {
		var h record.Header
		if err := item.Value(func(v []byte) error { return record.Unmarshal(v, &h) }); err != nil {
			return err
		}
		return visit(projectOf(item.Key()), h)
	})
}

// Remove deletes a project, and leaves a tombstone so that it is not fetched again.
func (l *Ledger) Remove(project record.ID) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.writeLocked(pair{key(tombstonePrefix, project, nil), []byte{}}); err != nil {
		return err
	}
	l.dropFolders(project)
	return l.drop(project)
}

func (l *Ledger) drop(project record.ID) error {
	if err := l.db.DropPrefix(key(headerPrefix, project, nil), key(recordPrefix, project, nil), key(heldPrefix, project, nil)); err != nil {
		return err
	}
	return os.RemoveAll(l.blobDir(project))
}

// Removed lists the tombstones.
func (l *Ledger) Removed() (projects []record.ID, err error) {
	err = l.scan([]byte{tombstonePrefix}, func(item *badger.Item) error {
		projects = append(projects, projectOf(item.Key()))
		return nil
	})
	return projects, err
}
