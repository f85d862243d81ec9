package sdk

import (
	"errors"
	"reflect"
	"strings"
)

// shape is what reading and writing need to know of a type, worked out once.
type shape struct {
	// kind is Float64, Int64 or Uint64 for a number of any size.
	kind   reflect.Kind
	file   bool
	elem   *shape
	fields []field
}

type field struct {
	name string
	// key is the name as JSON, with its colon.
	key        string
	index      []int
	shape      *shape
	tag        reflect.StructTag
	fallback   string
	hasDefault bool
}

// in is FieldByIndex, but inlined.
func (f *field) in(v reflect.Value) reflect.Value {
	for _, i := range f.index {
		v = v.Field(i)
	}
	return v
}

func (f *field) required() bool { return !f.hasDefault && f.shape.kind != reflect.Pointer }

// shapes remembers the types seen, so that a type may refer to itself.
type shapes struct {
	seen  map[reflect.Type]*shape
	input bool
}

// topShape returns the shape of In or Out.
func topShape(t reflect.Type, input bool) (*shape, error) {
	sh, err := shapes{map[reflect.Type]*shape{}, input}.of(t)
	if err != nil {
		return nil, errors.New(t.String() + ": " + err.Error())
	}
	if sh.file || sh.kind != reflect.Struct && sh.kind != reflect.Map {
		return nil, errors.New(t.String() + " must be a field of a struct, to give it a name")
	}
	if f := sh.field("error"); !input && f != nil && f.shape.kind != reflect.Float64 {
		return nil, errors.New(t.String() + `: only a float may be named "error", since anything else fails the task`)
	}
	return sh, nil
}

func scalarKind(k reflect.Kind) reflect.Kind {
	switch {
	case k == reflect.Float32 || k == reflect.Float64:
		return reflect.Float64
	case k >= reflect.Int && k <= reflect.Int64:
		return reflect.Int64
	case k >= reflect.Uint && k <= reflect.Uint64:
		return reflect.Uint64
	case k == reflect.Bool || k == reflect.String:
		return k
	}
	return reflect.Invalid
}

func (ss shapes) of(t reflect.Type) (sh *shape, err error) {
	if sh = ss.seen[t]; sh != nil {
		return sh, nil
	}
	sh = &shape{kind: t.Kind(), file: t == reflect.TypeFor[File]()}
	ss.seen[t] = sh
	switch k := sh.kind; {
	case sh.file && ss.input:
		err = errors.New("a File is only an output: take the name as a string, and use os.ReadFile")
	case sh.file:
	case scalarKind(k) != reflect.Invalid:
		sh.kind = scalarKind(k)
	case k == reflect.Pointer || k == reflect.Slice || k == reflect.Array || k == reflect.Map && t.Key().Kind() == reflect.String:
		sh.elem, err = ss.of(t.Elem())
	case k == reflect.Struct:
		if err = ss.addFields(sh, t, nil); err == nil && len(sh.fields) == 0 && t.NumField() > 0 {
			err = errors.New("no field is exported: start their names with capitals")
		}
	default:
		err = errors.New("the type " + t.String() + " is not supported")
	}
	return sh, err
}

func (ss shapes) addFields(sh *shape, t reflect.Type, within []int) error {
	for i := range t.NumField() {
		sf, index := t.Field(i), append(within[:len(within):len(within)], i)
		name, _, _ := strings.Cut(sf.Tag.Get("json"), ",")
		var err error
		switch {
		case name == "-":
		case sf.Anonymous && name == "" && sf.Type.Kind() == reflect.Struct && sf.Type != reflect.TypeFor[File]():
			err = ss.addFields(sh, sf.Type, index)
		case !sf.IsExported():
		case name == "":
			err = ss.addField(sh, snakeCase(sf.Name), sf, index)
		default:
			err = ss.addField(sh, name, sf, index)
		}
		if err != nil {
			return errors.New(sf.Name + ": " + err.Error())
		}
	}
	return nil
}

func (ss shapes) addField(sh *shape, name string, sf reflect.StructField, index []int) (err error) {
	if sh.field(name) != nil {
		return errors.New("another field is also named " + name)
	}
	f := field{name: name, key: string(appendText(nil, name)) + ":", index: index, tag: sf.Tag}
	if f.shape, err = ss.of(sf.Type); err != nil {
		return err
	}
	if f.fallback, f.hasDefault = sf.Tag.Lookup("default"); f.hasDefault {
		var l line
		l.parse([]byte("{}"))
		if err := l.decode(l.addText("", f.fallback), f.shape, reflect.New(sf.Type).Elem()); err != nil {
			return errors.New("the default" + err.Error())
		}
	}
	sh.fields = append(sh.fields, f)
	return nil
}

func (sh *shape) field(name string) *field {
	for i := range sh.fields {
		if sh.fields[i].name == name {
			return &sh.fields[i]
		}
	}
	return nil
}

// snakeCase makes peak_temperature of PeakTemperature, and rms_error of RMSError.
func snakeCase(name string) string {
	upper := func(i int) bool { return name[i] >= 'A' && name[i] <= 'Z' }
	var b []byte
	for i := range len(name) {
		if !upper(i) {
			b = append(b, name[i])
			continue
		}
		if i > 0 && name[i-1] != '_' && (!upper(i-1) || i+1 < len(name) && name[i+1] >= 'a') {
			b = append(b, '_')
		}
		b = append(b, name[i]+'a'-'A')
	}
	return string(b)
}
