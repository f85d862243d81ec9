package kernels

import (
	"bytes"
	"reflect"
	"slices"
	"testing"
)

func TestComputeFillsInOnlyTheDefaultsLeftOut(t *testing.T) {
	var seen *Table
	k := &Kernel{Run: func(in, _ *Table) { seen = in }, Params: []Param{
		{Field: Field{Name: "given", Type: Int}, Default: int64(9)}, {Field: Field{Name: "optional", Type: Int}},
		{Field: everyType[0], Default: 0.5}, {Field: everyType[1], Default: int64(3)},
		{Field: everyType[2], Default: true}, {Field: everyType[3], Default: "x"},
	}}
	given := Column{Field: k.Params[0].Field, Ints: []int64{1, 2}}
	in := &Table{Rows: 2, Columns: []Column{given}}
	k.Compute(in)
	want := []Column{
		given, {Field: everyType[0], Floats: []float64{0.5, 0.5}}, {Field: everyType[1], Ints: []int64{3, 3}},
		{Field: everyType[2], Bools: []bool{true, true}}, {Field: everyType[3], Texts: []string{"x", "x"}},
	}
	if !reflect.DeepEqual(seen.Columns, want) || len(in.Columns) != 1 {
		t.Errorf("the kernel saw %+v, and the input became %+v", seen, in)
	}
}

func TestACrashFailsOnlyItsTaskHoweverTasksAreBatched(t *testing.T) {
	k := &Kernel{Outputs: everyType[1:2], Run: func(in, out *Table) {
		for row, n := range in.Columns[0].Ints {
			out.Columns[0].Ints[row] = 60 / n
			if n < 0 {
				out.Fail(row, "negative")
			}
		}
	}}
	in := &Table{Rows: 7, Columns: []Column{{Field: everyType[1], Ints: []int64{0, 2, -1, 3, 0, 0, 5}}}}
	const crashed = "the kernel crashed"
	whole := k.Compute(in)
	values := whole.Columns[0].Ints
	if !slices.Equal(whole.Errors, []string{crashed, "", "negative", "", crashed, crashed, ""}) || values[1] != 30 || values[3] != 20 || values[6] != 12 {
		t.Fatalf("got %+v", whole)
	}
	for at := range in.Rows {
		split := k.Compute(in.Slice(0, at))
		split.Append(k.Compute(in.Slice(at, in.Rows)))
		if !bytes.Equal(split.Encode(nil, 0, in.Rows), whole.Encode(nil, 0, in.Rows)) {
			t.Errorf("cut at %d: got %+v", at, split)
		}
	}
}
