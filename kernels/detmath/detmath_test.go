package detmath

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

const precision = 160

func exact(x float64) *big.Float { return big.NewFloat(x).SetPrec(precision) }

// exactExp sums the Taylor series at x/2²⁰ and squares it back.
func exactExp(x *big.Float) *big.Float {
	const halvings = 20
	small := exact(0).SetMantExp(x, -halvings)
	sum, term := exact(1), exact(1)
	for n := 1.0; n < 14; n++ {
		sum.Add(sum, term.Quo(term.Mul(term, small), exact(n)))
	}
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}

// exactLog refines a rough logarithm by Newton's method.
func exactLog(x float64) *big.Float {
	m, k := math.Frexp(x)
	y := exact(math.Log(m) + float64(k)*math.Ln2)
	for range 2 {
		ratio := exact(0).Quo(exact(x), exactExp(y))
		y.Add(y, ratio.Sub(ratio, exact(1)))
	}
	return y
}

func ulps(got float64, want *big.Float) float64 {
	miss := exact(got)
	miss.Sub(miss, want)
	f, _ := miss.SetMantExp(miss, -max(want.MantExp(nil)-53, -1074)).Float64()
	return math.Abs(f)
}

func TestErrorIsUnderOneUlp(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	between := func(lo, hi float64) float64 { return lo + (hi-lo)*r.Float64() }
	positive := func() float64 {
		switch r.IntN(4) {
		case 0:
			return between(0.5, 2)
		case 1:
			return 1 + math.Ldexp(between(-1, 1), -r.IntN(40)-1)
		case 2:
			return math.Float64frombits(1 + r.Uint64N(1<<52)>>r.IntN(52))
		}
		return math.Float64frombits(1 + r.Uint64N(0x7fe<<52))
	}
	for _, c := range []struct {
		name   string
		sample func() (x, got float64, want *big.Float)
	}{
		{"Exp", func() (float64, float64, *big.Float) {
			x := math.Ldexp(between(-745, 709.7), -r.IntN(3)*r.IntN(12))
			return x, Exp(x), exactExp(exact(x))
		}},
		{"Log", func() (float64, float64, *big.Float) {
			x := positive()
			return x, Log(x), exactLog(x)
		}},
		{"Cbrt", func() (float64, float64, *big.Float) {
			x := positive()
			return x, -Cbrt(-x), exactExp(exact(0).Quo(exactLog(x), exact(3)))
		}},
		{"Pow", func() (float64, float64, *big.Float) {
			x := positive()
			y := between(-745, 709.7) / Log(x)
			return x, Pow(x, y), exactExp(exact(0).Mul(exactLog(x), exact(y)))
		}},
	} {
		worst, at := 0.0, 0.0
		for range 4000 {
			x, got, want := c.sample()
			if miss := ulps(got, want); miss > worst {
				worst, at = miss, x
			}
		}
		t.Logf("%s: worst error %.3f ulp, at %v", c.name, worst, at)
		if worst >= 1 {
			t.Fail()
		}
	}
}

// Where package math's answer is 0, ±1, infinite or NaN, IEEE 754 fixes it.
func TestSpecialCasesMatchPackageMath(t *testing.T) {
	values := []float64{math.NaN()}
	for _, v := range []float64{0, 5e-324, 0.5, 1, 2, 3, 710, 746, 2001, 1e18, math.MaxFloat64, math.Inf(1)} {
		values = append(values, v, -v)
	}
	check := func(name string, got, want float64, args ...float64) {
		special := want == 0 || math.Abs(want) == 1 || math.IsInf(want, 0)
		if math.IsNaN(got) != math.IsNaN(want) || special && math.Float64bits(got) != math.Float64bits(want) {
			t.Errorf("%s%v = %v, want %v", name, args, got, want)
		}
	}
	for _, x := range values {
		check("Exp", Exp(x), math.Exp(x), x)
		check("Log", Log(x), math.Log(x), x)
		check("Cbrt", Cbrt(x), math.Cbrt(x), x)
		for _, y := range values {
			check("Pow", Pow(x, y), math.Pow(x, y), x, y)
		}
	}
}

func TestExactResultsAreExact(t *testing.T) {
	for base := 2.0; base <= 100; base++ {
		for n, power := 0.0, 1.0; power < 1<<53; n, power = n+1, power*base {
			if got := Pow(base, n); got != power {
				t.Errorf("Pow(%v, %v) = %v, want %v", base, n, got, power)
			}
		}
		if root, cube := Pow(base*base, 0.5), Cbrt(base*base*base); root != base || cube != base {
			t.Errorf("roots of powers of %v are %v and %v", base, root, cube)
		}
	}
}

// The numbers are those of Vigna's splitmix64.c, seeded with 1234567.
func TestRandomIsSplitMix64(t *testing.T) {
	for n, want := range []uint64{6457827717110365317, 3203168211198807973, 9817491932198370423} {
		if got := Random(1234567, uint64(n)); got != want {
			t.Errorf("number %d is %d, want %d", n, got, want)
		}
	}
}

func BenchmarkFunctions(b *testing.B) {
	for _, c := range []struct {
		name string
		f    func(float64) float64
	}{{"Exp", Exp}, {"Log", Log}, {"Cbrt", Cbrt}, {"Pow", func(x float64) float64 { return Pow(x, 1.7) }}} {
		b.Run(c.name, func(b *testing.B) {
			for x := 0.5; b.Loop(); x += 1e-7 {
				c.f(x)
			}
		})
	}
}
