package ledger

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"

	"github.com/natefinch/atomic"

	"github.com/covey-mesh/covey/ledger/record"
)

// blobSize is where a value becomes a file. Badger maps all that it holds into
// memory, and is slow to give the space back.
const blobSize = 16 << 10

// inBlob is the value of a key whose real value is a file. No CBOR starts so.
const inBlob = "\xff"

func (l *Ledger) blobDir(project record.ID) string {
	return filepath.Join(l.dir, "blobs", project.String())
}

func (l *Ledger) blobPath(key []byte) string {
	return filepath.Join(l.blobDir(projectOf(key)), recordOf(key).String()+"."+string(key[:1]))
}

// spill moves a large value to a synced file.
func (l *Ledger) spill(p *pair) error {
	if len(p.value) < blobSize {
		return nil
	}
	path := l.blobPath(p.key)
	dir := filepath.Dir(path)
	if _, err := os.Stat(dir); err != nil {
		if err := errors.Join(os.MkdirAll(dir, 0o700), syncDir(filepath.Dir(dir)), syncDir(l.dir)); err != nil {
			return err
		}
	}
	if err := atomic.WriteFile(path, bytes.NewReader(p.value)); err != nil {
		return err
	}
	p.value = []byte(inBlob)
	return syncDir(dir)
}

// spilled reads a value that may have been moved to a file.
func (l *Ledger) spilled(key []byte) ([]byte, error) {
	value, err := l.value(key)
	if string(value) == inBlob {
		return os.ReadFile(l.blobPath(key))
	}
	return value, err
}

// syncDir makes a folder's new names survive a power cut.
func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // which syncs a name as it renames, and cannot sync a folder
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
