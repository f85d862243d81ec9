package kernels

import (
	"slices"
	"strings"
)

// Type is the type of a column's values.
type Type string

const (
	Float Type = "float"
	Int   Type = "int"
	Bool  Type = "bool"
	Text  Type = "text"
	// Values of these types are kept in Texts, in the forms that values.go gives.
	Array Type = "array"
	File  Type = "file"
	JSON  Type = "json"
)

// Column holds one value per row, in the slice that its Type selects.
type Column struct {
	Field
	Floats []float64
	Ints   []int64
	Bools  []bool
	Texts  []string
	// Missing is nil, or has an entry per row: true if the row has no value
	// here, and holds a zero. Only Pack keeps it.
	Missing []bool
}

// Table holds the parameters or the outputs of some tasks, by column.
type Table struct {
	Rows    int
	Columns []Column
	// Errors is nil, or has an entry per row: empty unless that task failed.
	// A failed row's values mean nothing.
	Errors []string
}

// NewTable returns a table of zero values.
func NewTable(fields []Field, rows int) *Table {
	t := &Table{Rows: rows, Columns: make([]Column, len(fields))}
	for i, f := range fields {
		c := &t.Columns[i]
		c.Field = f
		switch f.Type {
		case Float:
			c.Floats = make([]float64, rows)
		case Int:
			c.Ints = make([]int64, rows)
		case Bool:
			c.Bools = make([]bool, rows)
		default:
			c.Texts = make([]string, rows)
		}
	}
	return t
}

func constant(f Field, value any, rows int) Column {
	c := Column{Field: f}
	switch v := value.(type) {
	case float64:
		c.Floats = slices.Repeat([]float64{v}, rows)
	case int64:
		c.Ints = slices.Repeat([]int64{v}, rows)
	case bool:
		c.Bools = slices.Repeat([]bool{v}, rows)
	case string:
		c.Texts = slices.Repeat([]string{v}, rows)
	}
	return c
}

// Column returns the named column, or nil.
func (t *Table) Column(name string) *Column {
	for i := range t.Columns {
		if t.Columns[i].Name == name {
			return &t.Columns[i]
		}
	}
	return nil
}

// Has reports whether a row has a value in the column, which is one of t's.
func (t *Table) Has(c *Column, row int) bool {
	return (c.Missing == nil || !c.Missing[row]) && t.Error(row) == ""
}

// Fields describes the columns.
func (t *Table) Fields() []Field {
	fields := make([]Field, len(t.Columns))
	for i, c := range t.Columns {
		fields[i] = c.Field
	}
	return fields
}

// Fail makes a row a task error. The message is hashed like any output, so it
// must be the same on every device.
func (t *Table) Fail(row int, message string) {
	if t.Errors == nil {
		t.Errors = make([]string, t.Rows)
	}
	t.Errors[row] = strings.ToValidUTF8(message[:min(len(message), MaxText)], "")
}

// Error returns a row's task error, or "".
func (t *Table) Error(row int) string {
	if t.Errors == nil {
		return ""
	}
	return t.Errors[row]
}

// Failures counts the task errors in the rows from up to to.
func (t *Table) Failures(from, to int) (n int) {
	for _, message := range cut(t.Errors, from, to) {
		if message != "" {
			n++
		}
	}
	return n
}

// Slice returns rows from up to to, sharing their memory.
func (t *Table) Slice(from, to int) *Table {
	s := &Table{Rows: to - from, Columns: make([]Column, len(t.Columns)), Errors: cut(t.Errors, from, to)}
	for i, c := range t.Columns {
		s.Columns[i] = Column{c.Field, cut(c.Floats, from, to), cut(c.Ints, from, to), cut(c.Bools, from, to), cut(c.Texts, from, to), cut(c.Missing, from, to)}
	}
	return s
}

func cut[T any](s []T, from, to int) []T {
	if len(s) == 0 {
		return nil
	}
	return s[from:to:to]
}

// Append adds the rows of a table that has the same fields.
func (t *Table) Append(more *Table) {
	for i := range t.Columns {
		c, m := &t.Columns[i], &more.Columns[i]
		c.Floats = append(c.Floats, m.Floats...)
		c.Ints = append(c.Ints, m.Ints...)
		c.Bools = append(c.Bools, m.Bools...)
		c.Texts = append(c.Texts, m.Texts...)
		if c.Missing != nil || m.Missing != nil {
			c.Missing = append(orZeros(c.Missing, t.Rows), orZeros(m.Missing, more.Rows)...)
		}
	}
	first := t.grow(more.Rows)
	for row, message := range more.Errors {
		if message != "" {
			t.Fail(first+row, message)
		}
	}
}

func orZeros(s []bool, rows int) []bool {
	if s == nil {
		return make([]bool, rows)
	}
	return s
}

// grow counts rows whose values the caller appends, and returns the first.
func (t *Table) grow(rows int) int {
	t.Rows += rows
	if t.Errors != nil {
		t.Errors = append(t.Errors, make([]string, rows)...)
	}
	return t.Rows - rows
}
