package sdk

import (
	"encoding/base64"
	"math"
	"reflect"
	"slices"
	"strconv"
	"unicode/utf8"
)

func appendValue(b []byte, sh *shape, v reflect.Value, depth int) []byte {
	if depth > maxDepth {
		panic("the output is nested too deeply, or contains itself")
	}
	switch sh.kind {
	case reflect.Float64:
		return appendFloat(b, v.Float())
	case reflect.Int64:
		return strconv.AppendInt(b, v.Int(), 10)
	case reflect.Uint64:
		return strconv.AppendUint(b, v.Uint(), 10)
	case reflect.Bool:
		return strconv.AppendBool(b, v.Bool())
	case reflect.String:
		return appendText(b, v.String())
	case reflect.Pointer:
		if v.IsNil() {
			return append(b, "null"...)
		}
		return appendValue(b, sh.elem, v.Elem(), depth+1)
	case reflect.Slice, reflect.Array:
		b = append(b, '[')
		for i := range v.Len() {
			b = append(appendValue(b, sh.elem, v.Index(i), depth+1), ',')
		}
		return closeWith(b, ']')
	case reflect.Map:
		return appendMap(b, sh, v, depth)
	}
	if sh.file {
		return appendFile(b, v.Field(0).String(), v.Field(1).Bytes())
	}
	b = append(b, '{')
	for i := range sh.fields {
		f := &sh.fields[i]
		b = append(appendValue(append(b, f.key...), f.shape, f.in(v), depth+1), ',')
	}
	return closeWith(b, '}')
}

// closeWith ends a list or an object, each of whose members was followed by a comma.
func closeWith(b []byte, bracket byte) []byte {
	if b[len(b)-1] == ',' {
		b = b[:len(b)-1]
	}
	return append(b, bracket)
}

func appendMap(b []byte, sh *shape, v reflect.Value, depth int) []byte {
	var names []string
	for members := v.MapRange(); members.Next(); {
		names = append(names, members.Key().String())
	}
	slices.Sort(names)
	key := reflect.New(v.Type().Key()).Elem()
	b = append(b, '{')
	for _, name := range names {
		key.SetString(name)
		b = append(appendValue(append(appendText(b, name), ':'), sh.elem, v.MapIndex(key), depth+1), ',')
	}
	return closeWith(b, '}')
}

func appendFile(b []byte, name string, data []byte) []byte {
	if name == "" && len(data) == 0 {
		return append(b, "null"...)
	}
	b = append(appendText(append(b, `{"name":`...), name), `,"base64":"`...)
	return append(base64.StdEncoding.AppendEncode(b, data), `"}`...)
}

// appendFloat writes a point or an exponent, without which a number is an integer.
func appendFloat(b []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case f == 0 && math.Signbit(f):
		return append(b, "-0.0"...)
	case size < exactInts && f == float64(int64(f)):
		return append(strconv.AppendInt(b, int64(f), 10), ".0"...)
	case size >= 1e-4 && size < exactInts:
		return strconv.AppendFloat(b, f, 'f', -1, 64)
	case size <= math.MaxFloat64:
		return strconv.AppendFloat(b, f, 'e', -1, 64)
	case f > 0:
		return append(b, "Infinity"...)
	case f < 0:
		return append(b, "-Infinity"...)
	}
	return append(b, "NaN"...)
}

func appendText(b []byte, s string) []byte {
	const hex = "0123456789abcdef"
	b = append(b, '"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b = append(b, '\\', byte(r))
		case r < ' ':
			b = append(b, '\\', 'u', '0', '0', hex[r>>4], hex[r&15])
		default:
			b = utf8.AppendRune(b, r)
		}
	}
	return append(b, '"')
}
