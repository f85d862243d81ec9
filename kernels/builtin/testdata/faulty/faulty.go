// Package faulty holds the mistakes that the portability checks must catch.
package faulty

import (
	m "math"
	"math/cmplx"
	"math/rand/v2"
)

func Fused(x, y, z float64) float64 { return x*y + z }

func FusedAcrossLines(x, y, z float64) float64 {
	product := x * y
	return z - product
}

func Sound(x, y, z float64) float64 { return float64(x*y) + m.FMA(x, y, z) + m.Sqrt(m.Pi) }

func Unportable(r *rand.Rand, x float64) float64 { return m.Exp(x) + r.NormFloat64() + cmplx.Abs(1i) }
