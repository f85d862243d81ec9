package sdk

import (
	"errors"
	"math"
	"reflect"
	"strconv"
	"unsafe"
)

// exactInts is the size below which a float holds every integer.
const exactInts = 1 << 53

// word returns a bare word, valid until the next line, or "" for any other value.
func (l *line) word(i int) string {
	if v := &l.values[i]; v.kind == 'w' {
		return unsafe.String(&l.text[v.text.from], v.text.to-v.text.from)
	}
	return ""
}

// parseShort reads a decimal of up to 15 digits, much faster than strconv.
// The digits and their power of ten are exact floats, so the quotient is rounded correctly.
func parseShort(word string) (float64, bool) {
	var digits, scale int64
	sign, count := 1.0, 0
	for i := range len(word) {
		if c := word[i]; c-'0' <= 9 {
			digits, scale, count = digits*10+int64(c-'0'), scale*10, count+1
		} else if c == '.' && scale == 0 {
			scale = 1
		} else if c == '-' && i == 0 {
			sign = -1
		} else {
			return 0, false
		}
	}
	return sign * float64(digits) / float64(max(scale, 1)), count > 0 && count <= 15
}

func parseFloat(word string) (float64, bool) {
	if f, ok := parseShort(word); ok {
		return f, true
	}
	if word == "-nan" { // as C prints it
		return math.NaN(), true
	}
	f, err := strconv.ParseFloat(word, 64)
	return f, err == nil
}

// parseInt also reads 3.0 and 1e6.
func parseInt(word string) (int64, bool) {
	if f, ok := parseFloat(word); ok && math.Abs(f) < exactInts && f == float64(int64(f)) {
		return int64(f), true
	}
	n, err := strconv.ParseInt(word, 10, 64)
	return n, err == nil
}

// decode sets dst, which is zero, to value i. An error's text continues the value's name.
func (l *line) decode(i int, sh *shape, dst reflect.Value) error {
	if sh.kind == reflect.Pointer {
		if l.values[i].kind == 'n' {
			return nil
		}
		dst.Set(reflect.New(dst.Type().Elem()))
		return l.decode(i, sh.elem, dst.Elem())
	}
	// A table's cell or a default tag can hold a list only as text.
	if l.values[i].kind == '"' && sh.kind != reflect.String {
		l.reparse(i)
	}
	kind, wanted := l.values[i].kind, "an object"
	switch sh.kind {
	case reflect.Float64:
		if f, ok := parseFloat(l.word(i)); ok && !dst.OverflowFloat(f) {
			dst.SetFloat(f)
			return nil
		}
		wanted = "a number that fits " + dst.Kind().String()
	case reflect.Int64:
		if n, ok := parseInt(l.word(i)); ok && !dst.OverflowInt(n) {
			dst.SetInt(n)
			return nil
		}
		wanted = "a whole number that fits " + dst.Kind().String()
	case reflect.Uint64:
		n, err := strconv.ParseUint(l.word(i), 10, 64)
		if err != nil {
			if signed, ok := parseInt(l.word(i)); ok && signed >= 0 {
				n, err = uint64(signed), nil
			}
		}
		if err == nil && !dst.OverflowUint(n) {
			dst.SetUint(n)
			return nil
		}
		wanted = "a whole number that fits " + dst.Kind().String()
	case reflect.Bool:
		if word := l.word(i); word == "true" || word == "false" {
			dst.SetBool(word == "true")
			return nil
		}
		wanted = "true or false"
	case reflect.String:
		if kind == '"' {
			dst.SetString(string(l.bytes(l.values[i].text)))
			return nil
		}
		wanted = "text"
	case reflect.Slice, reflect.Array:
		if kind == '[' {
			return l.decodeList(i, sh, dst)
		}
		wanted = "a list such as [1, 2]"
	case reflect.Map:
		if kind == '{' {
			return l.decodeMap(i, sh, dst)
		}
	case reflect.Struct:
		if kind == '{' {
			return l.decodeStruct(i, sh, dst)
		}
	}
	return errors.New(" must be " + wanted)
}

func (l *line) decodeList(list int, sh *shape, dst reflect.Value) error {
	count := 0
	for i := l.values[list].first; i != 0; i = l.values[i].next {
		count++
	}
	if sh.kind == reflect.Slice {
		dst.Set(reflect.MakeSlice(dst.Type(), count, count))
	} else if count != dst.Len() {
		return errors.New(" must be a list of " + strconv.Itoa(dst.Len()))
	}
	for n, i := 0, l.values[list].first; i != 0; n, i = n+1, l.values[i].next {
		if err := l.decode(i, sh.elem, dst.Index(n)); err != nil {
			return errors.New("[" + strconv.Itoa(n) + "]" + err.Error())
		}
	}
	return nil
}

func (l *line) decodeMap(object int, sh *shape, dst reflect.Value) error {
	dst.Set(reflect.MakeMap(dst.Type()))
	for i := l.values[object].first; i != 0; i = l.values[i].next {
		if l.values[i].kind == 'n' {
			continue
		}
		key, elem := reflect.New(dst.Type().Key()).Elem(), reflect.New(dst.Type().Elem()).Elem()
		key.SetString(string(l.bytes(l.values[i].key)))
		if err := l.decode(i, sh.elem, elem); err != nil {
			return memberError(object, key.String(), err.Error())
		}
		dst.SetMapIndex(key, elem)
	}
	return nil
}

func (l *line) decodeStruct(object int, sh *shape, dst reflect.Value) error {
	for n := range sh.fields {
		f := &sh.fields[n]
		i := l.member(object, f.name)
		if i == 0 && f.hasDefault {
			// As a member, the default feeds the seed just as if it were given.
			i = l.addText(f.name, f.fallback)
			l.values[i].next, l.values[object].first = l.values[object].first, i
		}
		if i != 0 {
			if err := l.decode(i, f.shape, f.in(dst)); err != nil {
				return memberError(object, f.name, err.Error())
			}
		} else if f.required() {
			return memberError(object, f.name, " is missing")
		}
	}
	return nil
}

// member returns the index of the value that an object has under a name, unless that is null.
func (l *line) member(object int, name string) int {
	for i := l.values[object].first; i != 0; {
		v := &l.values[i]
		// Comparing strings is a call, so most keys are ruled out first.
		if v.key.to-v.key.from == len(name) && l.text[v.key.from] == name[0] && v.kind != 'n' && string(l.bytes(v.key)) == name {
			return i
		}
		i = v.next
	}
	return 0
}

func memberError(object int, name, problem string) error {
	if object != root {
		name = "." + name
	}
	return errors.New(name + problem)
}
