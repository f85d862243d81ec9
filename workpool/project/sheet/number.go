package sheet

import (
	"bytes"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// form is how a cell writes a number.
type form uint8

const (
	noNumber form = iota
	// whole has no fraction or exponent, and fits 64 bits.
	whole
	// code is digits that a number would not keep: after a zero, or too many.
	code
	fraction
	// endless is NaN or an infinity.
	endless
)

// number is a cell as strconv reads it.
type number struct {
	form form
	text []byte
}

// readPlain reads a number with no thousands, and reports whether it has a decimal mark.
func readPlain(cell []byte, mark byte) (f form, marked bool) {
	digits := func(i int) int {
		for i < len(cell) && cell[i]-'0' <= 9 {
			i++
		}
		return i
	}
	start := 0
	if len(cell) > 0 && (cell[0] == '-' || cell[0] == '+') {
		start++
	}
	i := digits(start)
	n := i - start
	if i == len(cell) && n > 0 {
		if n > 1 && cell[start] == '0' || n > 19 || n == 19 && string(cell[start:]) > "9223372036854775807" {
			return code, false
		}
		return whole, false
	}
	if marked = i < len(cell) && cell[i] == mark; marked {
		end := digits(i + 1)
		n, i = n+end-i-1, end
	}
	if n > 0 && i+1 < len(cell) && cell[i]|0x20 == 'e' {
		if i++; cell[i] == '-' || cell[i] == '+' {
			i++
		}
		if i == len(cell) {
			return noNumber, false
		}
		i = digits(i)
	}
	if n == 0 || i < len(cell) {
		return noNumber, false
	}
	return fraction, marked
}

// readNumber reads a cell in which mark, a point or a comma, comes before any fraction.
func readNumber(cell []byte, mark byte) number {
	if f, marked := readPlain(cell, mark); f != noNumber && (!marked || mark == '.') {
		return number{f, cell}
	}
	if len(cell) == 0 || len(cell) > 400 {
		return number{}
	}
	if unsigned := bytes.TrimLeft(cell, "+-"); len(cell)-len(unsigned) <= 1 && among(unsigned, "inf", "infinity") || among(cell, "nan") {
		return number{endless, cell}
	}
	if isLetter(cell[0]) {
		return number{}
	}
	text := make([]byte, 0, len(cell))
	// group counts the digits since the start or the last thousands separator.
	group, grouped, inWhole := 0, false, true
	for _, r := range string(cell) {
		switch {
		case r >= '０' && r <= '９', r == '．', r == '，', r == '－', r == '＋':
			r += '0' - '０'
		case r == '−':
			r = '-'
		}
		switch {
		case r >= '0' && r <= '9':
			group++
		case inWhole && r != rune(mark) && strings.ContainsRune(",.'’ \u00a0\u202f\u2009", r):
			if group == 0 || group > 3 || grouped && group != 3 || !grouped && text[len(text)-group] == '0' {
				return number{}
			}
			group, grouped = 0, true
			continue
		case r >= utf8.RuneSelf || r == '.' && mark != '.':
			return number{}
		case len(text) > 0 || r == rune(mark):
			if inWhole && grouped && group != 3 {
				return number{}
			}
			if r == rune(mark) {
				r = '.'
			} else if r|0x20 == 'd' && !inWhole { // Fortran's 1.0D+03
				r = 'e'
			}
			inWhole = false
		}
		text = append(text, byte(r))
	}
	if inWhole && grouped && group != 3 {
		return number{}
	}
	f, _ := readPlain(text, '.')
	return number{f, text}
}

// short reads the usual number, of at most 15 digits and no exponent, as digits over a power of ten.
func short(cell []byte, mark byte) (digits, scale float64, ok bool) {
	sign := 1.0
	if len(cell) > 0 && cell[0] == '-' {
		sign, cell = -1, cell[1:]
	}
	if len(cell) == 0 || len(cell) > 15 {
		return 0, 0, false
	}
	var n int64
	places := 0
	for i, c := range cell {
		if c-'0' <= 9 {
			n = n*10 + int64(c-'0')
		} else if places > 0 || c != mark || i == len(cell)-1 {
			return 0, 0, false
		} else {
			places = len(cell) - 1 - i
		}
	}
	return sign * float64(n), math.Pow10(places), true
}

// float fails for a number that is too large for one.
func (n number) float() (float64, bool) {
	v, err := strconv.ParseFloat(string(n.text), 64)
	return v, err == nil
}

// int also takes 12.0 and 1e6.
func (n number) int() (int64, bool) {
	if n.form == whole || n.form == code {
		v, err := strconv.ParseInt(string(n.text), 10, 64)
		return v, err == nil
	}
	v, ok := n.float()
	if !ok || v != math.Trunc(v) || math.Abs(v) > math.MaxInt64 {
		return 0, false
	}
	if math.Abs(v) < 1<<53 {
		return int64(v), true
	}
	exact, ok := new(big.Rat).SetString(string(n.text)) // a float has dropped digits
	if !ok || !exact.IsInt() || !exact.Num().IsInt64() {
		return 0, false
	}
	return exact.Num().Int64(), true
}

// isDressed reports whether a cell is a number with a percent or currency sign, or an accountant's minus.
func isDressed(cell []byte) bool {
	if isLetter(cell[0]) {
		return false
	}
	bare := bytes.TrimFunc(cell, func(r rune) bool {
		return strings.ContainsRune("%()-", r) || unicode.IsSpace(r) || unicode.Is(unicode.Sc, r)
	})
	return len(bare) < len(cell) && (readNumber(bare, '.').form != noNumber || readNumber(bare, ',').form != noNumber)
}

func isLetter(c byte) bool { return c|0x20-'a' < 26 }

// among ignores letter case.
func among(cell []byte, words ...string) bool {
	for _, word := range words {
		if len(cell) == len(word) && cell[0]|0x20 == word[0]|0x20 && strings.EqualFold(string(cell), word) {
			return true
		}
	}
	return false
}

// isMissing is for columns that are not text, where NA may be Namibia or sodium.
func isMissing(cell []byte) bool {
	return len(cell) == 0 || among(cell, "NA", "N/A", "#N/A", "<NA>", "null", "none")
}

// readBool knows the words that spreadsheets write in several languages.
func readBool(cell []byte) (v, ok bool) {
	v = among(cell, "true", "wahr", "vrai", "verdadero", "verdadeiro", "vero")
	return v, v || among(cell, "false", "falsch", "faux", "falso")
}

// readSwitch is readBool for a column that is known to hold them.
func readSwitch(cell []byte) (v, ok bool) {
	if v = among(cell, "1", "yes", "y", "t"); v || among(cell, "0", "no", "n", "f") {
		return v, true
	}
	return readBool(cell)
}
