package kernels

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"
)

// oneRow returns a row with some of three outputs, each of a random type.
func oneRow(r *rand.Rand) *Table {
	t := &Table{Rows: 1}
	for _, name := range []string{"c", "a", "b"}[r.IntN(3):] {
		c := []Column{
			{Field: Field{Type: Int}, Ints: []int64{3}},
			{Field: Field{Type: Float}, Floats: []float64{3}},
			{Field: Field{Type: Float}, Floats: []float64{math.NaN()}},
			{Field: Field{Type: Int}, Ints: []int64{1<<53 + 1}},
			{Field: Field{Type: Bool}, Bools: []bool{true}},
			{Field: Field{Type: Text}, Texts: []string{"é\x1b"}},
			{Field: Field{Type: Array}, Texts: []string{ArrayValue([]float64{1, 0.5})}},
			{Field: Field{Type: File}, Texts: []string{FileValue("x.png", []byte{0xff})}},
			{Field: Field{Type: JSON}, Texts: []string{`{"k":[]}`}},
		}[r.IntN(1+r.IntN(9))]
		c.Name = name
		t.Columns = append(t.Columns, c)
	}
	if r.IntN(5) == 0 {
		t.Fail(0, "no")
	}
	return t
}

func TestPackedOutputsDoNotDependOnHowRowsWereJoined(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		rows := make([]*Table, 2+r.IntN(4))
		for i := range rows {
			rows[i] = oneRow(r)
		}
		cut := 1 + r.IntN(len(rows)-1)
		whole := Join(rows...).Canonical().Pack(nil)
		if halves := Join(Join(rows[:cut]...), Join(rows[cut:]...)).Canonical().Pack(nil); !bytes.Equal(whole, halves) {
			t.Fatalf("%q in one go, %q in two", whole, halves)
		}
		if again, err := Unpack(whole); err != nil || !bytes.Equal(again.Pack(nil), whole) {
			t.Fatalf("%q does not read back: %v", whole, err)
		}
		// Whatever a damaged table unpacks to must be safe to use.
		whole[r.IntN(len(whole))] = byte(r.Uint32())
		if damaged, err := Unpack(whole); err == nil {
			Join(damaged, rows[0]).Canonical().Pack(nil)
		}
	}
}

func TestNoIntegerIsRoundedToShareAColumn(t *testing.T) {
	big := &Table{Rows: 1, Columns: []Column{{Field: Field{Name: "v", Type: Int}, Ints: []int64{1<<53 + 1}}}}
	half := &Table{Rows: 1, Columns: []Column{{Field: Field{Name: "v", Type: Float}, Floats: []float64{0.5}}}}
	if got := Join(half, big).Columns[0].Texts; len(got) != 2 || got[0] != "0.5" || got[1] != "9007199254740993" {
		t.Errorf("%q", got)
	}
}
