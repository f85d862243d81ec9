package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dgraph-io/badger/v4"
	"github.com/natefinch/atomic"

	"github.com/covey-mesh/covey/ledger/blob"
	"github.com/covey-mesh/covey/ledger/record"
)

// The contents of a data folder's "format" file. Format 1 is a subset of format 2.
const (
	format      = "covey 2\n"
	firstFormat = "covey 1\n"
)

const (
	badgerDir = "ledger"
	blobsDir  = "blobs"
)

// inspect returns a folder's format, or "" if it is new to Covey. It writes nothing.
func inspect(dir string) (string, error) {
	found, err := os.ReadFile(filepath.Join(dir, "format"))
	switch text := string(found); {
	case errors.Is(err, fs.ErrNotExist):
		// Covey writes its format first, so these would be somebody's own.
		for _, name := range []string{badgerDir, blobsDir, "api.json", "api.lock"} {
			if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
				return "", fmt.Errorf("%s is not a data folder, and has a %q of its own: choose another --dir", dir, name)
			}
		}
		return "", nil
	case err != nil:
		return "", fmt.Errorf("cannot open data folder %s: %w", dir, err)
	case text != format && text != firstFormat:
		return "", fmt.Errorf("data folder %s has format %.20q, and this Covey reads %q: upgrade Covey, or choose another --dir",
			dir, strings.TrimSpace(text), strings.TrimSpace(format))
	}
	return string(found), cmp.Or(refuseLinks(dir), refuseRemains(dir))
}

// refuseRemains finds data that Badger's manifest no longer lists. It would be
// taken for a new folder's litter, and deleted with the node's keys.
func refuseRemains(dir string) error {
	manifest := filepath.Join(badgerDir, badger.ManifestFilename)
	if _, err := os.Stat(filepath.Join(dir, manifest)); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, parent := range []string{badgerDir, blobsDir, filesDir} {
		entries, _ := os.ReadDir(filepath.Join(dir, parent))
		for _, e := range entries {
			if _, isProject := record.ParseID(e.Name()); isProject || filepath.Ext(e.Name()) == ".sst" {
				return fmt.Errorf("data folder %s has lost its %s: restore the whole folder, or choose another --dir", dir, manifest)
			}
		}
	}
	return nil
}

func writeFormat(dir string) error {
	if err := atomic.WriteFile(filepath.Join(dir, "format"), strings.NewReader(format)); err != nil {
		return err
	}
	return blob.SyncDir(dir)
}

// links lists the symbolic links in a folder.
func links(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if e.Type()&fs.ModeSymlink != 0 {
			names = append(names, e.Name())
		}
	}
	return names
}

// refuseLinks finds links that stand for stored data. Covey would delete
// through them, and cannot drop them without loss.
func refuseLinks(dir string) error {
	for _, parent := range []string{".", badgerDir, blobsDir, filesDir} {
		for _, name := range links(filepath.Join(dir, parent)) {
			path := filepath.ToSlash(filepath.Join(parent, name))
			if _, isProject := record.ParseID(name); parent == badgerDir || isProject && parent != "." || path == badgerDir || path == blobsDir || path == filesDir {
				return fmt.Errorf("%s in data folder %s is a symbolic link, and Covey writes nothing outside its folder: put what it points to in its place, or link the whole folder", path, dir)
			}
		}
	}
	return nil
}

// dropLinks removes the links that stand for what can be made again.
func (l *Ledger) dropLinks() {
	for _, parent := range []string{blobsDir, checkpointsDir, cacheDir} {
		for _, name := range links(filepath.Join(l.dir, parent)) {
			_ = l.root.Remove(l.below(filepath.Join(l.dir, parent, name)))
		}
	}
}

// below turns a path into a name for l.root, through which no link leads out of the blobs' folder.
func (l *Ledger) below(path string) string {
	name, _ := filepath.Rel(filepath.Join(l.dir, blobsDir), path)
	return name
}
