// Package kernels defines what a kernel is: a pure function from a table of
// parameters to a table of outputs.
package kernels

import "slices"

// MaxText is the most bytes in one text value or task error.
const MaxText = 200

// Field names and types one column. Manifests store it, so the keys are fixed.
type Field struct {
	Name string `cbor:"1,keyasint" json:"name"`
	Type Type   `cbor:"2,keyasint" json:"type"`
	Unit string `cbor:"3,keyasint,omitempty" json:"unit,omitempty"`
	Doc  string `cbor:"-" json:"doc,omitempty"`
}

// Param is one input of a kernel.
type Param struct {
	Field
	// Required parameters must be in the project file.
	Required bool `json:"required"`
	// Default is a float64, int64, bool or string, as Type says. If it is nil,
	// a parameter that is left out has no column.
	Default any `json:"default,omitempty"`
}

// Kernel is a built-in kernel.
type Kernel struct {
	Name string `json:"name"`
	// Revision changes whenever any output bit does.
	Revision uint32  `json:"revision"`
	Doc      string  `json:"doc"`
	Params   []Param `json:"params"`
	// AnyNumbers admits numeric parameters of any name.
	AnyNumbers bool    `json:"any_numbers,omitempty"`
	Outputs    []Field `json:"outputs"`
	// TaskBytes bounds one task's encoded output, its error included.
	TaskBytes int `json:"-"`
	// Check, if set, refuses a combination of parameter names.
	Check func(given []string) error `json:"-"`
	// Run fills out, which has a zeroed row for each row of in. A row's bits
	// must depend on that row's parameters alone, never on its neighbours.
	Run func(in, out *Table) `json:"-"`
}

// Compute runs the kernel on every row of in.
func (k *Kernel) Compute(in *Table) *Table {
	full := &Table{Rows: in.Rows, Columns: slices.Clone(in.Columns)}
	for _, p := range k.Params {
		if p.Default != nil && in.Column(p.Name) == nil {
			full.Columns = append(full.Columns, constant(p.Field, p.Default, in.Rows))
		}
	}
	out := NewTable(k.Outputs, 0)
	k.computeInto(out, full)
	return out
}

// computeInto halves a batch that panics until it finds the tasks to blame, so
// that a crash is the same task error however the tasks were batched.
func (k *Kernel) computeInto(out, in *Table) {
	part := NewTable(k.Outputs, in.Rows)
	switch {
	case k.survives(in, part):
		out.Append(part)
	case in.Rows <= 1:
		part.Fail(0, "the kernel crashed")
		out.Append(part)
	default:
		k.computeInto(out, in.Slice(0, in.Rows/2))
		k.computeInto(out, in.Slice(in.Rows/2, in.Rows))
	}
}

func (k *Kernel) survives(in, out *Table) (ok bool) {
	defer func() { ok = recover() == nil }()
	k.Run(in, out)
	return
}
