package ledger

import (
	"bytes"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"

	"github.com/covey-mesh/covey/ledger/blob"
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
	if err := makeDir(dir); err != nil {
		return err
	}
	if err := atomic.WriteFile(path, bytes.NewReader(p.value)); err != nil {
		return err
	}
	p.value = []byte(inBlob)
	return blob.SyncDir(dir)
}

// spilled reads a value that may have been moved to a file.
func (l *Ledger) spilled(key []byte) ([]byte, error) {
	value, err := l.value(key)
	if string(value) == inBlob {
		return os.ReadFile(l.blobPath(key))
	}
	return value, err
}
