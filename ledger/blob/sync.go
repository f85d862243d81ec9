package blob

import (
	"errors"
	"os"
	"runtime"
)

// fewFiles are synced one by one. For more, it is quicker to sync their whole disk.
const fewFiles = 16

// Sync makes the folder's blobs survive a power cut.
func (f Folder) Sync() error {
	names, err := f.names(fewFiles + 1)
	if err != nil {
		return err
	}
	if len(names) <= fewFiles || syncDisk(string(f)) != nil {
		err = f.each(func(path string) error { return withFile(path, os.O_RDWR, flush) })
	}
	return errors.Join(err, SyncDir(string(f)))
}

// SyncDir makes a folder's new names survive a power cut.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // which cannot sync a folder
	}
	return withFile(dir, os.O_RDONLY, (*os.File).Sync)
}

func withFile(path string, flag int, use func(*os.File) error) error {
	file, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	return errors.Join(use(file), file.Close())
}
