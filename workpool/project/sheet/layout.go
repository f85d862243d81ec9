package sheet

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

const (
	// The separator and the header are chosen from the start of the file.
	sampleBytes, sampleRows = 1 << 20, MaxTitleLines + 200
)

// layout is where a file's table lies.
type layout struct {
	separator byte
	// header is a line.
	header int
	// rowNames says that the first column has values, whether or not it has a name.
	rowNames bool
}

// sampled is one of a file's first rows that is not empty.
type sampled struct {
	line  int
	cells [][]byte
	// apart says that an empty row comes before it.
	apart bool
}

type sample []sampled

func takeSample(head []byte, whole bool, separator byte) (rows sample) {
	s := &splitter{in: bytes.NewReader(nil), buffer: head, ended: true, separator: separator}
	for apart := false; len(rows) < sampleRows && s.next() == nil && (whole || s.at < len(head) || rows == nil); {
		if width(s.cells) == 0 {
			apart = true
			continue
		}
		row := sampled{line: s.line, apart: apart}
		for _, cell := range s.cells {
			row.cells = append(row.cells, bytes.Clone(cell))
		}
		rows, apart = append(rows, row), false
	}
	return rows
}

// findLayout takes the separator that gives the most rows as many cells as their header.
func findLayout(in io.Reader, header int) (layout, error) {
	head, err := io.ReadAll(io.LimitReader(in, sampleBytes))
	if err != nil {
		return layout{}, err
	}
	if bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")) || bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		return layout{}, errors.New(`it is a workbook or an archive, and not text; save the table as "CSV UTF-8"`)
	}
	separators, skip := []byte("\t;,|"), 0
	if rest, ok := bytes.CutPrefix(bytes.TrimPrefix(head, []byte(`"`)), []byte("sep=")); ok && len(rest) > 0 && rest[0] != '"' && rest[0] < 0x7f {
		separators, skip = rest[:1], 1
	}
	var best layout
	var doubt error
	fitting := 0
	for _, separator := range append(slices.Clip(separators), oneColumn) {
		rows := takeSample(head, len(head) < sampleBytes, separator)
		rows = slices.DeleteFunc(rows, func(r sampled) bool { return r.line <= skip || r.line < header })
		if len(rows) == 0 || separator == oneColumn && fitting > 0 {
			continue
		}
		at, unsure := 0, error(nil)
		if header == 0 {
			at, unsure = rows.findHeader()
		}
		n, cells := 0, len(rows[at].cells)
		for _, r := range rows[at:] {
			if len(r.cells) == cells || width(r.cells) == width(rows[at].cells) {
				n++
			}
		}
		// Sentences with commas in them are one column, unless they all split alike.
		if unsure != nil && n < len(rows[at:]) && len(rows[0].cells) == 1 && separator != oneColumn {
			continue
		}
		if n > fitting && (cells > 1 || separator == oneColumn) {
			rowNames := slices.ContainsFunc(rows[at:], func(r sampled) bool { return len(r.cells[0]) > 0 })
			best, doubt, fitting = layout{separator, rows[at].line, rowNames}, unsure, n
		}
	}
	if fitting == 0 { // reading it again will say why
		best = layout{separator: separators[0], header: max(header, skip+1)}
	}
	return best, doubt
}

// findHeader looks past the titles and notes above a table.
func (rows sample) findHeader() (int, error) {
	at := 0
	for i := range min(len(rows)-1, MaxTitleLines) {
		if rows[i:].named() {
			at = i
			break
		}
	}
	// Notes may be as wide as the table.
	for i := at + 1; i < min(len(rows)-1, MaxTitleLines); i++ {
		if !rows[i].apart || !rows[i:].named() {
			continue
		}
		typed := rows[i:].typedColumns()
		if len(typed) > 0 && !slices.ContainsFunc(rows[at:i], func(r sampled) bool { return slices.ContainsFunc(typed, r.hasValue) }) {
			return i, nil
		}
		if i == 1 && !rows[2].apart {
			return i, rows.unsure(i)
		}
	}
	if at > 0 && !rows[at].apart && len(rows[at:].typedColumns()) == 0 {
		return at, rows.unsure(at)
	}
	return at, nil
}

func (rows sample) unsure(at int) error {
	return errorAt(rows[0].line, "%s could be the header or a title above it; say which line the header is, with table.header = %d or table.header = %d",
		show(rows[0].cells[0]), rows[0].line, rows[at].line)
}

// named reports whether the first row is words, which name every column that the last row and most others use.
func (rows sample) named() bool {
	header := rows[0].cells
	if slices.ContainsFunc(header, isValue) {
		return false
	}
	covered, last := 0, false
	for _, r := range rows[1:] {
		last = true
		for i := 1; i < len(r.cells); i++ { // a column of row names has none itself
			last = last && (len(r.cells[i]) == 0 || i < len(header) && len(header[i]) > 0)
		}
		if last {
			covered++
		}
	}
	return last && 2*covered >= len(rows)-1
}

// typedColumns lists the columns that have a name in the first row, and no word below it.
func (rows sample) typedColumns() (typed []int) {
	for i, name := range rows[0].cells {
		values := slices.ContainsFunc(rows[1:], func(r sampled) bool { return r.hasValue(i) })
		words := slices.ContainsFunc(rows[1:], func(r sampled) bool { return i < len(r.cells) && !r.hasValue(i) && !isMissing(r.cells[i]) })
		if values && !words && !isMissing(name) {
			typed = append(typed, i)
		}
	}
	return typed
}

func (r sampled) hasValue(i int) bool { return i < len(r.cells) && isValue(r.cells[i]) }

// isValue reports whether a cell is a number or a date, which no header holds.
func isValue(cell []byte) bool {
	_, isDate := readDate(cell)
	return isDate || bytes.ContainsAny(cell, "0123456789") && (readNumber(cell, '.').form != noNumber || readNumber(cell, ',').form != noNumber)
}
