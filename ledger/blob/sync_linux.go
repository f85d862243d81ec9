package blob

import (
	"os"

	"golang.org/x/sys/unix"
)

var flush = (*os.File).Sync

func syncDisk(dir string) error {
	return withFile(dir, os.O_RDONLY, func(f *os.File) error { return unix.Syncfs(int(f.Fd())) })
}
