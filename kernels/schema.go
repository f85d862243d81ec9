package kernels

import "slices"

// MaxColumns is the most columns in a packed table.
const MaxColumns = 1024

// Schema finds the columns that can hold some tables whose own columns differ,
// as a program's outputs may from task to task. The outcome does not depend on
// how the rows were split among the tables.
type Schema struct {
	columns []schemaColumn
	byName  map[string]int
}

type schemaColumn struct {
	Field
	// inexact is set once the column has an integer that a float would round.
	inexact bool
}

// Add takes in a table's columns, except those without a value.
func (s *Schema) Add(t *Table) {
	for i := range t.Columns {
		c := &t.Columns[i]
		if !t.hasAny(c) {
			continue
		}
		at, known := s.byName[c.Name]
		if !known {
			if s.byName == nil {
				s.byName = map[string]int{}
			}
			at, s.byName[c.Name] = len(s.columns), len(s.columns)
			s.columns = append(s.columns, schemaColumn{Field: c.Field})
		}
		have := &s.columns[at]
		for row, v := range c.Ints {
			have.inexact = have.inexact || (v > exactInts || v < -exactInts) && t.Has(c, row)
		}
		switch {
		case have.Type == c.Type:
		case have.Type.IsNumber() && c.Type.IsNumber() && !have.inexact:
			have.Type = Float
		default:
			have.Type = JSON
		}
	}
}

// IsNumber reports whether the type is Float or Int.
func (t Type) IsNumber() bool { return t == Float || t == Int }

func (t *Table) hasAny(c *Column) bool {
	for row := range t.Rows {
		if t.Has(c, row) {
			return true
		}
	}
	return false
}

// Len counts the columns so far.
func (s *Schema) Len() int { return len(s.columns) }

// Fields returns the columns in the order that they first appeared.
func (s *Schema) Fields() []Field {
	fields := make([]Field, len(s.columns))
	for i, c := range s.columns {
		fields[i] = c.Field
	}
	return fields
}

// As returns the table with the fields of a Schema that has taken it in,
// sharing memory where it can.
func (t *Table) As(fields []Field) *Table {
	own := make(map[string]*Column, len(t.Columns))
	for i := range t.Columns {
		own[t.Columns[i].Name] = &t.Columns[i]
	}
	as := &Table{Rows: t.Rows, Columns: make([]Column, len(fields)), Errors: t.Errors}
	for i, f := range fields {
		from, to := own[f.Name], &as.Columns[i]
		if from != nil && from.Type == f.Type {
			*to = *from
			continue
		}
		*to = NewTable(fields[i:i+1], t.Rows).Columns[0]
		if from == nil || !t.hasAny(from) {
			to.Missing = slices.Repeat([]bool{true}, t.Rows)
			continue
		}
		to.Missing = from.Missing
		for row := range t.Rows {
			if f.Type == Float {
				to.Floats[row] = float64(from.Ints[row])
			} else if t.Has(from, row) {
				to.Texts[row] = string(from.AppendJSON(nil, row))
			}
		}
	}
	return as
}

// Join returns the rows of some tables, whatever their columns, in one table.
func Join(tables ...*Table) *Table {
	var s Schema
	for _, t := range tables {
		s.Add(t)
	}
	fields := s.Fields()
	joined := NewTable(fields, 0)
	for _, t := range tables {
		joined.Append(t.As(fields))
	}
	return joined
}
