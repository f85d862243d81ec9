package project

import (
	"fmt"
	"slices"
	"strconv"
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

func (p *parser) readParams(table *value) ([]Axis, error) {
	k := p.kernel
	if err := table.spell(paramNames(k)); err != nil {
		return nil, err
	}
	var axes []Axis
	tasks, listed := uint64(1), uint64(0)
	for _, v := range table.children {
		if len(axes) == maxParams {
			return nil, v.errorf("is one parameter too many: the limit is %d", maxParams)
		}
		a, err := p.readAxis(v)
		if err != nil {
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

func (p *parser) readAxis(v *value) (a Axis, err error) {
	a.Name = v.name
	if a.Type, err = paramType(v, p.kernel, p.m.Program != nil); err != nil {
		return a, err
	}
	if v.kind == unstable.Table {
		err = readRange(&a, v)
	} else {
		err = readList(&a, v, p.m.Program != nil)
	}
	return a, err
}

func paramType(v *value, k *kernels.Kernel, program bool) (kernels.Type, error) {
	names := paramNames(k)
	if i := slices.Index(names, v.name); i >= 0 {
		return k.Params[i].Type, nil
	}
	// A program may well take a "name" or a "kernel", and sum a number called "folder".
	isText := first(v).kind == unstable.String
	isKey := slices.Contains([]string{"block_size", "quorum"}, strings.ToLower(v.name)) ||
		slices.Contains([]string{"command", "files", "table", "folder"}, strings.ToLower(v.name)) && isText ||
		slices.Contains([]string{"name", "description", "kernel"}, strings.ToLower(v.name)) && !program ||
		strings.EqualFold(v.name, "keep_going") && v.kind == unstable.Bool
	if isKey {
		return "", misplaced(v)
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
	if !program {
		return anyNumber, nil
	}
	// A --set needs no quotes around text, so a mistyped number would pass for it.
	if _, err := strconv.ParseFloat(strings.Replace(v.text, ",", ".", 1), 64); err == nil && v.text == v.bare && isText && strings.ContainsAny(v.text, ".,") {
		return "", v.wrongType("a number such as 0.5, or text in quotes")
	}
	switch first(v).kind {
	case unstable.Bool:
		return kernels.Bool, nil
	case unstable.Integer, unstable.Float, unstable.Table, unstable.Array:
		return anyNumber, nil
	}
	return kernels.Text, nil
}

// first returns a list's first item, or else the value itself.
func first(v *value) *value {
	if v.kind == unstable.Array && len(v.children) > 0 {
		return v.children[0]
	}
	return v
}

// readList reads a list, or a single value as a list of one.
func readList(a *Axis, v *value, program bool) (err error) {
	items := v.items()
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
			return readText(item, func(s string) error { return checkValue(s, program) })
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
func checkGiven(table *value, k *kernels.Kernel, m *Manifest) error {
	if table == nil {
		table = new(value)
	}
	var given []string
	for _, f := range m.InputFields() {
		if takes(k, f) {
			given = append(given, f.Name)
		}
	}
	where := "under [params]"
	if m.Table != nil && !m.Table.Folder {
		where += " or as a column of the table"
	}
	for _, p := range k.Params {
		if p.Required && !slices.Contains(given, p.Name) {
			return &FileError{Line: table.line, Key: "params." + p.Name, Message: fmt.Sprintf("%s needs the parameter %q %s", k.Name, p.Name, where)}
		}
	}
	if k.Check == nil {
		return nil
	}
	err := k.Check(given)
	if err == nil {
		return nil
	}
	blamed := &FileError{Line: table.line, Key: "params", Message: err.Error()}
	words := strings.FieldsFunc(err.Error(), func(r rune) bool { return strings.ContainsRune(` ,.:;"()`, r) })
	for _, v := range table.children {
		if slices.Contains(words, v.name) {
			blamed.Line, blamed.Key = v.line, v.key()
		}
	}
	return blamed
}

// takes reports whether an input is one of a built-in kernel's parameters. A
// table may have other columns, which are only carried into the results.
func takes(k *kernels.Kernel, f kernels.Field) bool {
	return k.AnyNumbers && f.Type.IsNumber() || slices.ContainsFunc(k.Params, func(p kernels.Param) bool { return p.Name == f.Name })
}

// ForKernel returns the columns of some inputs that a built-in kernel takes.
func ForKernel(k *kernels.Kernel, in *kernels.Table) *kernels.Table {
	return &kernels.Table{Rows: in.Rows, Columns: slices.DeleteFunc(slices.Clone(in.Columns), func(c kernels.Column) bool { return !takes(k, c.Field) })}
}
