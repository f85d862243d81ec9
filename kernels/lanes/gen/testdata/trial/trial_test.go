// Package trial checks the code that package gen's test generates.
package trial

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/covey-mesh/covey/kernels/detmath"
	"github.com/covey-mesh/covey/kernels/lanes"
)

func onEachPath(t *testing.T, test func(*testing.T)) {
	for path := range lanes.Each {
		t.Run(string(path), test)
	}
}

func same(a, b float64) bool {
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}

func choose[T any](c bool, yes, no T) T {
	if c {
		return yes
	}
	return no
}

func results(x, y float64) []float64 {
	whole := func(v float64) int64 { return int64(choose(v > -0x1p51, min(v, 0x1p51), -0x1p51)) }
	i, j := whole(math.RoundToEven(x)), whole(math.Floor(y))
	all := []float64{
		x, x + y, x - y, x * y, x / y, math.Sqrt(x), -x, math.Abs(x), choose(y < x, y, x), choose(y > x, y, x),
		float64(x*y) + x, float64(x/4) + y, y, 0 - x, x,
		float64(i), float64(j), detmath.Exp(x), detmath.Log(x), detmath.Cbrt(x), float64(x*x*4) + (float64(x*3) + 2),
	}
	for _, c := range []bool{x < y, x > y, x <= y, x >= y, x == y, !(x < y), x < 1 && y < 1, x < 1 || y < 1, i < j, i == j} {
		all = append(all, choose(c, 3, y))
	}
	return all
}

func TestFloats(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	values := []float64{math.NaN()}
	for _, v := range []float64{0, 5e-324, 1e-310, 0.5, 1, 1.5, 2.5, 709.9, 740, 0x1p51, 0x1p51 + 1, math.MaxFloat64, math.Inf(1)} {
		values = append(values, v, -v)
	}
	for range 20 {
		values = append(values, 10*r.NormFloat64(), math.Float64frombits(r.Uint64()))
	}
	onEachPath(t, func(t *testing.T) {
		var a floatsArgs
		for _, x := range values {
			for _, y := range values {
				a.x, a.y = append(a.x, x), append(a.y, y)
			}
		}
		for k := range a.out {
			a.out[k], a.folded[k] = make([]float64, len(a.x)), make([]float64, len(a.x))
		}
		floats(len(a.x), &a)
		folded := results(2.5, -0.3)
		for i := range a.x {
			single, _ := floatsSingle(a.x[i], a.y[i])
			for k, want := range results(a.x[i], a.y[i]) {
				if !same(a.out[k][i], want) || !same(single[k], want) {
					t.Fatalf("result %d of %v and %v is %v, and alone %v; want %v", k, a.x[i], a.y[i], a.out[k][i], single[k], want)
				}
				if !same(a.folded[k][i], folded[k]) {
					t.Fatalf("constant result %d is %v, want %v", k, a.folded[k][i], folded[k])
				}
			}
		}
	})
}

func TestIntegersAndTablesAtEveryLength(t *testing.T) {
	const size = 70
	r := rand.New(rand.NewPCG(1, 2))
	table := []float64{2, 3, 5, 7, 11, 13}
	var is, js []int64
	for range size {
		is, js = append(is, int64(r.Uint64())), append(js, choose(r.IntN(2) == 0, int64(r.Uint64()), r.Int64N(8)-1))
	}
	onEachPath(t, func(t *testing.T) {
		for n := range size {
			a := integersArgs{i: slices.Clone(is), j: slices.Clone(js), mixed: make([]int64, size), table: table, scale: 100, found: make([]float64, size)}
			integers(n, &a)
			for k := range size {
				i, j := is[k], js[k]
				at := max(0, min(j, 3))
				mixed := ((i+j)<<7 ^ int64(uint64(i-j)>>9) | int64(bits.RotateLeft64(uint64(i&j), 45))) + choose(i < j, i, -5)
				want := [4]any{j, i, mixed, 100*table[at+2] + table[at]}
				if w, x, y, z := integersSingle(i, j, table, 100); [4]any{w, x, y, z} != want {
					t.Fatalf("alone, lane %d is %v, want %v", k, [4]any{w, x, y, z}, want)
				}
				if k >= n {
					want = [4]any{i, j, int64(0), 0.0}
				}
				if got := [4]any{a.i[k], a.j[k], a.mixed[k], a.found[k]}; got != want {
					t.Fatalf("lane %d of %d is %v, want %v", k, n, got, want)
				}
			}
		}
	})
}

func TestShortSlicesPanic(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		ints, reals := make([]int64, 32), make([]float64, 32)
		for _, a := range []integersArgs{
			{i: ints, j: ints, mixed: ints[:31], table: reals, found: reals},
			{i: ints, j: ints, mixed: ints, table: reals[:2], found: reals},
		} {
			func() {
				defer func() {
					if recover() == nil {
						t.Error("no panic")
					}
				}()
				integers(32, &a)
			}()
		}
	})
}

func TestLargeFormulaIsTheSameOnEveryPath(t *testing.T) {
	const n = 45
	var scalar [][]float64
	onEachPath(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 2))
		a := tangleArgs{u: 0.3, table: []float64{0.1, -0.7, 1.3, 0.9, -1.1}}
		for k := range a.v {
			for range n {
				a.v[k] = append(a.v[k], r.NormFloat64())
			}
		}
		tangle(n, &a)
		if scalar == nil {
			scalar = a.v[:]
		}
		for k := range a.v {
			// Equal also fails on a NaN, which would hide a difference.
			if !slices.Equal(a.v[k], scalar[k]) {
				t.Fatalf("output %d is %v, want %v", k, a.v[k], scalar[k])
			}
		}
	})
}
