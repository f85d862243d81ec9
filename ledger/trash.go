package ledger

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/dgraph-io/badger/v4"

	"github.com/covey-mesh/covey/ledger/record"
)

// deleteWait is how long Remove and Open wait for files to be deleted. A
// million take minutes, and go in the background.
const deleteWait = 200 * time.Millisecond

// dropFolders deletes the folders of a project that has a tombstone.
func (l *Ledger) dropFolders(project record.ID) {
	l.removing.Lock()
	defer l.removing.Unlock()
	l.discard(l.folder(checkpointsDir, project), l.folder(filesDir, project))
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
	for _, kind := range []string{filesDir, checkpointsDir} {
		for _, project := range l.projectsIn(kind) {
			if errors.Is(l.has(key(recordPrefix, project, project[:])), badger.ErrKeyNotFound) {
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
	trash := filepath.Join(l.dir, trashDir)
	for _, dir := range dirs {
		// A full disk may have no room even for a new name.
		if os.Rename(dir, filepath.Join(trash, rand.Text())) != nil {
			os.RemoveAll(dir)
		}
	}
	emptied := make(chan struct{})
	l.deleting.Go(func() {
		defer close(emptied)
		l.empty(trash)
	})
	select {
	case <-emptied:
	case <-time.After(deleteWait):
	}
}

// empty deletes what is in a folder, until the ledger closes.
func (l *Ledger) empty(dir string) {
	f, err := os.Open(dir)
	if err != nil {
		return
	}
	defer f.Close()
	for err == nil && !l.closing.Load() {
		var entries []os.DirEntry
		entries, err = f.ReadDir(256)
		for _, e := range entries {
			path := filepath.Join(dir, e.Name())
			if e.IsDir() {
				l.empty(path)
			}
			os.Remove(path)
		}
	}
}
