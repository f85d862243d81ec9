package blob

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/covey-mesh/covey/ledger/record"
)

// place renames a file to a blob's name, in place of any that has it.
func place(from, to string) error {
	err := os.Rename(from, to)
	if err != nil && runtime.GOOS == "windows" {
		// Windows will not replace a file that is open, which the same blob may be.
		if _, absent := os.Stat(to); absent == nil {
			return os.Remove(from)
		}
	}
	return err
}

// names returns the names of up to n of the folder's files, or with n = 0 of all.
func (f Folder) names(n int) ([]string, error) {
	dir, err := os.Open(string(f))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(n)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return names, err
}

// each visits the path of each of the folder's files.
func (f Folder) each(visit func(path string) error) error {
	names, err := f.names(0)
	for i := 0; i < len(names) && err == nil; i++ {
		err = visit(filepath.Join(string(f), names[i]))
	}
	return err
}

// MoveTo moves all the blobs to another folder of the same disk, which it
// makes if need be. The folder itself is then gone.
func (f Folder) MoveTo(to Folder) error {
	if os.Rename(string(f), string(to)) == nil {
		return nil
	}
	err := f.each(func(path string) error { return place(path, filepath.Join(string(to), filepath.Base(path))) })
	if err != nil {
		return err
	}
	return os.Remove(string(f))
}

// Among returns those of the blobs that the folder has. It takes time in
// proportion to the fewer of the two.
func (f Folder) Among(blobs []record.Blob) []record.Blob {
	names, _ := f.names(len(blobs) + 1)
	listed := map[record.ID]bool{}
	for _, name := range names {
		id, _ := record.ParseID(name)
		listed[id] = true
	}
	return slices.DeleteFunc(slices.Clone(blobs), func(b record.Blob) bool {
		return len(names) <= len(blobs) && !listed[b.ID] || !f.Has(b)
	})
}

// Share gives the folder a blob of another. Where the disk has links, that takes no room.
func (f Folder) Share(from Folder, b record.Blob) error {
	if os.Link(from.Path(b.ID), f.Path(b.ID)) == nil {
		return nil
	}
	return from.with(b, func(file *os.File) error {
		_, err := f.Put(file)
		return err
	})
}
