package jsonl

import (
	"errors"
	"fmt"
	"slices"

	"github.com/covey-mesh/covey/kernels"
)

// These bound what packing adds to the bytes of a text, and to a column's.
const textRoom, columnRoom = 5, kernels.MaxName + 8

var errFull = errors.New("the table is too large")

// builder makes a table a row at a time. Its columns have the types that
// kernels.Schema would give them.
type builder struct {
	rows    int
	columns []column
	byName  map[string]int
	// height is how many rows the table will have.
	height int
	// room is how many more bytes the table may take when it is packed.
	room int64
	// places has the column of each member of the last row, or -1 for a new one.
	places []int
}

// column may be shorter than the table: its last values are then missing.
type column struct {
	kernels.Column
	inexact bool
}

// add appends a row, without its nulls. After an error there is no new row, and
// after errFull there can be no more.
func (b *builder) add(members []member) error {
	reshapes, err := b.place(members)
	if err != nil {
		return err
	}
	var before []column
	if reshapes {
		before = slices.Clone(b.columns)
	}
	room := b.room
	for i := range members {
		m, at := &members[i], b.places[i]
		if m.kind == "" {
			continue
		}
		if at < 0 {
			at = b.addColumn(m)
		}
		b.put(&b.columns[at], &m.value)
	}
	if b.room >= 0 {
		b.rows++
		return nil
	}
	if b.room = room; reshapes {
		b.columns = before
	}
	return errFull
}

// place finds each member's column, and reports whether a column is new or changes its type.
func (b *builder) place(members []member) (reshapes bool, err error) {
	usual := len(members) == len(b.columns)
	b.places = b.places[:0]
	for i := 0; usual && i < len(members); i++ {
		c, m := &b.columns[i], &members[i]
		usual = c.Name == string(m.name)
		reshapes = reshapes || c.typeWith(&m.value) != c.Type
		b.places = append(b.places, i)
	}
	if usual {
		return reshapes, nil
	}
	b.places, reshapes = b.places[:0], false
	seen, columns := make(map[string]bool), len(b.columns)
	for i := range members {
		m := &members[i]
		at, known := b.byName[string(m.name)]
		if known {
			reshapes = reshapes || b.columns[at].typeWith(&m.value) != b.columns[at].Type
		} else if !kernels.ValidName(string(m.name)) {
			return false, fmt.Errorf("has the name %.40q: a name has 1 to %d bytes, and no control characters", m.name, kernels.MaxName)
		} else if at = -1; m.kind != "" {
			columns, reshapes = columns+1, true
		}
		if known && slices.Contains(b.places, at) || !known && seen[string(m.name)] {
			return false, fmt.Errorf("has the name %q twice", m.name)
		}
		if !known {
			seen[string(m.name)] = true
		}
		b.places = append(b.places, at)
	}
	if columns > kernels.MaxColumns {
		return false, fmt.Errorf("brings the count of different names above %d", kernels.MaxColumns)
	}
	return reshapes, nil
}

func (b *builder) addColumn(m *member) int {
	if b.byName == nil {
		b.byName = map[string]int{}
	}
	name := string(m.name)
	b.byName[name] = len(b.columns)
	b.columns = append(b.columns, column{Column: kernels.Column{Field: kernels.Field{Name: name, Type: m.kind}}})
	// Each row takes up to eight bytes and a bit, with a value or without.
	b.room -= columnRoom + 8*int64(b.height) + int64(b.height/8)
	return len(b.columns) - 1
}

func (c *column) typeWith(v *value) kernels.Type {
	switch {
	case v.kind == c.Type || v.kind == "":
		return c.Type
	case v.kind.IsNumber() && c.Type.IsNumber() && !c.inexact && !v.inexact():
		return kernels.Float
	}
	return kernels.JSON
}

// put gives a column its value in the next row.
func (b *builder) put(c *column, v *value) {
	if b.room < 0 {
		return // a row of new columns could take far more memory than there is room
	}
	if len(c.Missing) != b.rows || c.Missing == nil {
		c.resize(b.rows, b.height)
	}
	if to := c.typeWith(v); to != c.Type {
		t := kernels.Table{Rows: b.rows, Columns: []kernels.Column{c.Column}}
		b.room += textBytes(c.Texts)
		c.Column = t.As([]kernels.Field{{Name: c.Name, Type: to}}).Columns[0]
		b.room -= textBytes(c.Texts)
	}
	c.Missing = append(c.Missing, false)
	switch c.Type {
	case kernels.Int:
		c.Ints, c.inexact = append(c.Ints, v.integer), c.inexact || v.inexact()
	case kernels.Bool:
		c.Bools = append(c.Bools, v.truth)
	case kernels.Float:
		if v.kind == kernels.Int {
			v.float = float64(v.integer)
		}
		c.Floats = append(c.Floats, v.float)
	default:
		text := v.text
		if v.kind != c.Type {
			text = string(v.appendJSON(nil))
		}
		c.Texts, b.room = append(c.Texts, text), b.room-int64(len(text))
	}
}

func textBytes(texts []string) (n int64) {
	for _, text := range texts {
		n += int64(len(text))
	}
	return n
}

// resize cuts the column, or fills it up with missing values.
func (c *column) resize(rows, capacity int) {
	switch c.Type {
	case kernels.Float:
		c.Floats = resized(c.Floats, rows, capacity, 0)
	case kernels.Int:
		c.Ints = resized(c.Ints, rows, capacity, 0)
	case kernels.Bool:
		c.Bools = resized(c.Bools, rows, capacity, false)
	default:
		c.Texts = resized(c.Texts, rows, capacity, "")
	}
	c.Missing = resized(c.Missing, rows, capacity, true)
}

func resized[T any](s []T, n, capacity int, filler T) []T {
	s = slices.Grow(s, capacity-len(s))
	for len(s) < n {
		s = append(s, filler)
	}
	return s[:n]
}

func (b *builder) table() *kernels.Table {
	t := &kernels.Table{Rows: b.rows, Columns: make([]kernels.Column, len(b.columns))}
	for i, c := range b.columns {
		if c.resize(b.rows, b.height); !slices.Contains(c.Missing, true) {
			c.Missing = nil
		}
		t.Columns[i] = c.Column
	}
	return t
}
