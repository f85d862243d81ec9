package node

import (
	"context"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/runner"
	"github.com/covey-mesh/covey/ledger/blob"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

// Submission is a project as its user hands it in.
type Submission struct {
	File []byte
	// Sets are as in --set.
	Sets []string
	// Files is nil if the project file came alone.
	Files project.Files
	// Reuse and OnlyFailed name an earlier project whose good results are kept.
	// OnlyFailed keeps them even if the kernel has changed.
	Reuse, OnlyFailed string
}

// draft is a project that is not published, with its blobs in a folder of its own.
type draft struct {
	engine
	manifest *project.Manifest
	folder   blob.Folder
	warnings []string
}

// folderShelf has all of a project's blobs already.
type folderShelf struct{ blob.Folder }

func (f folderShelf) read(b record.Blob) ([]byte, error) { return f.Read(b) }

func (f folderShelf) paths(_ context.Context, blobs []record.Blob) ([]string, error) {
	return pathsIn(f.Folder, blobs), nil
}

func pathsIn(f blob.Folder, blobs []record.Blob) []string {
	paths := make([]string, len(blobs))
	for i, b := range blobs {
		paths[i] = f.Path(b.ID)
	}
	return paths
}

func newDraft(ctx context.Context, s Submission, folder blob.Folder, runners *runner.Pool) (d *draft, err error) {
	d = &draft{folder: folder}
	d.manifest, err = project.Parse(s.File, s.Sets, project.Env{
		Kernels: Kernels(), Files: s.Files, Put: folder.Put,
		Describe: func(module record.Blob, shipped []project.File) (*kernels.Declaration, error) {
			var files []runner.File
			for _, f := range shipped {
				files = append(files, runner.File{Name: f.Name, Path: folder.Path(f.Blob.ID)})
			}
			return runners.Describe(ctx, folder.Path(module.ID), files...)
		},
		Warn: func(message string) { d.warnings = append(d.warnings, message) },
	})
	if err != nil {
		return nil, err
	}
	d.engine = engine{runners, folderShelf{folder}, firstTasks(d.manifest, folder.Read)}
	return d, nil
}
