package project

import (
	"fmt"
	"slices"

	"github.com/covey-mesh/covey/kernels"
)

// reduceNeed is what a key of [reduce] can take.
type reduceNeed struct {
	what  string
	types []kernels.Type
	// output is set where an output goes before an input of the same name.
	output bool
}

func needOf(key string) reduceNeed {
	numbers := []kernels.Type{kernels.Float, kernels.Int, kernels.Bool}
	switch key {
	case "by":
		return reduceNeed{"anything but a file", append(numbers, kernels.Text, kernels.Array), false}
	case "stitch":
		return reduceNeed{"a PNG file", []kernels.Type{kernels.File}, true}
	case "x", "y":
		return reduceNeed{"whole numbers", numbers[:2], false}
	case "sum", "mean", "deviation":
		return reduceNeed{"numbers or arrays", append(numbers, kernels.Array), true}
	}
	return reduceNeed{"single numbers", numbers, true}
}

// reduceUse is a name under [reduce], with the key that asks the most of it.
type reduceUse struct{ key, name string }

func (r *Reduce) uses() (uses []reduceUse) {
	for _, name := range r.By {
		uses = append(uses, reduceUse{"by", name})
	}
	for _, m := range r.Measures {
		key := "sum"
		if m.Ranks() {
			key = "max"
		}
		uses = append(uses, reduceUse{key, m.Of})
	}
	if s := r.Stitch; s != nil {
		uses = append(uses, reduceUse{"stitch", s.Of}, reduceUse{"x", s.X}, reduceUse{"y", s.Y})
	}
	return uses
}

// CheckReduce holds the names under [reduce] against the outputs of a program's
// trial. With none, as when every task failed, it can find no fault.
// Every error is a *FileError.
func (m *Manifest) CheckReduce(outputs []kernels.Field) error {
	if m.Reduce == nil || len(outputs) == 0 {
		return nil
	}
	for _, u := range m.Reduce.uses() {
		if err := u.check(m.InputFields(), outputs); err != nil {
			return &FileError{Key: "reduce", Message: "[reduce] " + err.Error()}
		}
	}
	return nil
}

// check takes no outputs to mean that they are not known yet. Its error lacks a subject.
func (u reduceUse) check(inputs, outputs []kernels.Field) error {
	need, input, f := needOf(u.key), fieldNamed(inputs, u.name), fieldNamed(outputs, u.name)
	switch {
	case f != nil && need.output:
	case input != nil && len(outputs) == 0 && !slices.Contains(need.types, input.Type) && need.output:
		return fmt.Errorf("needs %s, but %s is an input of type %s; an output of that name is %s", need.what, quote(u.name), input.Type, quote(OutputPrefix+u.name))
	case input != nil:
		f = input
	case f == nil:
		f = fieldNamed(outputs, Unprefixed(u.name, inputs))
	}
	if f == nil && len(outputs) > 0 {
		var names []string
		for _, f := range slices.Concat(outputs, inputs) {
			names = append(names, f.Name)
		}
		return fmt.Errorf("names %s, which is no input or output%s", quote(u.name), Advice(u.name, names))
	}
	if f != nil && f.Type != kernels.JSON && !slices.Contains(need.types, f.Type) {
		return fmt.Errorf("needs %s, but %s is of type %s", need.what, quote(u.name), f.Type)
	}
	return nil
}
