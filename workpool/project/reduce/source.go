package reduce

import (
	"slices"
	"strings"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/workpool/project"
)

// source reads the input or output that a name under [reduce] stands for.
type source struct {
	name, unprefixed string
	// loose is set for a program's output, whose column's type means nothing.
	input, loose bool
	// yields is set for an input that an output of its name would replace.
	yields bool
	// found is set once any table has had the column.
	found bool

	table *kernels.Table
	// columns are those of table that go by the name. The first to have a value counts.
	columns []*kernels.Column
}

func newSource(m *project.Manifest, name string, mayBeInput bool) source {
	inputs := m.InputFields()
	input := mayBeInput && slices.ContainsFunc(inputs, func(f kernels.Field) bool { return f.Name == name })
	return source{name: name, unprefixed: project.Unprefixed(name, inputs), input: input, loose: !input && m.Program != nil}
}

func (s *source) bind(in, out *kernels.Table) error {
	if c := out.Column(s.name); c != nil && s.yields {
		for row := range out.Rows {
			if out.Has(c, row) {
				return alsoOutput(s.name)
			}
		}
	}
	if s.table, s.columns = out, s.columns[:0]; s.input {
		s.table = in
	}
	for _, name := range []string{s.name, s.unprefixed} {
		if c := s.table.Column(name); c != nil && (name == s.name || !s.input) {
			s.columns, s.found = append(s.columns, c), true
		}
	}
	return nil
}

// at returns the column and row that hold a row's value, or nil if it has none.
func (s *source) at(row int) (*kernels.Column, int) {
	for _, c := range s.columns {
		if s.table.Has(c, row) {
			if s.loose {
				return c.Own(row)
			}
			return c, row
		}
	}
	return nil, 0
}

func (s *source) cell(row int) cell {
	c, row := s.at(row)
	switch {
	case c == nil:
		return cell{}
	case c.Type == kernels.Float && !s.loose:
		return floatCell(c.Floats[row])
	}
	v, ok := numberAt(c, row)
	if !ok {
		return cell{kind: c.Type, text: strings.Clone(c.Texts[row])}
	}
	if c.Type == kernels.Bool {
		return cell{kind: kernels.Bool, number: v}
	}
	return numberCell(v)
}
