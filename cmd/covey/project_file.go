package main

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/adrg/xdg"
	"github.com/spf13/cobra"

	"github.com/covey-mesh/covey/ledger"
	"github.com/covey-mesh/covey/node"
	"github.com/covey-mesh/covey/workpool/project"
)

// readFile reads a file, or standard input for "-", up to one byte past a limit.
func readFile(path string, limit int64) (text []byte, err error) {
	in := os.Stdin
	if path != "-" {
		if in, err = os.Open(path); err != nil {
			return nil, err
		}
		defer in.Close()
	}
	return io.ReadAll(io.LimitReader(in, limit+1))
}

// projectFile is a project file's text, and the files around it.
type projectFile struct {
	path  string
	text  []byte
	files project.Dir
	// draft names no real blob, and inputs are the files that it needs.
	draft  *project.Manifest
	inputs []project.Entry
}

// openProject takes a project file, a folder that has a covey.toml, or "-" for standard input.
// It finds most mistakes with no node running, and before any file is copied.
func openProject(path string, sets []string) (f projectFile, err error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() && path != "-" {
		path = filepath.Join(path, "covey.toml")
	}
	if isSource(path) || hasExtension(path, ".wasm .py .csv .tsv") {
		return f, misuse("%s is not a project file: give the covey.toml that names it, or write one with `covey new`", path)
	}
	f.path, f.files = path, project.Dir(filepath.Dir(path))
	if f.text, err = readFile(path, project.MaxFileBytes); err != nil {
		return f, misuse("cannot read project file %s: %w", path, withoutPath(err))
	}
	if f.draft, f.inputs, err = project.Paths(f.text, sets, project.Env{Kernels: node.Kernels(), Files: f.files}); err != nil {
		return f, f.blame(err)
	}
	f.warnIfStale()
	return f, nil
}

// needs reports whether a file is the project file or one that it names.
func (f projectFile) needs(file fs.FileInfo) bool {
	same := func(info fs.FileInfo, err error) bool { return err == nil && os.SameFile(info, file) }
	return same(os.Stat(f.path)) || slices.ContainsFunc(f.inputs, func(e project.Entry) bool {
		return e.Size == file.Size() && same(f.files.Stat(e.Path))
	})
}

func (f projectFile) blame(err error) error { return usageError{fmt.Errorf("%s: %w", f.path, err)} }

// cacheDir keeps compiled modules. It is the node's if there is one, so that a device compiles each once.
func cacheDir(cmd *cobra.Command) string {
	own := ledger.CacheOf(dataDir(cmd))
	if _, err := os.Stat(own); err == nil {
		return own
	}
	return filepath.Join(xdg.CacheHome, "covey")
}
