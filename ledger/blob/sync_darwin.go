package blob

import (
	"errors"
	"os"
	"syscall"
)

// flush stops at the drive's cache, which is slow to empty. SyncDir then empties it once.
func flush(f *os.File) error { return syscall.Fsync(int(f.Fd())) }

func syncDisk(string) error { return errors.ErrUnsupported }
