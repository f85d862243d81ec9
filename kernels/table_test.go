package kernels

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

var everyType = []Field{{Name: "f", Type: Float}, {Name: "i", Type: Int}, {Name: "b", Type: Bool}, {Name: "t", Type: Text}}

// randomTable fails about a fifth of its rows, and leaves their values zero.
func randomTable(r *rand.Rand, rows int) *Table {
	t := NewTable(everyType, rows)
	for row := range rows {
		if r.IntN(5) == 0 {
			t.Fail(row, strings.Repeat("no", 1+r.IntN(100)))
			continue
		}
		t.Columns[0].Floats[row] = math.Ldexp(r.Float64()-0.5, r.IntN(2200)-1100)
		t.Columns[1].Ints[row] = int64(r.Uint64())
		t.Columns[2].Bools[row] = r.IntN(2) == 0
		t.Columns[3].Texts[row] = strings.Repeat("é", r.IntN(MaxText/2+1))
	}
	return t
}

func TestSlicesAppendBackToTheWhole(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		whole, joined := randomTable(r, 1+r.IntN(20)), NewTable(everyType, 0)
		at := r.IntN(whole.Rows + 1)
		joined.Append(whole.Slice(0, at))
		joined.Append(whole.Slice(at, whole.Rows))
		if !reflect.DeepEqual(joined, whole) {
			t.Fatalf("cut at %d: got %+v, want %+v", at, joined, whole)
		}
	}
}

func TestAppendingToASliceLeavesItsSourceAlone(t *testing.T) {
	random := func() *Table { return randomTable(rand.New(rand.NewPCG(1, 2)), 20) }
	source := random()
	source.Slice(0, 5).Append(source.Slice(10, 20))
	if !reflect.DeepEqual(source, random()) {
		t.Error("the source changed")
	}
}

func TestColumnsAreFoundByName(t *testing.T) {
	table := NewTable(everyType, 1)
	if table.Column("b") != &table.Columns[2] || table.Column("z") != nil || !slices.Equal(table.Fields(), everyType) {
		t.Errorf("wrong columns in %+v", table)
	}
}

func TestALongErrorIsCutBetweenCharacters(t *testing.T) {
	table := NewTable(nil, 2)
	table.Fail(1, strings.Repeat("€", MaxText))
	if got := table.Error(1); len(got) != MaxText/3*3 || !utf8.ValidString(got) || table.Error(0) != "" {
		t.Errorf("errors are %q", table.Errors)
	}
}
