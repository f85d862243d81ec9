package project

import "github.com/covey-mesh/covey/kernels"

// combinations counts those of the parameters' values.
func (m *Manifest) combinations() uint64 {
	n := uint64(1)
	for i := range m.Params {
		n *= m.Params[i].Count
	}
	return n
}

// Grid returns the values under [params] of the tasks from up to to, in file
// order. The last parameter varies fastest.
func (m *Manifest) Grid(from, to uint64) *kernels.Table {
	t := &kernels.Table{Rows: int(to - from), Columns: make([]kernels.Column, len(m.Params))}
	run := uint64(1)
	for i := len(m.Params) - 1; i >= 0; i-- {
		a := &m.Params[i]
		t.Columns[i] = a.column(window{first: from, rows: t.Rows, run: run, count: a.Count})
		run *= a.Count
	}
	return t
}

// Values returns n of the axis's values from index first on, going round at the end.
func (a *Axis) Values(first uint64, n int) kernels.Column {
	return a.column(window{first: first, rows: n, run: 1, count: a.Count})
}

func (a *Axis) column(w window) kernels.Column {
	c := kernels.Column{Field: a.Field()}
	switch a.Type {
	case kernels.Float:
		c.Floats = spread(w, a.float)
	case kernels.Int:
		c.Ints = spread(w, a.int)
	case kernels.Bool:
		c.Bools = spread(w, func(i uint64) bool { return a.Bools[i] })
	case kernels.Text:
		c.Texts = spread(w, func(i uint64) string { return a.Texts[i] })
	}
	return c
}

// window is some rows of a column that cycles through count values, holding each for run rows.
type window struct {
	first      uint64
	rows       int
	run, count uint64
}

// spread works out each value once: after one cycle, the column repeats itself.
func spread[T any](w window, value func(uint64) T) []T {
	column := make([]T, w.rows)
	cycle := column[:min(uint64(w.rows), w.run*w.count)]
	index, left := w.first/w.run%w.count, w.run-w.first%w.run
	for rest := cycle; len(rest) > 0; left = w.run {
		v, n := value(index), min(left, uint64(len(rest)))
		for row := range rest[:n] {
			rest[row] = v
		}
		rest = rest[n:]
		if index++; index == w.count {
			index = 0
		}
	}
	for done := len(cycle); done < len(column); {
		done += copy(column[done:], column[:done])
	}
	return column
}

// maxInputBytes bounds the inputs of one block.
const maxInputBytes = 256 << 20

// MaxBlockSize is the most tasks that one block may hold, given the project's
// program and its largest inputs. A built-in kernel has its own limit as well.
func (m *Manifest) MaxBlockSize() uint64 {
	const programTasks, folderTasks = 100_000, 10_000
	most, widest := uint64(MaxBlockTasks), uint64(8)
	if m.Program == nil && m.Table == nil {
		return most
	}
	if m.Program != nil {
		most = programTasks
	}
	if m.Table != nil {
		widest = m.Table.Widest
		if m.Table.Folder {
			most = folderTasks
		}
	}
	for i := range m.Params {
		longest := 0
		for _, text := range m.Params[i].Texts {
			longest = max(longest, len(text))
		}
		widest += 8 + uint64(longest)
	}
	return max(1, min(most, maxInputBytes/widest))
}

// MaxBlockSize is the most tasks that one block of this kernel may hold.
func MaxBlockSize(k *kernels.Kernel) uint64 {
	const framing = 16
	params := len(k.Params)
	if k.AnyNumbers {
		params = maxParams
	}
	byOutput := (MaxBlockBytes - framing) / max(k.TaskBytes, 1)
	byInput := maxInputBytes / (8 * max(params, 1))
	return uint64(max(1, min(MaxBlockTasks, byOutput, byInput)))
}
