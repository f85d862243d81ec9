// Command formulas generates package euler's inner loop.
package main

import (
	"github.com/covey-mesh/covey/kernels/lanes/formula"
	"github.com/covey-mesh/covey/kernels/lanes/gen"
)

func main() {
	gen.Main("euler", gen.Func{Name: "draw", Doc: "takes 16 numbers from each stream.", Trace: draw, Interleave: 2})
}

// draw sums in fixed point, with 2**63 as 1. That needs no rounding, and no
// branch for a scalar CPU to mispredict.
func draw(f *formula.Func) {
	s0, s1, s2, s3 := f.InInt("s0"), f.InInt("s1"), f.InInt("s2"), f.InInt("s3")
	sum, balance, draws := f.InInt("sum"), f.InInt("balance"), f.InInt("draws")
	for range 16 {
		// This is Blackman and Vigna's xoshiro256+.
		uniform, shifted := s0.Add(s3).Shr(1), s1.Shl(17)
		s2, s3 = s2.Xor(s0), s3.Xor(s1)
		s0, s1, s2, s3 = s0.Xor(s3), s1.Xor(s2), s2.Xor(shifted), s3.Rotl(45)

		// The balance is negative, and draws count, while trials are owed.
		draws = draws.Add(balance.Shr(63))
		sum = sum.Add(uniform)
		passed := sum.Shr(63)
		sum, balance = sum.And(passed.Sub(1)), balance.Add(passed)
	}
	f.OutInt("s0", s0)
	f.OutInt("s1", s1)
	f.OutInt("s2", s2)
	f.OutInt("s3", s3)
	f.OutInt("sum", sum)
	f.OutInt("balance", balance)
	f.OutInt("draws", draws)
}
