package sum

import (
	"slices"
	"testing"

	"github.com/covey-mesh/covey/kernels"
)

func TestAddsFloatsAndIntegersInTheOrderListed(t *testing.T) {
	out := Kernel.Compute(&kernels.Table{Rows: 2, Columns: []kernels.Column{
		{Field: kernels.Field{Name: "c", Type: kernels.Float}, Floats: []float64{0.5, 1e20}},
		{Field: kernels.Field{Name: "a", Type: kernels.Int}, Ints: []int64{-3, 1}},
		{Field: kernels.Field{Name: "b", Type: kernels.Float}, Floats: []float64{0.25, -1e20}},
	}})
	if got, want := out.Columns[0].Floats, []float64{-2.25, 0}; !slices.Equal(got, want) {
		t.Errorf("sums are %v, want %v", got, want)
	}
}
