package runner

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/covey-mesh/covey/kernels/command"
)

// outputFiles reads the files that a command's answers name, once it has ended.
type outputFiles struct {
	*command.Workspace
	limit int64

	// namers has the row that named each path.
	namers map[string]int
	shared bool
	// ends has the end of each run of rows that name files. A row whose file is absent ends its run.
	ends []int
	// absent and spent, which counts bytes, are for the last row that named a file.
	absent    bool
	spent     int64
	oversized int
	fault     error
}

func (f *outputFiles) Output(row int, path string) ([]byte, error) {
	path = filepath.Clean(f.Scrub(path))
	if f.namers == nil {
		f.namers = map[string]int{}
	}
	if last := len(f.ends) - 1; last < 0 || f.ends[last] <= row {
		if last >= 0 && f.ends[last] == row && !f.absent {
			f.ends = f.ends[:last]
		}
		f.ends, f.absent, f.spent = append(f.ends, row+1), false, 0
	}
	if namer, named := f.namers[path]; named && namer != row {
		f.shared = true
	}
	if f.namers[path] = row; f.shared {
		return nil, nil // the outputs will not be used
	}
	file, size, err := f.Open(path)
	if f.absent = err != nil; f.absent {
		return nil, fmt.Errorf("names %.80q, which %w", filepath.ToSlash(path), err)
	}
	defer file.Close()
	if f.spent += size; f.spent > f.limit {
		f.oversized++
		return nil, fmt.Errorf("is too large: %w", errOutput(f.limit))
	}
	content := make([]byte, size)
	if _, err := io.ReadFull(file, content); err != nil {
		f.fault = err
	}
	return content, nil
}

// cuts returns where to split the tasks so that none overwrites or removes an
// earlier one's file. A task that names no file, as when it fails, may have written any.
func (f *outputFiles) cuts(tasks int) []int {
	if f.shared {
		return everyRow(tasks)
	}
	return slices.DeleteFunc(f.ends, func(end int) bool { return end == tasks })
}
