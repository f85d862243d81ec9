package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/adrg/xdg"
	"github.com/spf13/cobra"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/builtin"
	"github.com/covey-mesh/covey/kernels/runner"
	"github.com/covey-mesh/covey/ledger"
	"github.com/covey-mesh/covey/ledger/blob"
	"github.com/covey-mesh/covey/ledger/record"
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

// rehearse finds mistakes with no node running, and before any file is sent.
func (f projectFile) rehearse(ctx context.Context, cache string, sets []string) (*project.Manifest, []project.Entry, error) {
	var module blob.Folder
	defer func() { os.RemoveAll(string(module)) }()
	m, paths, err := project.Paths(f.text, sets, project.Env{
		Kernels: builtin.All(), Files: f.files,
		Put: func(r io.Reader) (record.Blob, error) {
			dir, err := os.MkdirTemp("", "covey-")
			if module = blob.Folder(dir); err != nil {
				return record.Blob{}, err
			}
			return module.Put(r)
		},
		Describe: func(b record.Blob, _ []project.File) (*kernels.Declaration, error) {
			command, err := runnerCommand()
			if err != nil {
				return nil, err
			}
			runners := runner.Pool{Command: command, Folder: cache}
			defer runners.Close()
			return runners.Describe(ctx, module.Path(b.ID))
		},
	})
	if _, mistake := errors.AsType[*project.FileError](err); mistake {
		err = f.blame(err)
	}
	return m, paths, err
}
