package project

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/covey-mesh/covey/kernels"
)

// anyNumber is the type of a parameter that takes its type from its values.
const anyNumber kernels.Type = ""

func paramNames(k *kernels.Kernel) []string {
	names := make([]string, len(k.Params))
	for i, p := range k.Params {
		names[i] = p.Name
	}
	return names
}

func readParams(table *value, k *kernels.Kernel) ([]Axis, error) {
	if err := table.spell(paramNames(k)); err != nil {
		return nil, err
	}
	var axes []Axis
	tasks, listed := uint64(1), uint64(0)
	for _, v := range table.children {
		if len(axes) == maxParams {
			return nil, v.errorf("is one parameter too many: the limit is %d", maxParams)
		}
		typ, err := paramType(v, k)
		if err != nil {
			return nil, err
		}
		read := readList
		if v.kind == unstable.Table {
			read = readRange
		}
		a := Axis{Name: v.name, Type: typ}
		if err := read(&a, v); err != nil {
			return nil, err
		}
		if a.Count > maxTasks/tasks {
			return nil, v.errorf("makes too many tasks: its %d values times %d combinations before it are over the limit of 10^15", a.Count, tasks)
		}
		if v.kind == unstable.Array {
			listed += a.Count
		}
		if listed > maxListValues {
			return nil, v.errorf("lists too many values: the limit is %d for all lists together", maxListValues)
		}
		tasks *= a.Count
		axes = append(axes, a)
	}
	return axes, nil
}

func paramType(v *value, k *kernels.Kernel) (kernels.Type, error) {
	names := paramNames(k)
	if i := slices.Index(names, v.name); i >= 0 {
		return k.Params[i].Type, nil
	}
	if err := misplaced(v); err != nil {
		return "", err
	}
	if !k.AnyNumbers {
		return "", v.errorf("is an unknown parameter of %s%s", k.Name, Advice(v.name, names))
	}
	if reserved(v.name) {
		return "", v.errorf("cannot name a parameter: the results have a column of that name")
	}
	if err := checkName(v.name, maxColumnName); err != nil {
		return "", v.errorf("cannot name a parameter: it %v", err)
	}
	return anyNumber, nil
}

// readList reads a list, or a single value as a list of one.
func readList(a *Axis, v *value) (err error) {
	items := []*value{v}
	if v.kind == unstable.Array {
		items = v.children
	}
	if len(items) == 0 {
		return v.errorf("is an empty list, which makes no tasks")
	}
	a.Kind, a.Count = List, uint64(len(items))
	if a.Type == anyNumber {
		a.Type = numberType(items...)
	}
	switch a.Type {
	case kernels.Float:
		a.Floats, err = readEach(items, (*value).asFloat)
	case kernels.Int:
		a.Ints, err = readEach(items, (*value).asInt)
	case kernels.Bool:
		a.Bools, err = readEach(items, (*value).asBool)
	case kernels.Text:
		a.Texts, err = readEach(items, func(item *value) (string, error) {
			return readText(item, func(s string) error { return checkText(s, kernels.MaxText) })
		})
	}
	return err
}

// numberType is Int if every value that is given is written as an integer.
func numberType(values ...*value) kernels.Type {
	if slices.ContainsFunc(values, func(v *value) bool { return v != nil && v.kind != unstable.Integer }) {
		return kernels.Float
	}
	return kernels.Int
}

func readEach[T any](items []*value, read func(*value) (T, error)) (values []T, err error) {
	values = make([]T, len(items))
	for i, item := range items {
		if values[i], err = read(item); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// checkGiven asks whether the kernel can work with just these parameters.
func checkGiven(table *value, k *kernels.Kernel) error {
	if table == nil {
		table = new(value)
	}
	for _, p := range k.Params {
		if p.Required && table.child(p.Name) == nil {
			return &FileError{table.line, "params." + p.Name, fmt.Sprintf("%s needs the parameter %q under [params]", k.Name, p.Name)}
		}
	}
	if k.Check == nil {
		return nil
	}
	err := k.Check(table.names())
	if err == nil {
		return nil
	}
	blamed := &FileError{table.line, "params", err.Error()}
	words := strings.FieldsFunc(err.Error(), func(r rune) bool { return strings.ContainsRune(` ,.:;"()`, r) })
	for _, v := range table.children {
		if slices.Contains(words, v.name) {
			blamed.Line, blamed.Key = v.line, v.key()
		}
	}
	return blamed
}
