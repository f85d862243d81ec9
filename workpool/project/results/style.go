package results

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/covey-mesh/covey/kernels"
)

// style writes values as the cells of CSV, or as the members of a JSON object.
type style struct {
	json bool
	// loose is for a program's outputs, where the type of a column must not show.
	loose bool
}

// slot is a column with the label that goes before each value. The column may be nil.
type slot struct {
	label  string
	column *kernels.Column
}

// label begins with a comma, which endObject makes the opening brace if it is the first.
func (s style) label(name string) string {
	if !s.json {
		return ","
	}
	return string(append(kernels.AppendJSONText([]byte{','}, name), ':'))
}

func (s style) slots(dst []slot, t *kernels.Table) []slot {
	for i := range t.Columns {
		dst = append(dst, slot{s.label(t.Columns[i].Name), &t.Columns[i]})
	}
	return dst
}

// endObject puts braces around the members that begin at b[start].
func endObject(b []byte, start int) []byte {
	if start == len(b) {
		return append(b, "{}"...)
	}
	b[start] = '{'
	return append(b, '}')
}

func (s style) appendRow(b []byte, slots []slot, row int) []byte {
	for _, slot := range slots {
		if c := slot.column; c != nil && (c.Missing == nil || !c.Missing[row]) {
			b = s.appendValue(append(b, slot.label...), c, row)
		} else if !s.json {
			b = append(b, ',')
		}
	}
	return b
}

func (s style) appendValue(b []byte, c *kernels.Column, row int) []byte {
	if s.loose {
		c, row = c.Own(row)
	}
	switch {
	case c.Type == kernels.Float:
		return s.appendFloat(b, c.Floats[row])
	case s.json || c.Type == kernels.Int || c.Type == kernels.Bool:
		return c.AppendJSON(b, row)
	case c.Type == kernels.Text:
		return appendCSVText(b, c.Texts[row])
	}
	start := len(b)
	b = c.AppendJSON(append(b, '"'), row)
	if value := b[start+1:]; bytes.IndexByte(value, '"') >= 0 || bytes.IndexByte(value, ',') < 0 {
		return appendCSVText(b[:start], string(value))
	}
	return append(b, '"') // numbers and commas need no more care
}

func (s style) appendFloat(b []byte, v float64) []byte {
	size := math.Abs(v)
	if finite := size <= math.MaxFloat64; finite && size >= 1e15 && !s.loose {
		return strconv.AppendFloat(b, v, 'e', -1, 64)
	} else if finite || s.json {
		return kernels.AppendJSONNumber(b, v)
	}
	return append(b, bytes.Trim(kernels.AppendJSONNumber(nil, v), `"`)...)
}

func csvHeader(fields []kernels.Field) (header []byte) {
	for _, f := range fields {
		header = append(appendCSVText(header, f.Name), ',')
	}
	header[len(header)-1] = '\n'
	return header
}

// isWord reports whether s needs no care in CSV, as most text does not.
func isWord(s string) bool {
	for i := range len(s) {
		c := s[i]
		if !(c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || i > 0 && (c == ' ' || c == '-')) {
			return false
		}
	}
	return true
}

func appendCSVText(b []byte, s string) []byte {
	if isWord(s) {
		return append(b, s...)
	}
	quoted := strings.ContainsAny(s, `",;`)
	if quoted {
		b = append(b, '"')
	}
	if isFormula(s) {
		b = append(b, '\'')
	}
	for i, r := range s {
		if r == '"' {
			b = append(b, '"')
		}
		b = kernels.AppendRune(b, r)
		// Where the decimal mark is a comma, spreadsheets start a cell at each semicolon.
		if r == ';' && isFormula(strings.TrimLeft(s[i+1:], `" `)) {
			b = append(b, '\'')
		}
	}
	if quoted {
		b = append(b, '"')
	}
	return b
}

// isFormula reports whether a spreadsheet would run a cell that holds s.
func isFormula(s string) bool {
	s = strings.TrimSpace(s)
	if first, _ := utf8.DecodeRuneInString(s); !strings.ContainsRune("=+-@＝＋－＠", first) {
		return false
	}
	_, err := strconv.ParseFloat(s, 64)
	return err != nil || strings.Trim(s, "+-.0123456789eE") != ""
}
