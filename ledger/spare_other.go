//go:build !linux

package ledger

import (
	"crypto/rand"
	"io"
	"os"
)

// allocate writes bytes that no file system can compress.
func allocate(f *os.File, size int64) error {
	_, err := io.CopyN(f, rand.Reader, size)
	return err
}
