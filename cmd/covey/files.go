package main

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/covey-mesh/covey/workpool/project/results"
)

// filesFolder is where the files among the results' outputs go.
type filesFolder struct {
	results.Files
	// path is empty if they are not saved.
	path string
	// root is nil until the first file, so that results without any leave no folder.
	root *os.Root
}

func (o *output) checkFilesPath() error {
	if info, err := os.Stat(o.filesPath); err == nil && !info.IsDir() {
		return misuse("--files %s is a file, not a folder", o.filesPath)
	}
	return nil
}

// filesFolder makes paths that lead to the files from the output's folder, or
// for a stream from the working folder.
func (o *output) filesFolder() *filesFolder {
	f := &filesFolder{path: o.filesPath}
	f.Folder = cmp.Or(o.filesPath, results.DefaultFolder)
	if o.stream == nil && f.path == "" {
		f.path = strings.TrimSuffix(o.path, filepath.Ext(o.path)) + "_files"
		f.Folder = filepath.Base(f.path)
	} else if o.stream == nil {
		f.Folder = resolved(f.path)
		if relative, err := filepath.Rel(resolved(filepath.Dir(o.path)), f.Folder); err == nil {
			f.Folder = relative
		}
	}
	f.Folder = filepath.ToSlash(f.Folder)
	if f.path != "" {
		f.Save = func(name, content string) error { return f.save(name, strings.NewReader(content)) }
	}
	return f
}

// resolved returns a path in full and, as far as it exists, without links, which ".." would not lead back through.
func resolved(path string) string {
	path, _ = filepath.Abs(path)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolved(parent), filepath.Base(path))
	}
	return path
}

// save makes a file appear whole or not at all. It replaces a link, and never follows one.
func (f *filesFolder) save(name string, content io.Reader) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot save %s: %w", filepath.Join(f.path, name), withoutPath(err))
		}
	}()
	if f.root == nil {
		if err := os.MkdirAll(f.path, 0o777); err != nil {
			return err
		}
		if f.root, err = os.OpenRoot(f.path); err != nil {
			return err
		}
	}
	temp := ".covey-" + rand.Text()
	file, err := f.root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err = cmp.Or(err, file.Close()); err == nil {
		err = f.root.Rename(temp, name)
	}
	if err != nil {
		_ = f.root.Remove(temp)
	}
	return err
}

func (f *filesFolder) close() {
	if f.root != nil {
		f.root.Close()
	}
}

func (f *filesFolder) note() {
	if f.Count > 0 && f.path != "" {
		note("Saved %s in %s.", counted(f.Count, "file"), f.path)
	} else if f.Count > 0 {
		note("These results name %s, not saved: add -o FILE or --files DIR.", counted(f.Count, "file"))
	}
}
