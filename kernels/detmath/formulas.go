package detmath

import "math"

// Exp returns e**x.
func Exp(x float64) float64 {
	if math.IsNaN(x) {
		return x
	}
	return expPair(pair{hi: max(-750, min(x, 750))})
}

// Log returns the natural logarithm of x.
func Log(x float64) float64 {
	switch {
	case x == 0:
		return math.Inf(-1)
	case x > 0 && x <= math.MaxFloat64:
		return logPair(x).hi
	}
	return math.Sqrt(x)
}

// Cbrt returns the cube root of x.
func Cbrt(x float64) float64 {
	if x == 0 || math.IsNaN(x-x) {
		return x
	}
	return math.Copysign(expPair(logPair(math.Abs(x)).mul(twoThirds).mul(pair{hi: 0.5})), x)
}
