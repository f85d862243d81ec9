package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/adrg/xdg"
	"github.com/spf13/cobra"

	"github.com/covey-mesh/covey/ledger"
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
}

// openProject takes a project file, a folder that has a covey.toml, or "-" for standard input.
func openProject(path string) (f projectFile, err error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() && path != "-" {
		path = filepath.Join(path, "covey.toml")
	}
	f.path, f.files = path, project.Dir(filepath.Dir(path))
	if f.text, err = readFile(path, project.MaxFileBytes); err != nil {
		err = misuse("cannot read project file %s: %w", path, withoutPath(err))
	}
	return f, err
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
