package results

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/workpool/project"
)

// layout is what sets one format with a line per task apart from another.
type layout struct {
	header []byte
	// A line is start, the task, each input after its label, and then either each
	// output after its label and goodEnd, or errorLabel, the error and errorEnd.
	start                         string
	inputLabels, outputLabels     []string
	goodEnd, errorLabel, errorEnd string
	// quoteNotFinite makes text of NaN and the infinities.
	quoteNotFinite bool
	appendText     func([]byte, string) []byte
}

func csvLayout(m *project.Manifest) *layout {
	var header []byte
	for _, name := range columnNames(m) {
		header = append(appendCSVText(header, name), ',')
	}
	header[len(header)-1] = '\n'
	return &layout{
		header:       header,
		inputLabels:  slices.Repeat([]string{","}, len(m.Params)),
		outputLabels: slices.Repeat([]string{","}, len(m.Outputs)),
		goodEnd:      ",\n",
		errorLabel:   strings.Repeat(",", len(m.Outputs)+1),
		errorEnd:     "\n",
		appendText:   appendCSVText,
	}
}

func jsonLayout(m *project.Manifest) *layout {
	l := &layout{start: `{"task":`, goodEnd: "}}\n", errorEnd: "}\n", quoteNotFinite: true, appendText: appendJSONText}
	label := func(before, name string) string { return string(appendJSONText([]byte(before), name)) + ":" }
	before, endInput := `,"input":{`, `,"input":{}`
	for i := range m.Params {
		l.inputLabels = append(l.inputLabels, label(before, m.Params[i].Name))
		before, endInput = ",", "}"
	}
	before = endInput + `,"output":{`
	for _, f := range m.Outputs {
		l.outputLabels = append(l.outputLabels, label(before, f.Name))
		before = ","
	}
	l.errorLabel = endInput + `,"error":`
	return l
}

func (l *layout) appendValue(b []byte, c *kernels.Column, row int) []byte {
	switch c.Type {
	case kernels.Float:
		return l.appendFloat(b, c.Floats[row])
	case kernels.Int:
		return strconv.AppendInt(b, c.Ints[row], 10)
	case kernels.Bool:
		return strconv.AppendBool(b, c.Bools[row])
	}
	return l.appendText(b, c.Texts[row])
}

// appendFloat writes the fewest digits that read back as the same float.
func (l *layout) appendFloat(b []byte, v float64) []byte {
	size := math.Abs(v)
	switch {
	case size >= 1e-4 && size < 1e15:
		if n := int64(v); float64(n) == v {
			return strconv.AppendInt(b, n, 10)
		}
		return strconv.AppendFloat(b, v, 'f', -1, 64)
	case v == 0 && math.Signbit(v):
		// Readers take -0 for an integer, which has no sign.
		return append(b, "-0.0"...)
	case v == 0:
		return append(b, '0')
	case size <= math.MaxFloat64:
		return strconv.AppendFloat(b, v, 'e', -1, 64)
	}
	word := "NaN"
	if v > 0 {
		word = "Infinity"
	} else if v < 0 {
		word = "-Infinity"
	}
	if l.quoteNotFinite {
		return l.appendText(b, word)
	}
	return append(b, word...)
}

// isWord reports whether s needs no care in any format, as most text does not.
func isWord(s string) bool {
	for i := range len(s) {
		c := s[i]
		if !(c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || i > 0 && (c == ' ' || c == '-')) {
			return false
		}
	}
	return true
}

// appendRune writes a character that could command a terminal as an escape.
func appendRune(b []byte, r rune) []byte {
	if unicode.IsControl(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
		return fmt.Appendf(b, `\u%04x`, r)
	}
	return utf8.AppendRune(b, r)
}

func appendJSONText(b []byte, s string) []byte {
	b = append(b, '"')
	if isWord(s) {
		return append(append(b, s...), '"')
	}
	for _, r := range s {
		if r == '"' || r == '\\' {
			b = append(b, '\\')
		}
		b = appendRune(b, r)
	}
	return append(b, '"')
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
		b = appendRune(b, r)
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
