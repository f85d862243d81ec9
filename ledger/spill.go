package ledger

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/natefinch/atomic"

	"github.com/covey-mesh/covey/ledger/blob"
	"github.com/covey-mesh/covey/ledger/record"
)

// blobSize is where a value becomes a file. Badger maps all that it holds into
// memory, and is slow to give the space back.
const blobSize = 16 << 10

// inBlob starts the value of a key whose real value is a file. No CBOR starts so.
const inBlob = 0xff

// marker is that value. Held outputs have a checksum there, and a record has its ID.
func marker(key, value []byte) []byte {
	if key[0] != heldPrefix {
		return []byte{inBlob}
	}
	return binary.BigEndian.AppendUint32([]byte{inBlob}, crc32.ChecksumIEEE(value))
}

func (l *Ledger) blobDir(project record.ID) string {
	return filepath.Join(l.dir, blobsDir, project.String())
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
	l.Wrote(inPages(int64(len(p.value))))
	p.value = marker(p.key, p.value)
	return blob.SyncDir(dir)
}

func (l *Ledger) unspill(key []byte) { _ = l.root.Remove(l.below(l.blobPath(key))) }

// spilled reads a value that may have been moved to a file. It may return blob.ErrDamaged.
func (l *Ledger) spilled(key []byte) ([]byte, error) {
	mark, err := l.value(key)
	if len(mark) == 0 || mark[0] != inBlob {
		return mark, err
	}
	value, err := os.ReadFile(l.blobPath(key))
	switch {
	case err != nil && l.IsRemoved(projectOf(key)):
		return nil, nil
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.EIO),
		err == nil && !bytes.HasPrefix(marker(key, value), mark): // format 1 has no checksums
		return nil, blob.ErrDamaged
	}
	return value, err
}
