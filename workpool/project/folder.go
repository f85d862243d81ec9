package project

import (
	"cmp"
	"maps"
	"slices"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
)

// readFolder makes a row of each file.
func (p *parser) readFolder(v *value) (*Table, error) {
	if err := cmp.Or(p.needProgram(v), p.alone(v, "table", "search")); err != nil {
		return nil, err
	}
	if declared := p.declared(); declared != nil && !slices.ContainsFunc(declared, func(d kernels.Param) bool { return d.Name == fileField.Name && d.Type == fileField.Type }) {
		return nil, v.errorf("gives each task the text %q, which is not a parameter of %s", fileField.Name, p.kernel.Name)
	}
	sources, err := p.find(v)
	if err != nil {
		return nil, err
	}
	if len(sources) > maxFolderFiles {
		return nil, v.errorf("has %d files, over the limit of %d", len(sources), maxFolderFiles)
	}
	w := p.newTableWriter([]kernels.Field{fileField})
	if err := p.checkCrossing(v, w.Fields, len(sources)); err != nil {
		return nil, err
	}
	w.Folder = true
	taken := maps.Clone(p.taken)
	for _, s := range sources {
		if p.shipped[s.name].Path != s.Path {
			if err := admit(v, taken, s); err != nil {
				return nil, err
			}
		}
		w.Widest = max(w.Widest, uint64(valueBytes+len(s.name)))
	}
	for some := range slices.Chunk(sources, folderPartFiles) {
		files := make([]File, len(some))
		for i, s := range some {
			files[i] = File{Name: s.name, Executable: s.Executable}
			if files[i].Blob, err = p.store(v, s.Entry, p.used != nil); err != nil {
				return nil, err
			}
		}
		if err := w.add(len(files), func() []byte { return record.Marshal(files) }); err != nil {
			return nil, err
		}
	}
	return new(w.Table), nil
}
