// Package ledger keeps a node's state on disk, in Badger and in blob files.
// Every write to a project is synced before it returns.
package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/gofrs/flock"
	atomicfile "github.com/natefinch/atomic"

	"github.com/covey-mesh/covey/ledger/blob"
	"github.com/covey-mesh/covey/ledger/record"
)

// format is the content of a data folder's "format" file.
const format = "covey 1\n"

// Ledger is an open data folder. It is safe for concurrent use.
type Ledger struct {
	dir  string
	db   *badger.DB
	lock *flock.Flock

	mu   sync.Mutex // guards writes, which Badger refuses while it drops a prefix
	next uint64     // numbers headers in the order written

	// removing keeps a project's folders from being made while it is removed.
	removing sync.RWMutex
	deleting sync.WaitGroup
	closing  atomic.Bool
	reserved reserved
}

// Open locks the folder and opens it, making it if need be.
func Open(dir string) (*Ledger, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the data folder: %w", err)
	}
	if err := checkWritable(dir); err != nil {
		return nil, fmt.Errorf("cannot open data folder %s: %w", dir, err)
	}
	formatFile := filepath.Join(dir, "format")
	found, err := os.ReadFile(formatFile)
	isNew := errors.Is(err, fs.ErrNotExist)
	if !isNew && err != nil {
		return nil, err
	}
	if !isNew && string(found) != format {
		return nil, fmt.Errorf("data folder %s has format %.20q, and this Covey reads %q: upgrade Covey, or choose another --dir",
			dir, strings.TrimSpace(string(found)), strings.TrimSpace(format))
	}
	l := &Ledger{dir: dir, lock: flock.New(filepath.Join(dir, "lock"))}
	if locked, err := l.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("cannot lock data folder %s: %w", dir, err)
	} else if !locked {
		return nil, fmt.Errorf("data folder %s is in use by another node: stop that one, or choose another --dir", dir)
	}
	if isNew {
		err = atomicfile.WriteFile(formatFile, strings.NewReader(format))
	}
	if err == nil {
		l.db, err = openBadger(filepath.Join(dir, "ledger"))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open data folder %s: %w", dir, err), l.lock.Unlock())
	}
	if err := l.recover(); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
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

// recover finishes any removal that a crash cut short, and resumes the numbering.
func (l *Ledger) recover() error {
	removed, err := l.Removed()
	if err != nil {
		return err
	}
	for _, project := range removed {
		if err := l.drop(project); err != nil {
			return err
		}
	}
	if err := l.sweep(); err != nil {
		return err
	}
	_, err = l.get([]byte{nextKey}, &l.next)
	return err
}

// Close releases the folder.
func (l *Ledger) Close() error {
	l.closing.Store(true)
	l.deleting.Wait()
	// Closing Badger writes a table, which its synced log makes optional.
	if checkWritable(l.dir) != nil {
		return l.lock.Unlock()
	}
	return errors.Join(l.db.Close(), l.lock.Unlock())
}

// Note reads a named value into v, and reports whether there was one.
func (l *Ledger) Note(name string, v any) (bool, error) { return l.get(noteKey(name), v) }

// SetNote keeps a small named value.
func (l *Ledger) SetNote(name string, v any) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.writeLocked(pair{noteKey(name), record.Marshal(v)})
}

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
func (l *Ledger) writeLocked(pairs ...pair) error {
	if err := checkWritable(l.dir); err != nil {
		return err
	}
	err := l.db.Update(func(txn *badger.Txn) (err error) {
		for _, p := range pairs {
			if p.value == nil {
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
