package ledger

import (
	"errors"
	"fmt"

	"github.com/dgraph-io/badger/v4"

	"github.com/covey-mesh/covey/ledger/blob"
	"github.com/covey-mesh/covey/ledger/record"
)

// Damage is the error for a record, or the outputs held behind it, whose bytes are wrong or gone.
type Damage struct{ record.Ref }

func (d *Damage) Error() string {
	return fmt.Sprintf("record %s is damaged on disk, and no connected member has it", d.ID)
}

// Keeper is the node, as the ledger sees it. Its methods are called concurrently.
type Keeper interface {
	// Evict tries to make room for some bytes within the budget.
	Evict(bytes int64)
	// Refetch returns a record's bytes from another member, or nil.
	Refetch(record.Ref) []byte
	// Damaged reports a record that is still damaged. It must not wait.
	Damaged(record.Ref)
}

// SetKeeper starts eviction, and the mending of records as they are read.
func (l *Ledger) SetKeeper(k Keeper) { l.keeper.Store(&k) }

// Raw returns a record's bytes, checked against its ID, or nil if the ledger has none.
func (l *Ledger) Raw(project, id record.ID) ([]byte, error) {
	raw, err := l.checked(project, id)
	if err != blob.ErrDamaged {
		return raw, err
	}
	return nil, l.damage(record.Ref{Project: project, ID: id})
}

func (l *Ledger) checked(project, id record.ID) ([]byte, error) {
	raw, err := l.spilled(key(recordPrefix, project, id[:]))
	if raw != nil && record.Sum(raw) != id {
		return nil, blob.ErrDamaged
	}
	return raw, err
}

func (l *Ledger) damage(ref record.Ref) error {
	if k := l.keeper.Load(); k != nil {
		(*k).Damaged(ref)
	}
	return &Damage{ref}
}

// Record returns a record, or nil if the ledger has none. One that is damaged is fetched again.
func (l *Ledger) Record(project, id record.ID) (*record.Record, error) {
	raw, err := l.spilled(key(recordPrefix, project, id[:]))
	if raw == nil && err != blob.ErrDamaged {
		return nil, err
	}
	if r, err := record.Decode(raw); err == nil && r.ID == id {
		return r, nil
	}
	ref := record.Ref{Project: project, ID: id}
	if k := l.keeper.Load(); k != nil {
		if r, err := record.Decode((*k).Refetch(ref)); err == nil && r.ID == id {
			_ = l.mend(ref, r.Raw) // or the next read fetches it again
			return r, nil
		}
	}
	return nil, l.damage(ref)
}

func (l *Ledger) mend(ref record.Ref, raw []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := pair{key(recordPrefix, ref.Project, ref.ID[:]), raw}
	if l.has(p.key) != nil || l.IsRemoved(ref.Project) {
		return nil // it was forgotten meanwhile
	}
	if err := l.spill(&p); err != nil {
		return err
	}
	return l.writeLocked(routine, p)
}

// Forget checks all of a project's records and held outputs, and deletes the
// damaged ones, as if they had never come. It returns those that it keeps
// because they say what the tasks are.
func (l *Ledger) Forget(project record.ID) (forgotten int, kept []record.ID, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var groups [][]pair
	err = l.scan(key(headerPrefix, project, nil), func(item *badger.Item) error {
		var h record.Header
		if err := item.Value(func(v []byte) error { return record.Unmarshal(v, &h) }); err != nil {
			return err
		}
		held := pair{key: key(heldPrefix, project, h.ID[:])}
		switch raw, err := l.checked(project, h.ID); {
		case raw != nil:
			if _, err := l.Held(project, h.ID); errors.As(err, new(*Damage)) {
				groups = append(groups, []pair{held})
			}
		case err != nil && err != blob.ErrDamaged:
			return err
		case h.Kind == record.Manifest || h.Kind == record.Tasks:
			kept = append(kept, h.ID)
		default:
			groups = append(groups, []pair{held, {key: key(recordPrefix, project, h.ID[:])}, {key: item.KeyCopy(nil)}})
		}
		return nil
	})
	for i := 0; i < len(groups) && err == nil; i++ {
		if err = l.writeLocked(urgent, groups[i]...); err == nil {
			for _, p := range groups[i][:min(2, len(groups[i]))] {
				l.unspill(p.key)
			}
		}
	}
	return len(groups), kept, err
}
