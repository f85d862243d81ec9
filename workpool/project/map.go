package project

import (
	"sort"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
)

// Tasks counts the tasks that the manifest itself gives: each row of its table
// with every combination of its parameters. A search has them all in rounds.
func (m *Manifest) Tasks() uint64 {
	switch {
	case m.Search != nil:
		return 0
	case m.Table != nil:
		return m.Table.Rows() * m.combinations()
	}
	return m.combinations()
}

// InputFields describes a task's inputs: the table's or the search's, and then the parameters.
func (m *Manifest) InputFields() []kernels.Field {
	fields := m.Search.Fields()
	if m.Table != nil {
		fields = append(fields, m.Table.Fields...)
	}
	for i := range m.Params {
		fields = append(fields, m.Params[i].Field())
	}
	return fields
}

// Blobs lists those that the manifest names, without the files of its folder.
func (m *Manifest) Blobs() (blobs []record.Blob) {
	if p := m.Program; p != nil {
		if p.Module != nil {
			blobs = append(blobs, *p.Module)
		}
		for _, f := range p.Files {
			blobs = append(blobs, f.Blob)
		}
	}
	if m.Table != nil {
		for _, part := range m.Table.Parts {
			blobs = append(blobs, part.Blob)
		}
	}
	return append(blobs, m.Reuse.Blobs()...)
}

// Round is tasks that follow the manifest's own: derived by its search, or added by its publisher.
type Round struct {
	Tasks uint64
	// Inputs returns them all, with the manifest's InputFields.
	Inputs func() (*kernels.Table, error)
}

// Map gives the inputs of any task of a project. It is safe for concurrent use.
type Map struct {
	Manifest *Manifest
	table    *tableReader
	rounds   []Round
	// starts has the first task of each round, and then the count of all tasks.
	starts []uint64
}

// NewMap reads only the blobs that hold the tasks asked for.
func NewMap(m *Manifest, read ReadBlob, rounds ...Round) *Map {
	p := &Map{Manifest: m, table: newTableReader(m.Table, read), rounds: rounds, starts: []uint64{m.Tasks()}}
	for i, r := range rounds {
		p.starts = append(p.starts, p.starts[i]+r.Tasks)
	}
	return p
}

// Tasks counts the tasks of all rounds.
func (p *Map) Tasks() uint64 { return p.starts[len(p.rounds)] }

// IsGrid reports whether the manifest's Grid has every task's inputs.
func (p *Map) IsGrid() bool { return p.table == nil && p.Manifest.Search == nil && len(p.rounds) == 0 }

// Inputs returns the inputs of the tasks from up to to. The caller may append to them.
func (p *Map) Inputs(from, to uint64) (*kernels.Table, error) {
	m := p.Manifest
	in := kernels.NewTable(m.InputFields(), 0)
	if end := min(to, p.starts[0]); from < end {
		in = m.Grid(from, end)
		if p.table != nil {
			rows, _, err := p.table.tasks(from, end, m.combinations())
			if err != nil {
				return nil, err
			}
			in.Columns = append(rows.Columns, in.Columns...)
		}
		from = end
	}
	for i := sort.Search(len(p.rounds), func(i int) bool { return p.starts[i+1] > from }); from < to; i++ {
		all, err := p.rounds[i].Inputs()
		if err != nil {
			return nil, err
		}
		end := min(to, p.starts[i+1])
		in.Append(all.Slice(int(from-p.starts[i]), int(end-p.starts[i])))
		from = end
	}
	return in, nil
}

// Files returns the file of each task from up to to, or nil if the project has no folder.
func (p *Map) Files(from, to uint64) ([]File, error) {
	if p.table == nil || !p.Manifest.Table.Folder {
		return nil, nil
	}
	_, files, err := p.table.tasks(from, to, p.Manifest.combinations())
	return files, err
}
