package ledger

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/dgraph-io/badger/v4"

	"github.com/covey-mesh/covey/ledger/record"
)

// briefWait is how long Remove and Open wait for files to be deleted or
// measured. A million take minutes, and go in the background.
const briefWait = 200 * time.Millisecond

func (l *Ledger) briefly(work func()) {
	done := make(chan struct{})
	l.background.Go(func() {
		defer close(done)
		work()
	})
	select {
	case <-done:
	case <-time.After(briefWait):
	}
}

// dropFolders deletes the folders of a project that has a tombstone.
func (l *Ledger) dropFolders(project record.ID) {
	l.removing.Lock()
	defer l.removing.Unlock()
	l.discard(l.folder(checkpointsDir, project), l.folder(filesDir, project), l.blobDir(project))
}

// sweep deletes the last run's scratch, and the folders of projects that have no manifest.
func (l *Ledger) sweep() error {
	if err := errors.Join(makeDir(filepath.Join(l.dir, trashDir)), makeDir(filepath.Join(l.dir, filesDir)), makeDir(l.Cache())); err != nil {
		return err
	}
	unwanted, _ := os.ReadDir(filepath.Join(l.dir, scratchDir))
	var dirs []string
	for _, e := range unwanted {
		dirs = append(dirs, filepath.Join(l.dir, scratchDir, e.Name()))
	}
	for _, kind := range []string{blobsDir, filesDir, checkpointsDir} {
		for _, project := range l.projectsIn(kind) {
			unstored := kind != blobsDir && errors.Is(l.has(key(recordPrefix, project, project[:])), badger.ErrKeyNotFound)
			if project != record.Members && (unstored || l.IsRemoved(project)) {
				dirs = append(dirs, l.folder(kind, project))
			}
		}
	}
	l.discard(dirs...)
	return makeDir(filepath.Join(l.dir, scratchDir))
}

// discard moves folders to the trash, and empties that. What it cannot move or
// delete, such as an open file on Windows, is left for the next Open.
func (l *Ledger) discard(dirs ...string) {
	trash := l.below(filepath.Join(l.dir, trashDir))
	if info, err := l.root.Lstat(trash); err != nil || !info.IsDir() {
		_, _ = l.root.Remove(trash), l.root.Mkdir(trash, 0o700)
	}
	for _, dir := range dirs {
		// A full disk may have no room even for a new name.
		if l.root.Rename(l.below(dir), filepath.Join(trash, rand.Text())) != nil {
			_ = l.root.RemoveAll(l.below(dir))
		}
	}
	l.emptying.Add(1)
	l.briefly(func() {
		defer l.emptying.Add(-1)
		l.empty(l.root, trash)
		l.meter.shrunk.Store(true)
	})
}

// empty deletes what is in a folder, until the ledger closes.
func (l *Ledger) empty(parent *os.Root, name string) {
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return
	}
	defer dir.Close()
	f, err := dir.Open(".")
	if err != nil {
		return
	}
	defer f.Close()
	eachIn(f, func(e fs.DirEntry) bool {
		if e.IsDir() {
			l.empty(dir, e.Name())
		}
		_ = dir.Remove(e.Name())
		return !l.closing.Load()
	})
}

// DropBlobs deletes some of a project's blobs.
func (l *Ledger) DropBlobs(project record.ID, blobs []record.Blob) {
	for _, b := range blobs {
		_ = l.root.Remove(l.below(l.Blobs(project).Path(b.ID)))
	}
}
