package kernels

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxName is the most bytes in a column's name.
const MaxName = 64

// exactInts is the largest size up to which a float holds every integer.
const exactInts = 1 << 53

// ArrayValue returns numbers as a value of an Array column.
func ArrayValue(numbers []float64) string {
	b := make([]byte, 0, 8*len(numbers))
	for _, v := range numbers {
		b = appendFloat(b, v)
	}
	return string(b)
}

// AppendNumbers appends the numbers in a value of an Array column.
func AppendNumbers(dst []float64, value string) []float64 {
	for ; len(value) >= 8; value = value[8:] {
		dst = append(dst, firstNumber(value))
	}
	return dst
}

func firstNumber(array string) float64 {
	return math.Float64frombits(binary.LittleEndian.Uint64([]byte(array[:8])))
}

// FileValue returns a file as a value of a File column. Its name must pass ValidFileName.
func FileValue(name string, content []byte) string { return name + "/" + string(content) }

// SplitFile takes apart a value of a File column.
func SplitFile(value string) (name, content string) {
	name, content, _ = strings.Cut(value, "/")
	return name, content
}

// ValidFileName reports whether an output file may have this name, on any system.
func ValidFileName(name string) bool {
	return printable(name, MaxText) && !strings.ContainsAny(name, `/\:*?"<>|`) && strings.TrimRight(name, ". ") == name
}

// ValidName reports whether a program's output may have this name.
func ValidName(name string) bool { return printable(name, MaxName) }

func printable(s string, limit int) bool {
	return s != "" && len(s) <= limit && utf8.ValidString(s) &&
		!strings.ContainsFunc(s, func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) })
}

func wellFormed(t Type, value []byte) bool {
	switch t {
	case Array:
		return len(value)%8 == 0
	case File:
		name, _, found := strings.Cut(string(value[:min(len(value), MaxText+1)]), "/")
		return found && ValidFileName(name)
	}
	return t == JSON && utf8.Valid(value) && json.Valid(value)
}

// AppendJSON appends a row's value as canonical JSON, which is also the form
// that a JSON column holds: no spaces, keys sorted, and scalars as written here.
func (c *Column) AppendJSON(dst []byte, row int) []byte {
	switch c.Type {
	case Float:
		return AppendJSONNumber(dst, c.Floats[row])
	case Int:
		return strconv.AppendInt(dst, c.Ints[row], 10)
	case Bool:
		return strconv.AppendBool(dst, c.Bools[row])
	case Text:
		return AppendJSONText(dst, c.Texts[row])
	case Array:
		dst = append(dst, '[')
		for i, value := 0, c.Texts[row]; i+8 <= len(value); i += 8 {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = AppendJSONNumber(dst, firstNumber(value[i:]))
		}
		return append(dst, ']')
	case File:
		name, content := SplitFile(c.Texts[row])
		dst = base64.StdEncoding.AppendEncode(append(dst, `{"base64":"`...), []byte(content))
		return append(AppendJSONText(append(dst, `","name":`...), name), '}')
	}
	return appendOneLine(dst, c.Texts[row])
}

// appendOneLine appends valid JSON, which a peer may not have made canonical,
// without white space and with escapes for what could command a terminal.
func appendOneLine(dst []byte, value string) []byte {
	quoted, escaped := false, false
	for _, r := range value {
		if quoted || r > ' ' {
			dst = AppendRune(dst, r)
		}
		quoted = quoted != (r == '"' && !escaped)
		escaped = r == '\\' && !escaped
	}
	return dst
}

// AppendJSONNumber appends the fewest digits that read back as the same float.
// A whole number looks like the integer that it equals, and one that is not
// finite becomes text.
func AppendJSONNumber(dst []byte, v float64) []byte {
	switch size := math.Abs(v); {
	case v == 0 && math.Signbit(v):
		return append(dst, "-0.0"...) // readers take -0 for an integer, which has no sign
	case size <= exactInts && v == math.Trunc(v):
		return strconv.AppendInt(dst, int64(v), 10)
	case size >= 1e-4 && size <= exactInts:
		return strconv.AppendFloat(dst, v, 'f', -1, 64)
	case size <= math.MaxFloat64:
		return strconv.AppendFloat(dst, v, 'e', -1, 64)
	case v > 0:
		return append(dst, `"Infinity"`...)
	case v < 0:
		return append(dst, `"-Infinity"`...)
	}
	return append(dst, `"NaN"`...)
}

// AppendJSONText appends text in quotes. What could command a terminal is escaped.
func AppendJSONText(dst []byte, s string) []byte {
	plain := 0
	for plain < len(s) && s[plain]-' ' < 0x7f-' ' && s[plain] != '"' && s[plain] != '\\' {
		plain++
	}
	dst = append(append(dst, '"'), s[:plain]...)
	for _, r := range s[plain:] {
		if r == '"' || r == '\\' {
			dst = append(dst, '\\')
		}
		dst = AppendRune(dst, r)
	}
	return append(dst, '"')
}

// AppendRune appends a character, as an escape if it could command a terminal.
func AppendRune(dst []byte, r rune) []byte {
	if r >= ' ' && r < 0x7f {
		return append(dst, byte(r))
	}
	if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
		const hex = "0123456789abcdef"
		return append(dst, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
	}
	return utf8.AppendRune(dst, r)
}
