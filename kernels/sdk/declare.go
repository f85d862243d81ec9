package sdk

import (
	"math"
	"reflect"
	"strconv"
)

// declaration is the line that tells Covey a module's parameters and limits.
func declaration(in *shape, options []Options) []byte {
	b := []byte(`{"covey":{`)
	if in.kind == reflect.Struct {
		b = append(b, `"params":[`...)
		for i := range in.fields {
			b = append(appendParam(b, &in.fields[i]), ',')
		}
		b = append(closeWith(b, ']'), ',')
	}
	limit := func(name string, value float64) {
		if value != 0 {
			b = append(strconv.AppendFloat(append(appendText(b, name), ':'), max(value, 0), 'f', -1, 64), ',')
		}
	}
	for _, o := range options {
		limit("time", o.Time.Seconds())
		limit("memory", float64(o.Memory))
		limit("output", float64(o.Output))
		limit("retries", float64(o.Retries))
		limit("checkpoint", o.Checkpoint.Seconds())
	}
	return append(closeWith(b, '}'), "}\n"...)
}

func appendParam(b []byte, f *field) []byte {
	sh := f.shape
	if sh.kind == reflect.Pointer {
		sh = sh.elem
	}
	// A list or an object is given as text that holds its JSON.
	kind, fallback := "text", appendText(nil, f.fallback)
	switch sh.kind {
	case reflect.Float64:
		kind, fallback = "float", nil
		// The default only informs, and JSON has no form for one that is not finite.
		if v, ok := parseFloat(f.fallback); ok && math.Abs(v) <= math.MaxFloat64 {
			fallback = appendFloat(nil, v)
		}
	case reflect.Int64, reflect.Uint64:
		kind, fallback = "int", nil
		if v, ok := parseInt(f.fallback); ok {
			fallback = strconv.AppendInt(nil, v, 10)
		}
	case reflect.Bool:
		kind, fallback = "bool", []byte(f.fallback)
	}
	b = appendText(append(b, `{"name":`...), f.name)
	b = strconv.AppendBool(append(b, `,"type":"`+kind+`","required":`...), f.required())
	if f.hasDefault && fallback != nil {
		b = append(append(b, `,"default":`...), fallback...)
	}
	for _, key := range []string{"unit", "doc"} {
		if text := f.tag.Get(key); text != "" {
			b = appendText(append(b, `,"`+key+`":`...), text)
		}
	}
	return append(b, '}')
}
