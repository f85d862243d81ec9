package sdk

import (
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// maxDepth bounds the nesting of inputs and outputs.
const maxDepth = 64

// line is a parsed line of input. Its memory serves again for the next one.
type line struct {
	// text has its strings unescaped in place.
	text   []byte
	values []value
	// at and end bound what is still to be parsed.
	at, end int
}

// root is the index of the line's object. Index 0 stands for no value.
const root = 1

type span struct{ from, to int }

type value struct {
	// kind is '{', '[', '"', 'n' for null, or 'w' for a bare word such as 1.5, NaN or true.
	kind      byte
	key, text span
	// first is the first member or element, and next the one after this.
	first, next int
}

func (l *line) bytes(s span) []byte { return l.text[s.from:s.to] }

func (l *line) parse(text []byte) bool {
	l.text, l.values = append(l.text[:0], text...), append(l.values[:0], value{})
	return l.parseAll(span{0, len(text)}) == root && l.values[root].kind == '{'
}

// addText adds a member that belongs to no object yet.
func (l *line) addText(key, text string) int {
	at := len(l.text)
	l.text = append(append(l.text, key...), text...)
	l.values = append(l.values, value{kind: '"', key: span{at, at + len(key)}, text: span{at + len(key), len(l.text)}})
	return len(l.values) - 1
}

// reparse replaces a string with the JSON in it, if that is what it holds.
func (l *line) reparse(i int) {
	at := len(l.text)
	l.text = append(l.text, l.bytes(l.values[i].text)...)
	if inner := l.parseAll(span{at, len(l.text)}); inner != 0 {
		v, w := &l.values[i], &l.values[inner]
		v.kind, v.text, v.first = w.kind, w.text, w.first
	}
}

func (l *line) parseAll(s span) int {
	l.at, l.end = s.from, s.to
	if i := l.parseValue(0); l.peek() == 0 && l.at == l.end {
		return i
	}
	return 0
}

// peek skips spaces, and returns the next byte or 0.
func (l *line) peek() byte {
	for ; l.at < l.end; l.at++ {
		if c := l.text[l.at]; c > ' ' {
			return c
		}
	}
	return 0
}

func (l *line) take(c byte) bool {
	if l.peek() != c {
		return false
	}
	l.at++
	return true
}

// parseValue returns the value's index, or 0 if it is malformed.
func (l *line) parseValue(depth int) int {
	i, kind := len(l.values), l.peek()
	l.values = append(l.values, value{kind: kind})
	ok := false
	switch kind {
	case '{', '[':
		ok = depth < maxDepth && l.parseMembers(i, kind, depth)
	case '"':
		l.values[i].text, ok = l.parseString()
	default:
		v, to := &l.values[i], wordEnd(l.text[:l.end], l.at)
		if v.kind, v.text = 'w', (span{l.at, to}); string(l.text[l.at:to]) == "null" {
			v.kind = 'n'
		}
		ok, l.at = to > l.at, to
	}
	if !ok {
		return 0
	}
	return i
}

func wordEnd(text []byte, at int) int {
	for at < len(text) && text[at] > ' ' && text[at] != ',' && text[at] != '}' && text[at] != ']' {
		at++
	}
	return at
}

func (l *line) parseMembers(parent int, open byte, depth int) bool {
	l.at++
	last := 0
	for !l.take(open + '}' - '{') { // ']' is as far from '['
		if last != 0 && !l.take(',') {
			return false
		}
		var key span
		if open == '{' {
			var ok bool
			if key, ok = l.parseString(); !ok || !l.take(':') {
				return false
			}
		}
		i := l.parseValue(depth + 1)
		if i == 0 {
			return false
		}
		if l.values[i].key = key; last == 0 {
			l.values[parent].first = i
		} else {
			l.values[last].next = i
		}
		last = i
	}
	return true
}

func (l *line) parseString() (s span, ok bool) {
	if !l.take('"') {
		return s, false
	}
	text, to := l.text[:l.end], l.at
	for at := l.at; at < len(text); at++ {
		switch c := text[at]; c {
		case '"':
			s, l.at = span{l.at, to}, at+1
			return s, true
		case '\\':
			r, size := unescape(text[at:])
			if size == 0 {
				return s, false
			}
			to += utf8.EncodeRune(text[to:], r)
			at += size - 1
		default:
			text[to] = c
			to++
		}
	}
	return s, false
}

// unescape reads the escape that b starts with. Its size is 0 if it is malformed.
func unescape(b []byte) (r rune, size int) {
	const letters, meanings = `"\/bfnrt`, "\"\\/\b\f\n\r\t"
	for i := range len(letters) {
		if len(b) > 1 && b[1] == letters[i] {
			return rune(meanings[i]), 2
		}
	}
	if r = codeUnit(b); r < 0 {
		return 0, 0
	}
	if pair := utf16.DecodeRune(r, codeUnit(b[6:])); pair != utf8.RuneError {
		return pair, 12
	}
	return r, 6
}

// codeUnit reads an escape such as \u00e9, or returns -1.
func codeUnit(b []byte) rune {
	if len(b) >= 6 && string(b[:2]) == `\u` {
		if n, err := strconv.ParseUint(string(b[2:6]), 16, 16); err == nil {
			return rune(n)
		}
	}
	return -1
}
