package jsonl

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"strconv"

	"github.com/covey-mesh/covey/kernels"
)

// ErrSyntax reports text that is not a JSON object.
var ErrSyntax = errors.New("is not a JSON object")

var errRange = errors.New("has a number too large for a float")

// scanner reads JSON's tokens. After its first error it is at the end of its data.
type scanner struct {
	data []byte
	at   int
	err  error
	// digits, unless 0, is how many significant digits floats keep.
	digits int
}

func (s *scanner) fail(err error) {
	if s.at = len(s.data); s.err == nil {
		s.err = err
	}
}

// peek skips spaces, and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.data); s.at++ {
		if b := s.data[s.at]; b > ' ' || b != ' ' && b != '\t' && b != '\r' && b != '\n' {
			return b
		}
	}
	return 0
}

func (s *scanner) take(b byte) bool {
	if s.peek() != b {
		return false
	}
	s.at++
	return true
}

func (s *scanner) expect(b byte) {
	if !s.take(b) {
		s.fail(ErrSyntax)
	}
}

// more reports whether an array or object that has n items so far has another.
func (s *scanner) more(n int, closer byte) bool {
	if s.take(closer) {
		return false
	}
	if n > 0 {
		s.expect(',')
	}
	return s.err == nil
}

// text reads a string. What it returns may be part of the data.
func (s *scanner) text() []byte {
	s.expect('"')
	escaped := false
	for end := s.at; end < len(s.data); end++ {
		switch b := s.data[end]; {
		case b == '"':
			start := s.at
			if s.at = end + 1; !escaped {
				return s.data[start:end]
			}
			var text string
			if json.Unmarshal(s.data[start-1:s.at], &text) != nil {
				s.fail(ErrSyntax)
			}
			return []byte(text)
		case b == '\\':
			escaped = true
			end++
		}
	}
	s.fail(ErrSyntax)
	return nil
}

// word reads a number, true, false or null.
func (s *scanner) word(v *value) {
	if s.peek(); s.shortNumber(v) {
		return
	}
	start, whole := s.at, true
	for ; s.at < len(s.data); s.at++ {
		b := s.data[s.at]
		if b >= '0' && b <= '9' || b == '-' && s.at == start {
			continue
		}
		if b != '.' && b != '-' && b != '+' && (b|32 < 'a' || b|32 > 'z') {
			break
		}
		whole = false
	}
	word := s.data[start:s.at]
	if whole {
		s.integer(v, word)
		return
	}
	switch string(word) {
	case "null":
		*v = value{}
	case "true", "false":
		*v = value{kind: kernels.Bool, truth: word[0] == 't'}
	case "-nan", "-NaN", "-NAN":
		*v = value{kind: kernels.Float, float: math.NaN()}
	default:
		s.float(v, word)
	}
}

// shortNumber reads the usual number: one with up to 15 digits and no exponent. Its
// digits and its power of ten are exact floats, so their quotient is correctly rounded.
func (s *scanner) shortNumber(v *value) bool {
	rest := s.data[s.at:]
	word, negative := bytes.CutPrefix(rest, []byte("-"))
	var n int64
	end, point := 0, -1
	for ; end < len(word) && end <= 15; end++ {
		if digit := word[end] - '0'; digit <= 9 {
			n = 10*n + int64(digit)
		} else if word[end] == '.' && point < 0 && end > 0 {
			point = end
		} else {
			break
		}
	}
	if end == 0 || end > 15 || end == len(word) || word[end] != ',' && word[end] != '}' && word[end] != ']' ||
		point < 0 && word[0] == '0' && end > 1 || point >= 0 && s.digits > 0 {
		return false
	}
	sign := int64(1)
	if negative {
		sign = -1
	}
	if s.at += len(rest) - len(word) + end; point < 0 {
		*v = value{kind: kernels.Int, integer: sign * n}
	} else {
		*v = value{kind: kernels.Float, float: float64(n) / (float64(sign) * math.Pow10(end-point-1))}
	}
	return true
}

func (s *scanner) integer(v *value, word []byte) {
	digits, _ := bytes.CutPrefix(word, []byte("-"))
	if len(digits) == 0 || digits[0] == '0' && len(digits) > 1 {
		s.fail(ErrSyntax)
	} else if n, err := strconv.ParseInt(string(word), 10, 64); err == nil {
		*v = value{kind: kernels.Int, integer: n}
	} else {
		*v = value{kind: kernels.JSON, text: string(word)}
	}
}

// float also takes what C and Fortran print: nan, inf, .5, 5. and +5.0.
func (s *scanner) float(v *value, word []byte) {
	f, err := strconv.ParseFloat(string(word), 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		s.fail(errRange)
	case err != nil:
		s.fail(ErrSyntax)
	case s.digits > 0:
		// Both conversions are exact, so no device's arithmetic has a say.
		var buffer [32]byte
		if rounded, err := strconv.ParseFloat(string(strconv.AppendFloat(buffer[:0], f, 'e', min(s.digits, 17)-1, 64)), 64); err == nil {
			f = rounded
		}
	}
	*v = value{kind: kernels.Float, float: f}
}
