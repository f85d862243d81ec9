package runner

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/covey-mesh/covey/kernels/command"
)

// outputFiles reads the files that a command's answers name, once it has ended.
type outputFiles struct {
	*command.Workspace
	limit int64

	// namers has the row that named each path, and rows counts those rows.
	namers map[string]int
	rows   int
	shared bool
	// spent counts the bytes of the last row's files.
	last      int
	spent     int64
	oversized int
	fault     error
}

func (f *outputFiles) Output(row int, path string) ([]byte, error) {
	path = filepath.Clean(f.Scrub(path))
	if f.namers == nil {
		f.namers, f.last = map[string]int{}, -1
	}
	if row != f.last {
		f.rows, f.last, f.spent = f.rows+1, row, 0
	}
	if namer, named := f.namers[path]; named && namer != row {
		f.shared = true
	}
	if f.namers[path] = row; f.shared {
		return nil, nil // the outputs will not be used
	}
	file, size, err := f.Open(path)
	if err != nil {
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

// cuts returns where to split the tasks so that none overwrites an earlier one's file.
func (f *outputFiles) cuts(tasks int) []int {
	if f.shared {
		return everyRow(tasks)
	}
	if f.rows == 1 && f.last < tasks-1 {
		// Nothing shows that tasks have paths of their own, and one that then failed names none.
		return []int{f.last + 1}
	}
	return nil
}
