package sheet

import (
	"errors"
	"iter"

	"golang.org/x/text/unicode/norm"

	"github.com/covey-mesh/covey/kernels"
)

var (
	errChanged = errors.New("the file changed while it was being read")
	errStopped = errors.New("no more rows are wanted")
)

// Read yields the rows in pieces, each of which lasts until the next. A piece ends
// with the row that takes it to size, counting 8 bytes for a value and more for its text.
func (s *Sheet) Read(size int) iter.Seq2[*kernels.Table, error] {
	return func(yield func(*kernels.Table, error) bool) {
		piece, held, rows := kernels.NewTable(s.Fields, 0), 0, 0
		err := s.eachRow(func([][]byte) error { return nil }, func(line int, cells [][]byte) error {
			texts := 0
			for i, c := range s.columns {
				to := &piece.Columns[i]
				if fault := c.read(to, cells[c.at], s.mark, piece.Rows); fault != "" {
					return c.errorf(witness{line: line, cell: cells[c.at]}, "%s", fault)
				}
				if c.Type == kernels.Text {
					texts += len(to.Texts[piece.Rows])
				}
			}
			if texts > MaxRowBytes {
				return errorAt(line, "the row is over the limit of %d MiB", MaxRowBytes>>20)
			}
			piece.Rows, held, rows = piece.Rows+1, held+8*len(s.columns)+texts, rows+1
			if rows > s.Rows {
				return errChanged
			}
			if held < size && rows < s.Rows {
				return nil
			}
			if !yield(piece, nil) {
				return errStopped
			}
			for i := range piece.Columns {
				c := &piece.Columns[i]
				clear(c.Texts)
				c.Floats, c.Ints, c.Bools, c.Texts, c.Missing = c.Floats[:0], c.Ints[:0], c.Bools[:0], c.Texts[:0], nil
			}
			piece.Rows, held = 0, 0
			return nil
		})
		if err == nil && rows < s.Rows {
			err = errChanged
		}
		if err != nil && err != errStopped {
			yield(nil, err)
		}
	}
}

// read appends a cell as row number row, or says what is wrong with it.
func (c *column) read(to *kernels.Column, cell []byte, mark byte, row int) (fault string) {
	ok := false
	switch c.Type {
	case kernels.Float:
		var v float64
		if digits, scale, isShort := short(cell, mark); isShort {
			v, ok = digits/scale, true // both are exact, so this rounds once
		} else if n := readNumber(cell, mark); n.form != noNumber && (n.form != endless || !c.Required) {
			v, ok = n.float()
		}
		to.Floats, fault = append(to.Floats, v), "is not a finite number"
	case kernels.Int:
		var v int64
		if digits, scale, isShort := short(cell, mark); isShort && scale == 1 {
			v, ok = int64(digits), true
		} else if n := readNumber(cell, mark); n.form != noNumber {
			v, ok = n.int()
		}
		to.Ints, fault = append(to.Ints, v), "is not a whole number of 64 bits"
	case kernels.Bool:
		var v bool
		v, ok = readSwitch(cell)
		to.Bools, fault = append(to.Bools, v), "is not true or false"
	default:
		if len(cell) > maxCellBytes {
			return "is over the limit of 1 MiB for a cell"
		}
		var v string
		v, ok = c.text(cell)
		to.Texts, fault = append(to.Texts, v), "is not a date"
	}
	missing := false
	switch {
	case ok:
	case !isMissing(cell):
		return fault + "; correct it"
	case c.Default != nil && fill(to, row, c.Default):
	case c.Required:
		return "is no value, and the kernel needs one; fill it in or delete the row"
	default:
		missing = true
	}
	if missing && to.Missing == nil {
		to.Missing = make([]bool, row, row+1)
	}
	if to.Missing != nil {
		to.Missing = append(to.Missing, missing)
	}
	return ""
}

func (c *column) text(cell []byte) (string, bool) {
	if c.verbatim || !c.isDate && norm.NFC.QuickSpan(cell) == len(cell) {
		return string(cell), len(cell) > 0
	}
	if !c.isDate {
		return norm.NFC.String(string(cell)), true
	}
	d, ok := readDate(cell)
	if !ok {
		return "", false
	}
	if c.monthFirst {
		d.dayFirst = d.monthFirst
	}
	return string(append(d.dayFirst.append(make([]byte, 0, 64)), d.clock...)), true
}

// fill sets a row's value, if that is of the column's type.
func fill(to *kernels.Column, row int, value any) (ok bool) {
	switch to.Type {
	case kernels.Float:
		to.Floats[row], ok = value.(float64)
	case kernels.Int:
		to.Ints[row], ok = value.(int64)
	case kernels.Bool:
		to.Bools[row], ok = value.(bool)
	default:
		to.Texts[row], ok = value.(string)
	}
	return ok
}
