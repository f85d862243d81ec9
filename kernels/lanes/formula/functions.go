package formula

import "math"

// The high part of ln 2 is short, so that its product with an exponent is exact.
const (
	ln2High = 0x1.62e42fefp-1
	ln2Low  = math.Ln2 - ln2High
)

// Polynomial returns c[0] + c[1]x + c[2]x² + ... It pairs terms up (Estrin's
// scheme), so that few operations wait for each other.
func Polynomial(x Float, c ...float64) Float {
	terms := make([]Float, len(c))
	for i := range c {
		terms[i] = Const(c[i])
	}
	for ; len(terms) > 1; x = x.Mul(x) {
		terms = append(terms, Float{})
		for i := range len(terms) / 2 {
			terms[i] = x.Mul(terms[2*i+1]).Add(terms[2*i])
		}
		terms = terms[:len(terms)/2]
	}
	return terms[0]
}

// Exp returns e**x, with the bits of detmath.Exp, in about 40 operations.
func Exp(x Float) Float {
	x = x.Min(710).Max(-746)
	const biased = rounder + 2*1023
	rounded := x.Mul(math.Log2E).Add(biased)
	k := rounded.Sub(biased)
	high, low := x.Sub(k.Mul(ln2High)), k.Mul(ln2Low)
	r := high.Sub(low)
	// This interpolates (e**r - 1 - r)/r² at Chebyshev nodes for |r| ≤ ln(2)/2.
	tail := Polynomial(r, 0.5000000000000001, 0.16666666666666669, 0.04166666666662413, 0.008333333333330062,
		0.0013888888917213717, 0.00019841269863053618, 2.4801521295954376e-05, 2.7557268459997064e-06,
		2.7620088445409746e-07, 2.510038549551032e-08).Mul(r.Mul(r))
	// 2**k comes in two halves, so that overflow and underflow round properly.
	half := rounded.Bits().Shr(1)
	return tail.Sub(low).Add(high).Add(1).Mul(half.Shl(52).AsFloat()).Mul(rounded.Bits().Sub(half).Shl(52).AsFloat())
}

// Log returns the natural logarithm, with the bits of detmath.Log, in about 45 operations.
func Log(x Float) Float {
	// Split x into 2**k * (1+f), with 1+f between √½ and √2.
	subnormal, least := x.Less(0x1p-1022), Const(math.Sqrt2/2).Bits()
	bits := subnormal.Select(x.Mul(0x1p54), x).Bits().Add(Const(1).Bits().Sub(least))
	k := bits.Shr(52).Or(Const(0x1p52).Bits()).AsFloat().Sub(subnormal.Select(0x1p52+1023+54, 0x1p52+1023))
	f := bits.And(int64(1<<52 - 1)).Add(least).AsFloat().Sub(1)
	s := f.Div(f.Add(2))
	z, halfSquare := s.Mul(s), f.Mul(0.5).Mul(f)
	// This interpolates (log(1+f) - 2s)/s³ at Chebyshev nodes in z.
	tail := Polynomial(z, 0.666666666666667, 0.3999999999989945, 0.28571428626001427, 0.22222211130560726,
		0.18182889433757515, 0.15331711346672997, 0.14616576421644387).Mul(z)
	// 2s is f - f²/2 + sf²/2, in which the largest term is exact.
	log := tail.Add(halfSquare).Mul(s).Add(k.Mul(ln2Low)).Sub(halfSquare).Add(f).Add(k.Mul(ln2High))
	inf := math.Inf(1)
	return x.Greater(0).Select(x.Less(inf).Select(log, x), x.Equal(0).Select(-inf, math.NaN()))
}

// Cbrt returns the cube root, with the bits of detmath.Cbrt, in about 45 operations.
func Cbrt(x Float) Float {
	small := x.Abs().Less(1)
	a := x.Mul(small.Select(0x1p60, 0x1p-60))
	// A float's bits are nearly its logarithm, so -1/3 of them give 1/∛|a| to 4%.
	log := a.Abs().Bits().Shr(32).Float()
	r := log.Mul(-1. / 3).Add(0x1p52 + 0x553ef0ff).Bits().Shl(32).AsFloat()
	r = r.Mul(Polynomial(Const(1).Sub(a.Abs().Mul(r).Mul(r.Mul(r))), 1, 1./3, 2./9, 14./81))
	// With 17 bits, y has an exact cube, and the binomial series does the rest.
	y := a.Mul(r).Mul(r).Bits().And(int64(-1 << 36)).AsFloat()
	cube := y.Mul(y).Mul(y)
	e := a.Sub(cube).Div(cube)
	root := Polynomial(e, 1./3, -1./9, 5./81, -10./243).Mul(y.Mul(e)).Add(y).Mul(small.Select(0x1p-20, 0x1p20))
	// Zeros, infinities and NaNs have become NaN, and are their own roots.
	return root.Equal(root).Select(root, x)
}
