package sheet

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/covey-mesh/covey/kernels"
)

// rowNames is the name of a first column that has none, as pandas and R write it.
const rowNames = "index"

func (s *Sheet) readHeader(cells [][]byte, o Options) error {
	if len(cells) > MaxColumns {
		return errorAt(s.header, "the table is over the limit of %d columns", MaxColumns)
	}
	if i := slices.IndexFunc(cells, isValue); i >= 0 && o.Header == 0 {
		return errorAt(s.header, "%s looks like a value, where the columns' names should be; add a header, or if this line is one, say table.header = %d", show(cells[i]), s.header)
	}
	s.byPlace = make([]*column, len(cells))
	unmatched := slices.Clone(o.Text)
	for i, cell := range cells {
		if i == 0 {
			cell = bytes.TrimPrefix(cell, []byte("# ")) // as NumPy writes a header
		}
		name := norm.NFC.String(strings.Join(strings.Fields(string(cell)), " "))
		c := &column{at: i}
		if name == "" && i == 0 && s.rowNames {
			c.Column, c.verbatim = Column{Name: rowNames, Type: kernels.Text}, true
		} else if name == "" {
			continue
		} else if known, err := o.Column(name); err != nil {
			return errorAt(s.header, "the column %s: %v", show([]byte(name)), err)
		} else {
			c.Column = known
		}
		isThis := func(text string) bool { return strings.EqualFold(text, name) || strings.EqualFold(text, c.Name) }
		if slices.ContainsFunc(o.Text, isThis) {
			if c.Type != "" && c.Type != kernels.Text {
				return fmt.Errorf("table.text names %q, which the kernel takes as %s", c.Name, c.Type)
			}
			c.Type, c.verbatim, unmatched = kernels.Text, true, slices.DeleteFunc(unmatched, isThis)
		}
		if j := slices.IndexFunc(s.columns, func(other *column) bool { return other.Name == c.Name }); j >= 0 {
			return errorAt(s.header, "columns %d and %d are both %q; rename one", s.columns[j].at+1, i+1, c.Name)
		}
		s.byPlace[i], s.columns = c, append(s.columns, c)
	}
	if len(unmatched) > 0 {
		return errorAt(s.header, "table.text names %s, which is not in the header", show([]byte(unmatched[0])))
	}
	return nil
}
