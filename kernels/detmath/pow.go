package detmath

import "math"

// Pow returns x**y, with the special cases of math.Pow. The error is under one
// ulp, and a power that a float64 holds exactly, such as 10**7, is exact.
func Pow(x, y float64) float64 {
	whole := y == math.Trunc(y)
	switch {
	case y == 0 || x == 1 || x == -1 && math.IsInf(y, 0):
		return 1
	case math.IsNaN(x) || math.IsNaN(y):
		return math.NaN()
	case math.Signbit(x) && whole && y/2 != math.Trunc(y/2):
		return -Pow(-x, y)
	case math.Signbit(x) && (whole || x == 0 || math.IsInf(x, 0)):
		return Pow(-x, y)
	case x < 0:
		return math.NaN()
	}
	if x != 0 && !math.IsInf(x, 0) {
		if log := logPair(x); math.Abs(y*log.hi) < 750 {
			return expPair(log.mul(pair{hi: y}))
		}
	}
	if (x > 1) == (y > 0) {
		return math.Inf(1)
	}
	return 0
}

// pair is the unrounded sum hi+lo. Pow needs it because the exponential
// multiplies the logarithm's relative error by up to 745.
type pair struct{ hi, lo float64 }

var (
	ln2       = pair{math.Ln2, math.Ln2 - 0x1.62e42fefa39efp-1}
	twoThirds = pair{2. / 3, 2./3 - 0x1.5555555555555p-1}
)

func exactSum(a, b float64) pair {
	hi := a + b
	fromB := hi - a
	return pair{hi, (a - (hi - fromB)) + (b - fromB)}
}

func (a pair) add(b pair) pair {
	s := exactSum(a.hi, b.hi)
	return exactSum(s.hi, s.lo+(a.lo+b.lo))
}

// mul may use math.FMA: it rounds once on every device, in software if need be.
func (a pair) mul(b pair) pair {
	hi := float64(a.hi * b.hi)
	return pair{hi, math.FMA(a.hi, b.hi, -hi) + (float64(a.hi*b.lo) + float64(a.lo*b.hi))}
}

// logPair sums log m = 2s + 2s³/3 + 2s⁵/5 + ..., where s = (m-1)/(m+1).
func logPair(x float64) pair {
	m, k := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m, k = m+m, k-1
	}
	d := exactSum(m, 1)
	q := (m - 1) / d.hi
	s := pair{q, (math.FMA(-q, d.hi, m-1) - float64(q*d.lo)) / d.hi}
	s2 := s.mul(s)
	rest := series(s2.hi, 2./5, 2./7, 2./9, 2./11, 2./13, 2./15, 2./17, 2./19, 2./21, 2./23, 2./25)
	tail := s2.mul(s).mul(twoThirds.add(s2.mul(pair{hi: rest})))
	return ln2.mul(pair{hi: float64(k)}).add(s.add(s).add(tail))
}

// expPair sums the Taylor series of what is left after taking out powers of two.
func expPair(x pair) float64 {
	k := math.RoundToEven(x.hi * math.Log2E)
	r := x.add(ln2.mul(pair{hi: -k}))
	rest := series(r.hi, 1./6, 1./24, 1./120, 1./720, 1./5040, 1./40320, 1./362880, 1./3628800,
		1./39916800, 1./479001600, 1./6227020800, 1./87178291200)
	tail := r.mul(r).mul(exactSum(0.5, float64(r.hi*rest)))
	return math.Ldexp(pair{hi: 1}.add(r).add(tail).hi, int(k))
}

// series returns c[0] + c[1]x + c[2]x² + ...
func series(x float64, c ...float64) (sum float64) {
	for i := len(c) - 1; i >= 0; i-- {
		sum = float64(sum*x) + c[i]
	}
	return sum
}
