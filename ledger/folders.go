package ledger

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"

	"github.com/covey-mesh/covey/ledger/blob"
	"github.com/covey-mesh/covey/ledger/record"
)

// ErrRemoved refuses to store anything more for a project that was removed.
var ErrRemoved = errors.New("the project was removed from this node")

// These are not at the top of the data folder, where its owner may have a
// "scratch" of their own. The first two have a folder for each project.
const (
	filesDir       = "blobs/files"
	checkpointsDir = "blobs/checkpoints"
	scratchDir     = "blobs/scratch"
	trashDir       = "blobs/trash"
	cacheDir       = "blobs/cache"
)

func (l *Ledger) folder(kind string, project record.ID) string {
	return filepath.Join(l.dir, kind, project.String())
}

// projectsIn lists the projects that have a folder of some kind.
func (l *Ledger) projectsIn(kind string) (projects []record.ID) {
	entries, _ := os.ReadDir(filepath.Join(l.dir, kind))
	for _, e := range entries {
		if project, ok := record.ParseID(e.Name()); ok && e.IsDir() {
			projects = append(projects, project)
		}
	}
	return projects
}

// Blobs returns a project's blobs, to read. They get there by Adopt and PutBlob.
func (l *Ledger) Blobs(project record.ID) blob.Folder {
	return blob.Folder(l.folder(filesDir, project))
}

// WithBlobs lists the projects that have blobs.
func (l *Ledger) WithBlobs() []record.ID { return l.projectsIn(filesDir) }

// WithCheckpoints lists the projects that have a folder of checkpoints.
func (l *Ledger) WithCheckpoints() []record.ID { return l.projectsIn(checkpointsDir) }

// Checkpoints returns the folder for a project's checkpoints, making it if need be.
func (l *Ledger) Checkpoints(project record.ID) (string, error) {
	dir := l.folder(checkpointsDir, project)
	return dir, l.unlessRemoved(project, func() error { return os.MkdirAll(dir, 0o700) })
}

// Cache returns a folder that lasts, for what can be made again.
func (l *Ledger) Cache() string { return CacheOf(l.dir) }

// CacheOf is Cache for a data folder that need not be open.
func CacheOf(dir string) string { return filepath.Join(dir, cacheDir) }

// Scratch makes a fresh folder. What its user does not delete, the next Open does.
func (l *Ledger) Scratch() (string, error) {
	return os.MkdirTemp(filepath.Join(l.dir, scratchDir), "")
}

// Adopt syncs the blobs in a folder from Scratch, and moves them to a project.
// If the project's manifest is not stored by the next Open, that deletes them.
func (l *Ledger) Adopt(staged blob.Folder, project record.ID) error {
	defer l.Measure()
	return l.adopt(staged, project)
}

func (l *Ledger) adopt(staged blob.Folder, project record.ID) error {
	if err := staged.Sync(); err != nil {
		return err
	}
	to := l.Blobs(project)
	if err := l.unlessRemoved(project, func() error { return staged.MoveTo(to) }); err != nil {
		return err
	}
	return errors.Join(blob.SyncDir(string(to)), blob.SyncDir(filepath.Dir(string(to))))
}

// Stage adopts the blobs that fill puts in a fresh folder, unless it fails. It
// refuses first if they would not fit in some bytes of room, unless they are a revocation's.
func (l *Ledger) Stage(project record.ID, size int64, fill func(blob.Folder) error) error {
	if l.IsRemoved(project) {
		return ErrRemoved
	}
	if project == record.Members {
		if err := l.checkWritable(urgent); err != nil {
			return err
		} else if short := size + lastRoom - room(l.dir, 0); short > 0 {
			return lacking(short)
		}
		l.space.reserved.Add(size)
	} else if err := l.reserve(size); err != nil {
		return err
	}
	defer l.space.reserved.Add(-size)
	dir, err := l.Scratch()
	if err != nil {
		return err
	}
	l.meter.staging.Store(dir, nil)
	defer l.meter.staging.Delete(dir)
	if err = fill(blob.Folder(dir)); err == nil {
		err = l.adopt(blob.Folder(dir), project)
		l.Wrote(size)
	}
	if err != nil {
		_ = l.root.RemoveAll(l.below(dir))
	}
	return err
}

// PutBlob stores one blob of a project.
func (l *Ledger) PutBlob(project record.ID, data []byte) (b record.Blob, err error) {
	err = l.Stage(project, int64(len(data)), func(staged blob.Folder) error {
		b, err = staged.Put(bytes.NewReader(data))
		return err
	})
	return b, err
}

// IsRemoved reports whether a project has a tombstone.
func (l *Ledger) IsRemoved(project record.ID) bool {
	return l.has(key(tombstonePrefix, project, nil)) == nil
}

func (l *Ledger) unlessRemoved(project record.ID, do func() error) error {
	l.removing.RLock()
	defer l.removing.RUnlock()
	if l.IsRemoved(project) {
		return ErrRemoved
	}
	return do()
}

// has returns nil if a key is there.
func (l *Ledger) has(key []byte) error {
	return l.db.View(func(txn *badger.Txn) error {
		_, err := txn.Get(key)
		return err
	})
}

// makeDir makes a folder, and any above it, so that they survive a power cut.
func makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	return errors.Join(makeDir(parent), os.Mkdir(dir, 0o700), blob.SyncDir(parent))
}
