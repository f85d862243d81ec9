package node

import (
	"iter"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

// inputBlobsOf yields the blobs that a manifest names, and then the files of its folder.
func inputBlobsOf(manifest *project.Manifest, read project.ReadBlob) iter.Seq2[record.Blob, error] {
	return func(yield func(record.Blob, error) bool) {
		m := *manifest
		for _, b := range m.Blobs() {
			if !yield(b, nil) {
				return
			}
		}
		if m.Table == nil || !m.Table.Folder {
			return
		}
		m.Params = nil // which leaves one task for each file
		tasks := project.NewMap(&m, read)
		for from := uint64(0); from < tasks.Tasks(); from += chunkRows {
			files, err := tasks.Files(from, min(from+chunkRows, tasks.Tasks()))
			if err != nil {
				yield(record.Blob{}, err)
				return
			}
			for _, f := range files {
				if !yield(f.Blob, nil) {
					return
				}
			}
		}
	}
}
