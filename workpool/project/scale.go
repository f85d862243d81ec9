package project

import (
	"math"
	"math/big"
	"strconv"
)

// A range's ends are taken as the decimals that a person wrote, and its values
// are worked out to about 100 bits before they are rounded. So 0.3 and 1e8 come
// out as if they had been typed. Every operation here is exactly specified, so
// every device gets the same bits. Stored manifests depend on those bits.

// precision is the bits kept while a scale is set up.
const precision = 256

// decimal returns the number that v stands for: the shortest decimal that
// rounds to it, unless it is a round number in binary, such as 2^60.
func decimal(v float64) *big.Rat {
	if big.NewFloat(v).MinPrec() <= 24 {
		return new(big.Rat).SetFloat64(v)
	}
	r, _ := new(big.Rat).SetString(strconv.FormatFloat(v, 'e', -1, 64))
	return r
}

func bigFloat(r *big.Rat) *big.Float {
	return new(big.Float).SetPrec(precision).SetRat(r)
}

func whole(n uint64) *big.Rat {
	return new(big.Rat).SetUint64(n)
}

// wide is a number held as a sum of two floats.
type wide struct{ hi, lo float64 }

func widen(x *big.Float) wide {
	hi, _ := x.Float64()
	lo, _ := new(big.Float).Sub(x, big.NewFloat(hi)).Float64()
	return wide{hi, lo}
}

func (a wide) times(b wide) wide {
	hi := float64(a.hi * b.hi)
	return wide{hi, math.FMA(a.hi, b.hi, -hi) + math.FMA(a.hi, b.lo, float64(a.lo*b.hi))}
}

func (a wide) plus(b wide) wide {
	hi := a.hi + b.hi
	fromB := hi - a.hi
	return wide{hi, (a.hi - (hi - fromB)) + (b.hi - fromB) + (a.lo + b.lo)}
}

// linearScale counts its steps from the value nearest zero, so that no digits cancel.
type linearScale struct {
	origin      int64
	start, step wide
}

func newLinearScale(from, to float64, steps uint64) *linearScale {
	start, step := decimal(from), decimal(to)
	step.Sub(step, start).Quo(step, whole(steps))
	zero, _ := new(big.Rat).Quo(start, step).Float64()
	origin := uint64(min(max(math.Round(-zero), 0), float64(steps)))
	start.Add(start, new(big.Rat).Mul(step, whole(origin)))
	return &linearScale{int64(origin), widen(bigFloat(start)), widen(bigFloat(step))}
}

func (s *linearScale) at(i uint64) float64 {
	v := s.start.plus(s.step.times(wide{hi: float64(int64(i) - s.origin)}))
	return v.hi + v.lo
}

// logScale multiplies its start by one power of the ratio for each hex digit of an index.
type logScale struct {
	start  scaled
	powers [][16]scaled
}

// scaled keeps the binary exponent apart, since a power of the ratio may overflow a float.
type scaled struct {
	mantissa wide
	exponent int
}

func split(x *big.Float) scaled {
	mantissa := new(big.Float)
	exponent := x.MantExp(mantissa)
	return scaled{widen(mantissa), exponent}
}

func newLogScale(from, to float64, steps uint64) *logScale {
	s := &logScale{start: split(bigFloat(decimal(from)))}
	ratio := stepRatio(decimal(from), decimal(to), steps)
	for ; steps > 0; steps /= 16 {
		var powers [16]scaled
		power := bigFloat(whole(1))
		for digit := range powers {
			powers[digit] = split(power)
			power.Mul(power, ratio)
		}
		s.powers, ratio = append(s.powers, powers), power
	}
	return s
}

// stepRatio returns (to/from)^(1/steps): a square root for each binary digit of 1/steps.
func stepRatio(from, to *big.Rat, steps uint64) *big.Float {
	root, ratio := bigFloat(new(big.Rat).Quo(to, from)), bigFloat(whole(1))
	remainder := uint64(1)
	for range 180 {
		if remainder >= steps {
			remainder -= steps
			ratio.Mul(ratio, root)
		}
		remainder *= 2
		root.Sqrt(root)
	}
	return ratio
}

func (s *logScale) at(i uint64) float64 {
	v, exponent := s.start.mantissa, s.start.exponent
	for place := 0; i > 0; place, i = place+1, i/16 {
		power := &s.powers[place][i%16]
		v, exponent = v.times(power.mantissa), exponent+power.exponent
	}
	// Dropping the last, inexact bits lets a tie such as 1e23 round as its literal does.
	return math.Ldexp(v.hi+float64(float32(v.lo)), exponent)
}
