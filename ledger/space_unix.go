//go:build unix

package ledger

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

func diskSpace(dir string) (free, total int64, err error) {
	var s unix.Statfs_t
	err = unix.Statfs(dir, &s)
	return int64(s.Bavail) * int64(s.Bsize), int64(s.Blocks) * int64(s.Bsize), err
}

// footprint returns what a file takes on disk, and its inode if it has other names too.
func footprint(info fs.FileInfo) (bytes int64, shared uint64) {
	s := info.Sys().(*syscall.Stat_t)
	if s.Nlink > 1 && !info.IsDir() {
		shared = s.Ino
	}
	return s.Blocks * 512, shared
}
