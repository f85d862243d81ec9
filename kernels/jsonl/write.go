// Package jsonl is the line protocol of programs: it writes a table of inputs
// as JSON lines, and reads lines into a table.
package jsonl

import (
	"bytes"
	"math"

	"github.com/covey-mesh/covey/kernels"
)

// Lines returns a line for each row: an object with a key for each column, in
// order, and no spaces. A missing value is null, and floats that are not finite
// are bare NaN, Infinity and -Infinity. A whole float is 3.0 if pointed is set,
// which keeps it a float in Python. Otherwise it is 3, which a typed reader
// takes for an integer as well as for a float.
func Lines(t *kernels.Table, pointed bool) []byte {
	keys := make([][]byte, len(t.Columns))
	for i, c := range t.Columns {
		if i > 0 {
			keys[i] = []byte{','}
		}
		keys[i] = append(kernels.AppendJSONText(keys[i], c.Name), ':')
	}
	dst := make([]byte, 0, t.Rows*(3+24*len(keys)))
	// In a sweep, most floats are those of the row before.
	last := make([]struct{ from, to int }, len(keys))
	for row := range t.Rows {
		dst = append(dst, '{')
		for i, key := range keys {
			c, from := &t.Columns[i], len(dst)
			if row > 0 && c.Type == kernels.Float && c.Missing == nil && math.Float64bits(c.Floats[row]) == math.Float64bits(c.Floats[row-1]) {
				dst = append(dst, dst[last[i].from:last[i].to]...)
			} else {
				dst = appendValue(append(dst, key...), c, row, pointed)
				last[i].from, last[i].to = from, len(dst)
			}
		}
		dst = append(dst, '}', '\n')
	}
	return dst
}

// Plain returns a value as a program's argument has it: text without quotes, a
// whole float without a point, and nothing if it is missing.
func Plain(c *kernels.Column, row int) string {
	switch {
	case c.Missing != nil && c.Missing[row]:
		return ""
	case c.Type == kernels.Text:
		return c.Texts[row]
	}
	return string(appendValue(nil, c, row, false))
}

func appendValue(dst []byte, c *kernels.Column, row int, pointed bool) []byte {
	switch {
	case c.Missing != nil && c.Missing[row]:
		return append(dst, "null"...)
	case c.Type == kernels.Float:
		return appendFloat(dst, c.Floats[row], pointed)
	case c.Type == kernels.Array:
		// An array does not know whether its numbers were integers.
		dst = append(dst, '[')
		for i, v := range kernels.AppendNumbers(nil, c.Texts[row]) {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = appendFloat(dst, v, false)
		}
		return append(dst, ']')
	}
	return c.AppendJSON(dst, row)
}

func appendFloat(dst []byte, v float64, pointed bool) []byte {
	start := len(dst)
	dst = kernels.AppendJSONNumber(dst, v)
	switch {
	case dst[start] == '"':
		return append(dst[:start], dst[start+1:len(dst)-1]...)
	case pointed && v == math.Trunc(v) && !bytes.ContainsAny(dst[start:], ".e"):
		return append(dst, ".0"...)
	}
	return dst
}
