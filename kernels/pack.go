package kernels

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
)

// MaxRows is the most rows in a packed table.
const MaxRows = 1 << 20

var types = []Type{Float, Int, Bool, Text, Array, File, JSON}

// Pack appends an encoding that describes itself: the count of rows, each
// column's name, type and gaps, and then what Encode writes.
func (t *Table) Pack(dst []byte) []byte {
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(t.Rows)), uint64(len(t.Columns)))
	for i := range t.Columns {
		c := &t.Columns[i]
		var gaps []byte
		for row, missing := range c.Missing {
			if missing && t.Error(row) == "" {
				if gaps == nil {
					gaps = make([]byte, (t.Rows+7)/8)
				}
				gaps[row/8] |= 1 << (row % 8)
			}
		}
		dst = appendText(append(appendText(dst, c.Name), byte(slices.Index(types, c.Type))), string(gaps))
	}
	return t.Encode(dst, 0, t.Rows)
}

// Canonical returns the table as equal outputs all have it: with its columns in
// the order of their names, and none that has no value.
func (t *Table) Canonical() *Table {
	var s Schema
	s.Add(t)
	fields := s.Fields()
	slices.SortFunc(fields, func(a, b Field) int { return cmp.Compare(a.Name, b.Name) })
	return t.As(fields)
}

// Unpack reads what Pack wrote, from a peer that may lie.
func Unpack(data []byte) (*Table, error) {
	r := reader{data: data}
	rows, columns := r.uvarint(), r.uvarint()
	if rows > MaxRows || columns > MaxColumns {
		return nil, ErrMalformed
	}
	t, gaps := &Table{Columns: make([]Column, columns)}, make([][]byte, columns)
	named := make(map[string]bool, columns)
	for i := range t.Columns {
		name, kind := r.text(MaxName), r.uvarint()
		gaps[i] = r.take(r.uvarint())
		if r.bad || !ValidName(name) || named[name] || kind >= uint64(len(types)) || len(gaps[i]) != 0 && uint64(len(gaps[i])) != (rows+7)/8 {
			return nil, ErrMalformed
		}
		t.Columns[i].Field, named[name] = Field{Name: name, Type: types[kind]}, true
	}
	// Every value takes a byte, which bounds what a lie can allocate.
	if r.bad || rows*columns > uint64(len(r.data)) {
		return nil, ErrMalformed
	}
	if err := t.decode(r.data, int(rows), math.MaxInt); err != nil {
		return nil, err
	}
	for i := range t.Columns {
		c := &t.Columns[i]
		if len(gaps[i]) > 0 {
			c.Missing = make([]bool, rows)
			for row := range c.Missing {
				c.Missing[row] = gaps[i][row/8]>>(row%8)&1 == 1
			}
		}
		for row, value := range c.Texts {
			if value == "" && (c.Type == File || c.Type == JSON) && t.Has(c, row) {
				return nil, ErrMalformed
			}
		}
	}
	return t, nil
}
