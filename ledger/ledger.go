// Package ledger keeps a node's state on disk, in Badger and in blob files.
// Every write to a project is synced before it returns.
package ledger

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/gofrs/flock"

	"github.com/covey-mesh/covey/ledger/blob"
	"github.com/covey-mesh/covey/ledger/record"
)

// Ledger is an open data folder. It is safe for concurrent use.
type Ledger struct {
	dir  string
	db   *badger.DB
	lock *flock.Flock
	// root is the blobs' folder. All that is deleted there goes through it.
	root   *os.Root
	keeper atomic.Pointer[Keeper]

	mu   sync.Mutex // guards writes, which Badger refuses while it drops a prefix
	next uint64     // numbers headers in the order written

	// removing keeps a project's folders from being made while it is removed.
	removing sync.RWMutex
	// compacting is held while Badger's own compactions are stopped.
	compacting sync.Mutex
	undropped  atomic.Bool  // a removed project may still have keys
	garbage    atomic.Int64 // the most bytes that compacting Badger could give back
	emptying   atomic.Int32 // goroutines at work on the trash
	background sync.WaitGroup
	closing    atomic.Bool

	space space
	meter meter
}

// Open locks the folder and opens it, making it if need be. One that it cannot
// read, or that has somebody's files in the way, is left untouched.
func Open(dir string) (*Ledger, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the data folder: %w", err)
	}
	found, err := inspect(dir)
	if err != nil {
		return nil, err
	}
	l := &Ledger{dir: dir, lock: flock.New(filepath.Join(dir, "lock"))}
	if locked, err := l.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("cannot lock data folder %s: %w", dir, err)
	} else if !locked {
		return nil, fmt.Errorf("data folder %s is in use by another node: stop that one, or choose another --dir", dir)
	}
	if err := l.open(found); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open data folder %s: %w", dir, err), l.Close())
	}
	return l, nil
}

func (l *Ledger) open(found string) (err error) {
	blobs := filepath.Join(l.dir, blobsDir)
	if found == "" {
		if err := l.checkWritable(routine); err != nil {
			return err
		}
		if err := writeFormat(l.dir); err != nil {
			return err
		}
	}
	if err := makeDir(blobs); err != nil {
		return err
	}
	if l.root, err = os.OpenRoot(blobs); err != nil {
		return err
	}
	if err := l.checkWritable(urgent); err != nil {
		return err
	}
	if l.db, err = openBadger(filepath.Join(l.dir, badgerDir)); err != nil {
		return err
	}
	if _, err := l.get([]byte{nextKey}, &l.next); err != nil {
		return err
	}
	l.dropLinks()
	if err := l.sweep(); err != nil {
		return err
	}
	l.undropped.Store(true)
	if _, err := l.Tidy(); err != nil {
		return err
	}
	if err := l.loadBudget(found == firstFormat); err != nil {
		return err
	}
	l.briefly(l.Measure)
	if found == firstFormat {
		return writeFormat(l.dir)
	}
	return nil
}

func openBadger(dir string) (*badger.DB, error) {
	// A kill while Badger makes or deletes a log leaves it empty, and Badger
	// then refuses to open.
	files, _ := os.ReadDir(dir)
	for _, f := range files {
		ext := filepath.Ext(f.Name())
		if info, err := f.Info(); err == nil && info.Size() == 0 && (ext == ".mem" || ext == ".vlog") {
			if err := os.Remove(filepath.Join(dir, f.Name())); err != nil {
				return nil, err
			}
		}
	}
	// These sizes keep the mapped memory small enough for a 32-bit phone, and an idle node small.
	return badger.Open(badger.DefaultOptions(dir).
		WithSyncWrites(true).
		WithValueLogFileSize(32 << 20).
		WithMemTableSize(2 << 20).
		WithValueThreshold(64 << 10).
		WithNumMemtables(3).
		WithNumCompactors(2).
		WithCompression(options.None).
		WithBlockCacheSize(0).
		WithDetectConflicts(false).
		WithMetricsEnabled(false).
		WithLogger(nil))
}

// Close releases the folder.
func (l *Ledger) Close() (err error) {
	l.closing.Store(true)
	l.background.Wait()
	// Closing Badger writes a table, which its synced log makes optional.
	if l.db != nil && l.checkWritable(routine) == nil {
		err = l.db.Close()
	}
	if l.root != nil {
		l.root.Close()
	}
	return errors.Join(err, l.lock.Unlock())
}

// Note reads a named value into v, and reports whether there was one.
func (l *Ledger) Note(name string, v any) (bool, error) { return l.get(noteKey(name), v) }

// SetNote keeps a small named value. If the name ends in "/" and a project, it goes with that project.
func (l *Ledger) SetNote(name string, v any) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if project, ok := noteOwner(name); ok && l.IsRemoved(project) {
		return ErrRemoved
	}
	return l.writeLocked(routine, notePair(name, v))
}

// NoteNames lists the notes whose names have a prefix.
func (l *Ledger) NoteNames(prefix string) (names []string, err error) {
	err = l.scan(noteKey(prefix), func(item *badger.Item) error {
		names = append(names, string(item.Key()[1:]))
		return nil
	})
	return names, err
}

// DeleteNote deletes one, if it is there.
func (l *Ledger) DeleteNote(name string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.writeLocked(routine, pair{key: noteKey(name)})
}

func notePair(name string, v any) pair { return pair{noteKey(name), record.Marshal(v)} }

// value returns nil for a key that is not there.
func (l *Ledger) value(key []byte) (value []byte, err error) {
	err = l.db.View(func(txn *badger.Txn) error {
		item, err := txn.Get(key)
		if err == nil {
			value, err = item.ValueCopy(nil)
		}
		return err
	})
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, nil
	}
	return value, err
}

func (l *Ledger) get(key []byte, v any) (bool, error) {
	value, err := l.value(key)
	if value == nil {
		return false, err
	}
	return true, record.Unmarshal(value, v)
}

func (l *Ledger) scan(prefix []byte, visit func(*badger.Item) error) error {
	return l.db.View(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{Prefix: prefix})
		defer it.Close()
		for it.Rewind(); it.Valid(); it.Next() {
			if err := visit(it.Item()); err != nil {
				return err
			}
		}
		return nil
	})
}

// pair is one write. A nil value deletes the key.
type pair struct{ key, value []byte }

// writeLocked writes pairs in one transaction.
func (l *Ledger) writeLocked(u urgency, pairs ...pair) error {
	if err := l.checkWritable(u); err != nil {
		return err
	}
	err := l.db.Update(func(txn *badger.Txn) (err error) {
		for _, p := range pairs {
			// It is in a log and a table at once, for a moment.
			if l.Wrote(2 * int64(len(p.key)+len(p.value))); p.value == nil {
				err = txn.Delete(p.key)
			} else {
				err = txn.Set(p.key, p.value)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && runtime.GOOS == "darwin" {
		// Badger's msync stops at the drive's cache there. Go's Sync empties it.
		return blob.SyncDir(l.dir)
	}
	return err
}
