package search

import (
	"math/bits"

	"github.com/covey-mesh/covey/kernels/detmath"
)

// random draws from one SplitMix64 sequence.
type random struct{ seed, drawn uint64 }

func (r *random) next() uint64 {
	r.drawn++
	return detmath.Random(r.seed, r.drawn-1)
}

// uniform is from 0 up to 1.
func (r *random) uniform() float64 { return float64(float64(r.next()>>11) * 0x1p-53) }

// below is from 0 up to n.
func (r *random) below(n int) int {
	high, _ := bits.Mul64(r.next(), uint64(n))
	return int(high)
}

// bell is close to a standard normal number.
func (r *random) bell() float64 {
	return float64(2 * (r.uniform() + r.uniform() + r.uniform() - 1.5))
}

// cauchy is the slope of a random point in a half disc.
func (r *random) cauchy() float64 {
	for {
		x, y := 1-r.uniform(), float64(2*r.uniform())-1
		if float64(x*x)+float64(y*y) <= 1 {
			return y / x
		}
	}
}
