package ledger

import (
	"slices"

	"github.com/dgraph-io/badger/v4"

	"github.com/covey-mesh/covey/ledger/blob"
	"github.com/covey-mesh/covey/ledger/record"
)

// writeBytes keeps a transaction below Badger's limit, 15% of a memtable.
const writeBytes = 128 << 10

// Append stores entries in order, and then forgets the outputs held behind the
// released seals. A crash keeps some first part of that, with each entry whole.
// So does ErrFull.
func (l *Ledger) Append(entries []record.Entry, released []record.Ref) error {
	if len(entries)+len(released) == 0 {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	u := urgency(slices.ContainsFunc(entries, func(e record.Entry) bool { return IsUrgent(e.Record) }))
	err := l.checkWritable(u)
	if err != nil && len(entries) == 0 {
		return nil // the next start releases them again
	}
	if err == nil {
		err = l.appendLocked(u, entries, released)
	}
	if err != nil && l.DiskRoom() <= 0 {
		return lacking(-l.DiskRoom())
	}
	return err
}

// IsUrgent reports whether a record is stored even on a full disk, since it stops work.
func IsUrgent(r *record.Record) bool { return r.Kind == record.Cancel || r.Kind == record.Revocation }

func (l *Ledger) appendLocked(u urgency, entries []record.Entry, released []record.Ref) error {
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
		return l.writeLocked(u, full...)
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
		if e.Held != nil {
			l.garbage.Add(int64(len(group[1].value)))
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
		l.unspill(key(heldPrefix, ref.Project, ref.ID[:]))
	}
	return nil
}

// Held returns the outputs behind one of this node's seals, or nil.
func (l *Ledger) Held(project, seal record.ID) (held record.Outputs, err error) {
	data, err := l.spilled(key(heldPrefix, project, seal[:]))
	if err == blob.ErrDamaged || data != nil && record.Unmarshal(data, &held) != nil {
		return nil, &Damage{record.Ref{Project: project, ID: seal}}
	}
	return held, err
}

// Replay visits each project's headers in the order written, and says which
// are seals whose outputs are still held.
func (l *Ledger) Replay(visit func(project record.ID, h record.Header, held bool) error) error {
	held, removed := map[record.ID]bool{}, map[record.ID]bool{}
	err := l.tombstones(func(project record.ID, _ bool) { removed[project] = true })
	if err != nil {
		return err
	}
	err = l.scan([]byte{heldPrefix}, func(item *badger.Item) error {
		held[recordOf(item.Key())] = true
		return nil
	})
	if err != nil {
		return err
	}
	return l.headers([]byte{headerPrefix}, func(project record.ID, h record.Header) error {
		if removed[project] {
			return nil // a full disk has put off deleting its keys
		}
		return visit(project, h, held[h.ID])
	})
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
