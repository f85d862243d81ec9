package reduce

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/covey-mesh/covey/kernels"
)

// cell is one value of the reduced table. The zero cell is missing.
type cell struct {
	kind kernels.Type
	number
	text string
}

func intCell(n int64) cell { return cell{kind: kernels.Int, number: fromInt(n)} }

func floatCell(v float64) cell {
	if math.IsNaN(v) {
		v = math.NaN() // devices differ in the bits of the NaNs that they make
	}
	return cell{kind: kernels.Float, number: number{float: v}}
}

func numberCell(v number) cell {
	if v.whole {
		return intCell(v.int)
	}
	return floatCell(v.float)
}

func arrayCell[T any](items []T, value func(*T) float64) cell {
	numbers := make([]float64, len(items))
	for i := range items {
		numbers[i] = value(&items[i])
	}
	return cell{kind: kernels.Array, text: kernels.ArrayValue(numbers)}
}

// valuesCell is an array, or JSON if floats would round an integer.
func valuesCell(entries []entry) cell {
	if !slices.ContainsFunc(entries, func(e entry) bool { return e.whole && !e.fitsFloat() }) {
		return arrayCell(entries, func(e *entry) float64 { return e.float })
	}
	var text []byte
	for _, e := range entries {
		if text = append(text, ','); e.whole {
			text = strconv.AppendInt(text, e.int, 10)
		} else {
			text = kernels.AppendJSONNumber(text, e.float)
		}
	}
	return cell{kind: kernels.JSON, text: "[" + string(text[1:]) + "]"}
}

func (a number) fitsFloat() bool {
	n, whole := kernels.Whole(a.float)
	return whole && n == a.int
}

// compareCells puts numbers first, then text and the rest, and what is missing last.
func compareCells(a, b cell) int {
	class := func(c cell) int {
		return max(0, slices.Index([]kernels.Type{kernels.Float, kernels.Bool, kernels.Text, kernels.Array, kernels.File, kernels.JSON, ""}, c.kind))
	}
	if a.kind != b.kind && class(a) != class(b) {
		return cmp.Compare(class(a), class(b))
	}
	return cmp.Or(a.compare(b.number), cmp.Compare(a.text, b.text))
}

// columnOf returns cells as a column of the type that can hold them all.
func columnOf(name string, cells []cell) kernels.Column {
	var runs []*kernels.Table
	for rest := cells; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].kind == rest[0].kind {
			n++
		}
		runs, rest = append(runs, tableOf(name, rest[:n])), rest[n:]
	}
	field := []kernels.Field{{Name: name, Type: kernels.Float}}
	if joined := kernels.Join(runs...); len(joined.Columns) > 0 {
		return joined.Columns[0]
	}
	return (&kernels.Table{Rows: len(cells)}).As(field).Columns[0]
}

// tableOf holds cells of one kind.
func tableOf(name string, cells []cell) *kernels.Table {
	kind := cells[0].kind
	if kind == "" {
		return &kernels.Table{Rows: len(cells)}
	}
	t := kernels.NewTable([]kernels.Field{{Name: name, Type: kind}}, len(cells))
	for row, v := range cells {
		switch c := &t.Columns[0]; kind {
		case kernels.Float:
			c.Floats[row] = v.float
		case kernels.Int:
			c.Ints[row] = v.int
		case kernels.Bool:
			c.Bools[row] = v.int == 1
		default:
			c.Texts[row] = v.text
		}
	}
	return t
}
