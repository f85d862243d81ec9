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

func parseFloat(word string) (float64, bool) {
	if word == "-nan" { // as C prints it
		return math.NaN(), true
	}
	f, err := strconv.ParseFloat(word, 64)
	return f, err == nil
}

// parseInt also reads 3.0 and 1e6.
func parseInt(word string) (int64, bool) {
	if n, err := strconv.ParseInt(word, 10, 64); err == nil {
		return n, true
	}
	if f, ok := parseFloat(word); ok && f == math.Trunc(f) && math.Abs(f) < exactInts {
		return int64(f), true
	}
	return 0, false
}

// decode sets dst, which is zero, to value i. An error's text continues the value's name.
func (l *line) decode(i int, sh *shape, dst reflect.Value) error {
	if sh.kind == reflect.Pointer {
		if l.is(i, "null") {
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
		if l.is(i, "true") || l.is(i, "false") {
			dst.SetBool(l.is(i, "true"))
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
		if l.is(i, "null") {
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
		f, i := &sh.fields[n], l.values[object].first
		for i != 0 && (string(l.bytes(l.values[i].key)) != f.name || l.is(i, "null")) {
			i = l.values[i].next
		}
		if i == 0 && f.hasDefault {
			// As a member, the default feeds the seed just as if it were given.
			i = l.addText(f.name, f.fallback)
			l.values[i].next, l.values[object].first = l.values[object].first, i
		}
		if i != 0 {
			if err := l.decode(i, f.shape, dst.FieldByIndex(f.index)); err != nil {
				return memberError(object, f.name, err.Error())
			}
		} else if f.required() {
			return memberError(object, f.name, " is missing")
		}
	}
	return nil
}

func memberError(object int, name, problem string) error {
	if object != root {
		name = "." + name
	}
	return errors.New(name + problem)
}
