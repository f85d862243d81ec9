package ledger

import (
	"bytes"
	"errors"
	"strings"

	"github.com/dgraph-io/badger/v4"

	"github.com/covey-mesh/covey/ledger/record"
)

// A tombstone is empty until its project's keys are gone.
var dropped = []byte{1}

// Remove deletes a project with its notes, and leaves a tombstone so that it is
// not fetched again. It works on a full disk, for as long as the spare lasts.
func (l *Ledger) Remove(project record.ID) error { return l.remove(project) }

// Evict is Remove, but leaves one note in place of the project's others.
func (l *Ledger) Evict(project record.ID, note string, v any) error {
	return l.remove(project, notePair(note, v))
}

func (l *Ledger) remove(project record.ID, left ...pair) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	pairs, suffix := []pair{{key(tombstonePrefix, project, nil), []byte{}}}, []byte("/"+project.String())
	err := l.scan([]byte{notePrefix}, func(item *badger.Item) error {
		if bytes.HasSuffix(item.Key(), suffix) {
			pairs = append(pairs, pair{key: item.KeyCopy(nil)})
		}
		return nil
	})
	if err == nil {
		err = l.writeLocked(urgent, append(pairs, left...)...)
	}
	if err != nil {
		return err
	}
	l.dropFolders(project)
	if err := l.dropLocked(project); !errors.Is(err, ErrFull) {
		return err
	}
	return nil // Tidy finishes it
}

// noteOwner returns the project that a note is about, if its name ends in "/" and one.
func noteOwner(name string) (record.ID, bool) {
	return record.ParseID(name[strings.LastIndexByte(name, '/')+1:])
}

// dropLocked gives back the room that a removed project takes in Badger, which
// first needs room to write out what stays of the tables that it shares.
func (l *Ledger) dropLocked(project record.ID) error {
	prefixes := [][]byte{key(headerPrefix, project, nil), key(recordPrefix, project, nil), key(heldPrefix, project, nil)}
	if free := room(l.dir, 0); free < leastHeadroom+spareStep {
		var stays int64
		err := l.scan(nil, func(item *badger.Item) error {
			if !bytes.HasPrefix(item.Key()[1:], project[:]) {
				stays += item.EstimatedSize()
			}
			return nil
		})
		if l.useSpare(); err != nil {
			return err
		}
		if short := min(2*stays, leastHeadroom) + lastRoom - room(l.dir, 0); short > 0 {
			l.undropped.Store(true)
			return lacking(short)
		}
	}
	l.compacting.Lock()
	defer l.compacting.Unlock()
	if err := l.db.DropPrefix(prefixes...); err != nil {
		return err
	}
	l.meter.shrunk.Store(true)
	return l.writeLocked(urgent, pair{key(tombstonePrefix, project, nil), dropped})
}

// tombstones visits each, and says whether its project's keys are gone.
func (l *Ledger) tombstones(visit func(project record.ID, done bool)) error {
	return l.scan([]byte{tombstonePrefix}, func(item *badger.Item) error {
		return item.Value(func(v []byte) error {
			visit(projectOf(item.Key()), len(v) > 0)
			return nil
		})
	})
}

// Removed lists the tombstones.
func (l *Ledger) Removed() (projects []record.ID, err error) {
	err = l.tombstones(func(project record.ID, _ bool) { projects = append(projects, project) })
	return projects, err
}

// Readmit lifts a tombstone, so that the project can be stored again.
func (l *Ledger) Readmit(project record.ID) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	tombstone := key(tombstonePrefix, project, nil)
	value, err := l.value(tombstone)
	if err == nil && l.IsRemoved(project) && len(value) == 0 {
		err = l.dropLocked(project)
	}
	if err != nil {
		return err
	}
	return l.writeLocked(routine, pair{key: tombstone})
}

// Tidy finishes the removals that a crash or a full disk cut short. It reports
// whether files are still being deleted.
func (l *Ledger) Tidy() (deleting bool, err error) {
	if l.undropped.Swap(false) {
		l.mu.Lock()
		defer l.mu.Unlock()
		var unfinished []record.ID
		err = l.tombstones(func(project record.ID, done bool) {
			if !done {
				unfinished = append(unfinished, project)
			}
		})
		for _, project := range unfinished {
			l.dropFolders(project)
			if failed := l.dropLocked(project); !errors.Is(failed, ErrFull) {
				err = errors.Join(err, failed)
			}
		}
	}
	return l.emptying.Load() > 0, err
}

// leastGarbage is the deleted bytes for which a compaction is worth its cost.
const leastGarbage = 1 << 20

// Compact gives back the room that deleted values take in Badger, if they are many.
func (l *Ledger) Compact() {
	if l.garbage.Load() < max(leastGarbage, l.Used()/64) || l.DiskRoom() <= 0 {
		return
	}
	// Badger drops garbage only where it merges tables. Dropping a key makes it write out its
	// memtable, which with these keys overlaps every table that has held outputs.
	l.mu.Lock()
	l.compacting.Lock()
	defer l.compacting.Unlock()
	if first, last := []byte{heldPrefix}, []byte{scratchKey}; l.writeLocked(routine, pair{key: first}, pair{key: []byte{recordPrefix}}, pair{last, dropped}) == nil {
		_ = l.db.DropPrefix(last)
	}
	l.mu.Unlock()
	l.garbage.Store(0)
	_ = l.db.Flatten(1) // or the garbage waits for Badger's own compactions
	for l.db.RunValueLogGC(0.5) == nil {
	}
}
