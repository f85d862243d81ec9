package project

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
)

const (
	// MaxUploadBytes bounds all that is published at once.
	MaxUploadBytes = 64 << 30
	maxUploadFiles = maxFolderFiles + maxSharedFiles + 1
	maxUploadPath  = 1024
)

// Upload is Files that came with a request. Their contents lie end to end in
// one file, so no path that a request names is ever used on this device.
type Upload struct {
	spool  *os.File
	end    int64
	files  map[string]spooled
	buffer []byte
}

type spooled struct {
	at, size   int64
	executable bool
}

// NewUpload keeps contents in an empty file, which the caller closes and removes.
func NewUpload(spool *os.File) *Upload {
	return &Upload{spool: spool, files: map[string]spooled{}, buffer: make([]byte, 256<<10)}
}

// Add takes in a file, under its path as the project file writes it.
func (u *Upload) Add(path string, executable bool, content io.Reader) error {
	path = cleanPath(path)
	if _, again := u.files[path]; again {
		return fmt.Errorf("%s is given twice", quote(path))
	}
	if len(path) > maxUploadPath || len(u.files) == maxUploadFiles {
		return fmt.Errorf("%s is over the limit of %d files, with paths of %d bytes", quote(path), maxUploadFiles, maxUploadPath)
	}
	size, err := io.CopyBuffer(io.NewOffsetWriter(u.spool, u.end), content, u.buffer)
	if err != nil {
		return err
	}
	u.files[path] = spooled{u.end, size, executable}
	u.end += size
	return nil
}

// Open implements Files.
func (u *Upload) Open(path string) (io.ReadCloser, error) {
	f, ok := u.files[path]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return io.NopCloser(io.NewSectionReader(u.spool, f.at, f.size)), nil
}

// List implements Files.
func (u *Upload) List(path string, depth int) (found []Entry, _ error) {
	if f, ok := u.files[path]; ok {
		return []Entry{{path, f.size, f.executable}}, nil
	}
	if depth == 0 {
		return nil, nil
	}
	prefix := strings.TrimSuffix(path, "/") + "/"
	for p, f := range u.files {
		if strings.HasPrefix(p, prefix) || path == "." && !outside(p) {
			if names := strings.Split(below(path, p), "/"); len(names) <= depth && !slices.ContainsFunc(names, hidden) {
				found = append(found, Entry{p, f.size, f.executable})
			}
		}
	}
	return found, nil
}
