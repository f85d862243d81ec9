package kernels

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"strconv"
	"strings"
)

// Which type of column holds a program's output depends on the other tasks of
// its block. What is in this file gives the same whichever it is.

// Own returns a row's value in a column of the value's own type, and its row
// there. Text that JSON would write for a number, such as "NaN", is that number.
func (c *Column) Own(row int) (*Column, int) {
	if c.Type != JSON && c.Type != Text {
		return c, row
	}
	return c.narrow(row)
}

func (c *Column) narrow(row int) (*Column, int) {
	kind, text := c.Type, c.Texts[row]
	one := func(t Type, value any) (*Column, int) {
		own := constant(Field{Name: c.Name, Type: t}, value, 1)
		return &own, 0
	}
	if kind == JSON && text[0] == '"' {
		var s string
		_ = json.Unmarshal([]byte(text), &s) // the column holds valid JSON
		kind, text = Text, s
	}
	if kind == Text {
		if v, ok := notFinite(text); ok {
			return one(Float, v)
		} else if c.Type == Text {
			return c, row
		}
		return one(Text, text)
	}
	switch text[0] {
	case 't', 'f':
		return one(Bool, text[0] == 't')
	case '[':
		if array, ok := arrayOf(text); ok {
			return one(Array, array)
		}
	case '{':
		if file, ok := fileOf(text); ok {
			return one(File, file)
		}
	default:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return one(Int, n)
		} else if v, ok := floatOf(text); ok {
			return one(Float, v)
		}
	}
	return c, row
}

func notFinite(word string) (float64, bool) {
	switch word {
	case "NaN":
		return math.NaN(), true
	case "Infinity":
		return math.Inf(1), true
	case "-Infinity":
		return math.Inf(-1), true
	}
	return 0, false
}

// floatOf reads only what AppendJSONNumber writes, so no digit is ever lost.
func floatOf(text string) (float64, bool) {
	v, ok := notFinite(strings.Trim(text, `"`))
	if !ok {
		v, _ = strconv.ParseFloat(text, 64)
	}
	return v, string(AppendJSONNumber(make([]byte, 0, 32), v)) == text
}

func arrayOf(text string) (string, bool) {
	var array []byte
	if text != "[]" {
		for item := range strings.SplitSeq(text[1:len(text)-1], ",") {
			v, ok := floatOf(item)
			if !ok {
				return "", false
			}
			array = appendFloat(array, v)
		}
	}
	return string(array), true
}

func fileOf(text string) (string, bool) {
	var file struct {
		Name   string
		Base64 []byte
	}
	if !strings.HasPrefix(text, `{"base64":"`) || json.Unmarshal([]byte(text), &file) != nil || !ValidFileName(file.Name) {
		return "", false
	}
	c := Column{Field: Field{Type: File}, Texts: []string{FileValue(file.Name, file.Base64)}}
	return c.Texts[0], string(c.AppendJSON(nil, 0)) == text
}

// Whole returns the integer that a float is, if floats hold all integers up to it.
// Negative zero is none.
func Whole(v float64) (int64, bool) {
	if !(math.Abs(v) <= exactInts) {
		return 0, false
	}
	n := int64(v)
	return n, math.Float64bits(float64(n)) == math.Float64bits(v)
}

// AppendKey appends bytes that are equal just when two values are: a letter
// for the value's own type, and then the value.
func (c *Column) AppendKey(dst []byte, row int) []byte {
	switch c, row = c.Own(row); c.Type {
	case Float:
		if n, ok := Whole(c.Floats[row]); ok {
			return binary.LittleEndian.AppendUint64(append(dst, 'i'), uint64(n))
		}
		return appendFloat(append(dst, 'n'), c.Floats[row])
	case Int:
		return binary.LittleEndian.AppendUint64(append(dst, 'i'), uint64(c.Ints[row]))
	case Bool:
		if c.Bools[row] {
			return append(dst, 'b', 1)
		}
		return append(dst, 'b', 0)
	}
	return appendText(append(dst, c.Type[0]), c.Texts[row])
}
