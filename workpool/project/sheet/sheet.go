// Package sheet reads a table from CSV or TSV as spreadsheets and people save
// it. Where a file could mean two things, it says so and does not guess.
package sheet

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/covey-mesh/covey/kernels"
)

const (
	// MaxBytes bounds a file, and the others what is in it.
	MaxBytes      = 8 << 30
	MaxRows       = 10_000_000
	MaxColumns    = 500
	MaxRowBytes   = 4 << 20
	MaxTitleLines = 200
	maxCellBytes  = 1 << 20
)

// Options settle what a file leaves in doubt. All but Column may be left out.
type Options struct {
	// Header is the line that names the columns.
	Header int
	// Decimal is "." or ",", and Dates is DayFirst or MonthFirst.
	Decimal, Dates string
	// Encoding is a name that web browsers know. A byte order mark overrides it.
	Encoding string
	// Text names columns to keep just as they are written.
	Text []string
	// Column says what a name in the header stands for.
	Column func(name string) (Column, error)
	Warn   func(message string)
}

// Column is what the caller knows of one.
type Column struct {
	Name string
	// Type is "" if the values are to show it.
	Type kernels.Type
	// Default, unless nil, fills empty cells. Failing that, a Required column may have none.
	Default  any
	Required bool
}

// Sheet is a table that has been looked through once.
type Sheet struct {
	Fields []kernels.Field
	Rows   int

	open     func() (io.ReadCloser, error)
	encoding encoding.Encoding
	layout
	columns []*column
	// byPlace has nil where the header has no name.
	byPlace []*column
	mark    byte
}

// Scan reads all of a file to find its columns and their types. Read opens it again.
func Scan(open func() (io.ReadCloser, error), o Options) (s *Sheet, err error) {
	s = &Sheet{open: open, encoding: encoding.Nop}
	if o.Encoding != "" {
		if s.encoding, err = htmlindex.Get(o.Encoding); err != nil {
			return nil, fmt.Errorf(`table.encoding is %s, which is not a name such as "windows-1252" or "shift_jis"`, show([]byte(o.Encoding)))
		}
	}
	if o.Warn == nil {
		o.Warn = func(string) {}
	}
	if err := s.withText(func(text io.Reader) (err error) {
		s.layout, err = findLayout(text, o.Header)
		return err
	}); err != nil {
		return nil, err
	}
	var total witness
	err = s.eachRow(func(cells [][]byte) error { return s.readHeader(cells, o) }, func(line int, cells [][]byte) error {
		if s.Rows++; s.Rows > MaxRows {
			return errorAt(line, "the table is over the limit of %d rows", MaxRows)
		}
		for _, c := range s.columns {
			c.see(line, cells[c.at], o.Decimal)
		}
		if total.count = 0; s.isTotal(cells) {
			total.see(line, cells[s.label(cells).at])
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case s.columns == nil:
		return nil, errors.New("the file is empty")
	case s.Rows == 0:
		return nil, errorAt(s.header, "the header has no rows below it")
	case total.count > 0 && s.Rows > 1:
		return nil, errorAt(total.line, "%s starts what looks like a row of totals; delete it, or if it is a task, name its column in table.text", show(total.cell))
	}
	if err := s.settle(o); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Sheet) withText(read func(io.Reader) error) error {
	file, err := s.open()
	if err != nil {
		return err
	}
	defer file.Close()
	return read(transform.NewReader(bufio.NewReaderSize(file, 128<<10), unicode.BOMOverride(s.encoding.NewDecoder())))
}

// eachRow passes on the header, and then each row that is not empty, with a cell for every column.
func (s *Sheet) eachRow(header func(cells [][]byte) error, row func(line int, cells [][]byte) error) error {
	return s.withText(func(text io.Reader) (err error) {
		in, named := &splitter{in: text, separator: s.separator}, false
		for err == nil {
			switch err = in.next(); {
			case err != nil || in.line < s.header || width(in.cells) == 0:
			case !named:
				named, err = true, header(in.cells[:width(in.cells)])
			default:
				if err = s.checkShape(in.line, in.cells); err == nil {
					err = row(in.line, in.cells)
				}
			}
		}
		if err == io.EOF {
			return nil
		}
		return err
	})
}

func (s *Sheet) checkShape(line int, cells [][]byte) error {
	if n := len(s.byPlace); len(cells) < n {
		return errorAt(line, "the row that starts with %s has %d of the header's %d cells; complete it, with separators for empty cells, or delete it", show(cells[0]), len(cells), n)
	} else if have := width(cells); have > n {
		return errorAt(line, "%s is in cell %d, but the header on line %d names %d; put quotes around a cell that holds %q, or name the column",
			show(cells[have-1]), have, s.header, n, rune(s.separator))
	}
	for i := 0; len(s.columns) < len(s.byPlace) && i < len(s.byPlace); i++ {
		if s.byPlace[i] == nil && len(cells[i]) > 0 {
			return errorAt(line, "%s is in column %d, which has no name in the header on line %d; name it or delete it", show(cells[i]), i+1, s.header)
		}
	}
	return nil
}

// label returns the first column in which a row has a value.
func (s *Sheet) label(cells [][]byte) *column {
	return s.columns[slices.IndexFunc(s.columns, func(c *column) bool { return len(cells[c.at]) > 0 })]
}

func (s *Sheet) isTotal(cells [][]byte) bool {
	c := s.label(cells)
	return cells[c.at][0] > '9' && !c.verbatim &&
		among(bytes.TrimSuffix(cells[c.at], []byte(":")), "total", "totals", "grand total", "sum", "summe", "gesamt", "totale") && slices.ContainsFunc(cells, isValue)
}

func (s *Sheet) settle(o Options) (err error) {
	var inferred []*column
	for _, c := range s.columns {
		if c.Type == "" {
			inferred = append(inferred, c)
		}
		if err := cmp.Or(c.settleType(s.header), c.settleDates(o.Dates)); err != nil {
			return err
		}
	}
	if o.Decimal != "" {
		s.mark = o.Decimal[0]
	} else if s.mark, err = settleMark(s.columns, s.separator); err != nil {
		return err
	}
	for _, c := range inferred {
		if c.settleNumbers(s.mark); c.looksLikeSerials() {
			o.Warn(fmt.Sprintf("the column %q is read as numbers, such as %s; if they are a spreadsheet's dates, format them as dates and save it again", c.Name, c.sample))
		}
	}
	for _, c := range s.columns {
		s.Fields = append(s.Fields, kernels.Field{Name: c.Name, Type: c.Type})
	}
	if s.header > 1 && o.Header == 0 {
		o.Warn(fmt.Sprintf("the header is on line %d, and what is above it is left out", s.header))
	}
	return nil
}
