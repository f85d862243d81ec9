package jsonl

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/covey-mesh/covey/kernels"
)

// maxDepth bounds how deeply a line's arrays and objects nest.
const maxDepth = 64

// exactInts is the largest size up to which a float holds every integer.
const exactInts = 1 << 53

var (
	errDepth    = fmt.Errorf("nests more than %d deep", maxDepth)
	errEncoding = errors.New("is not UTF-8")
	errWidth    = fmt.Errorf("has more than %d keys", kernels.MaxColumns)
)

// value is what a column of its kind holds. Null has no kind.
type value struct {
	kind    kernels.Type
	float   float64
	integer int64
	truth   bool
	text    string
}

func (v *value) inexact() bool { return v.integer > exactInts || v.integer < -exactInts }

// appendJSON agrees with kernels.Column.AppendJSON.
func (v *value) appendJSON(dst []byte) []byte {
	switch v.kind {
	case "":
		return append(dst, "null"...)
	case kernels.Float:
		return kernels.AppendJSONNumber(dst, v.float)
	case kernels.Int:
		return strconv.AppendInt(dst, v.integer, 10)
	case kernels.Bool:
		return strconv.AppendBool(dst, v.truth)
	}
	c := kernels.Column{Field: kernels.Field{Type: v.kind}, Texts: []string{v.text}}
	return c.AppendJSON(dst, 0)
}

// member is a key of a line, and its value.
type member struct {
	name []byte
	value
}

// Trim removes the spaces around a line, and the mark that Windows programs begin with.
func Trim(line []byte) []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
}

// parse appends the members of the object that is all of line.
func parse(members []member, line []byte, digits int) ([]member, error) {
	if !utf8.Valid(line) {
		return members, errEncoding
	}
	s := scanner{data: line, digits: digits}
	for s.expect('{'); s.more(len(members), '}'); {
		if len(members) > kernels.MaxColumns { // one more may be "error"
			return members, errWidth
		}
		members = append(members, member{name: s.text()})
		s.expect(':')
		s.value(&members[len(members)-1].value)
	}
	return members, s.end()
}

func (s *scanner) end() error {
	if s.peek(); s.at < len(s.data) {
		s.fail(ErrSyntax)
	}
	return s.err
}

func (s *scanner) value(v *value) {
	switch s.peek() {
	case '"':
		*v = value{kind: kernels.Text, text: string(s.text())}
	case '[', '{':
		if trial := *s; trial.numbers(v) {
			*s = trial
		} else {
			*v = value{kind: kernels.JSON, text: string(s.canonical(nil, 1))}
		}
	default:
		s.word(v)
	}
}

// numbers reads an array, unless it holds something that a float cannot.
func (s *scanner) numbers(v *value) bool {
	var floats []float64
	for s.expect('['); s.more(len(floats), ']'); {
		if s.word(v); !v.kind.IsNumber() || v.inexact() {
			return false
		}
		if v.kind == kernels.Int {
			v.float = float64(v.integer)
		}
		floats = append(floats, v.float)
	}
	*v = value{kind: kernels.Array, text: kernels.ArrayValue(floats)}
	return s.err == nil
}

// canonical appends the next value in the form that a JSON column holds.
func (s *scanner) canonical(dst []byte, depth int) []byte {
	switch b := s.peek(); {
	case b != '[' && b != '{':
		var v value
		s.value(&v)
		return v.appendJSON(dst)
	case depth >= maxDepth:
		s.fail(errDepth)
		return dst
	case b == '{':
		return s.canonicalObject(dst, depth)
	}
	s.at++
	dst = append(dst, '[')
	for n := 0; s.more(n, ']'); n++ {
		if n > 0 {
			dst = append(dst, ',')
		}
		dst = s.canonical(dst, depth+1)
	}
	return append(dst, ']')
}

// canonicalObject sorts the keys. Of two that are the same, the last stands.
func (s *scanner) canonicalObject(dst []byte, depth int) []byte {
	type pair struct{ key, value []byte }
	var pairs []pair
	for s.at++; s.more(len(pairs), '}'); {
		key := s.text()
		s.expect(':')
		pairs = append(pairs, pair{key, s.canonical(nil, depth+1)})
	}
	slices.Reverse(pairs)
	slices.SortStableFunc(pairs, func(a, b pair) int { return bytes.Compare(a.key, b.key) })
	dst = append(dst, '{')
	for i, p := range slices.CompactFunc(pairs, func(a, b pair) bool { return bytes.Equal(a.key, b.key) }) {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(append(kernels.AppendJSONText(dst, string(p.key)), ':'), p.value...)
	}
	return append(dst, '}')
}
