package project

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Files is the files that a project file names, by their paths as written:
// cleaned, with slashes, and maybe absolute or starting with "..".
type Files interface {
	// List returns the file at a path, or the files that are not hidden up to
	// depth levels below it. It returns none if nothing is there.
	List(path string, depth int) ([]Entry, error)
	Open(path string) (io.ReadCloser, error)
}

// Entry is one of Files.
type Entry struct {
	Path       string
	Size       int64
	Executable bool
}

// maxListed bounds a listing, of which a glob may then keep only a part.
const maxListed = 4 * maxFolderFiles

// hidden also covers what file managers and Python leave behind.
func hidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") ||
		slices.Contains([]string{"__pycache__", "__MACOSX", "Thumbs.db", "desktop.ini"}, name)
}

// cleanPath takes a backslash for a slash, so that a project file means the same on every system.
func cleanPath(p string) string {
	p = strings.ReplaceAll(p, `\`, "/")
	if clean := path.Clean(p); strings.HasPrefix(p, "//") && clean != "/" {
		return "/" + clean // a Windows share
	}
	return path.Clean(p)
}

func absolute(p string) bool { return strings.HasPrefix(p, "/") || len(p) > 2 && p[1:3] == ":/" }

// outside reports whether a clean path leaves the project file's folder.
func outside(p string) bool { return absolute(p) || p == ".." || strings.HasPrefix(p, "../") }

// below returns a listed path without the folder that was listed.
func below(folder, p string) string {
	if folder == "." {
		return p
	}
	return strings.TrimPrefix(p[len(folder):], "/")
}

// Dir is Files on this device's disk, with relative paths starting from a
// folder. It reaches all of the disk, so it is only for the user's own project files.
type Dir string

func (d Dir) local(p string) string {
	if p = filepath.FromSlash(p); filepath.IsAbs(p) {
		return p
	}
	// Not Join, which would take ".." back out of a linked folder's name.
	return filepath.Clean(string(d)) + string(filepath.Separator) + p
}

// Open implements Files.
func (d Dir) Open(p string) (io.ReadCloser, error) { return os.Open(d.local(p)) }

// Stat follows links.
func (d Dir) Stat(p string) (fs.FileInfo, error) { return os.Stat(d.local(p)) }

// List implements Files. It follows links.
func (d Dir) List(p string, depth int) ([]Entry, error) {
	info, err := d.Stat(p)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.IsDir() && !info.Mode().IsRegular():
		return nil, errors.New("it is a pipe or a device, and not a file")
	}
	return d.walk(nil, p, info, depth, nil)
}

func (d Dir) walk(found []Entry, p string, info fs.FileInfo, depth int, above []fs.FileInfo) ([]Entry, error) {
	if info.Mode().IsRegular() {
		if len(found) == maxListed {
			return nil, fmt.Errorf("there are over %d files to look through", maxListed)
		}
		return append(found, Entry{p, info.Size(), info.Mode()&0o100 != 0}), nil
	}
	if !info.IsDir() || depth == 0 || slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, info) }) {
		return found, nil
	}
	children, err := os.ReadDir(d.local(p))
	if err != nil {
		return nil, err
	}
	above = append(above, info)
	for _, c := range children {
		if hidden(c.Name()) {
			continue
		}
		child := c.Name()
		if p != "." {
			child = strings.TrimSuffix(p, "/") + "/" + child
		}
		info, err := d.Stat(child)
		if err == nil {
			found, err = d.walk(found, child, info, depth-1, above)
		}
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}
