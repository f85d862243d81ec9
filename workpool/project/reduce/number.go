package reduce

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"

	"github.com/covey-mesh/covey/kernels"
)

// number is the same for 3 and 3.0.
type number struct {
	float float64
	// int is exact, if the number is whole.
	int   int64
	whole bool
}

func fromInt(n int64) number { return number{float64(n), n, true} }

func fromFloat(v float64) number {
	n, whole := kernels.Whole(v)
	return number{v, n, whole}
}

func numberAt(c *kernels.Column, row int) (number, bool) {
	switch {
	case c.Floats != nil:
		return fromFloat(c.Floats[row]), true
	case c.Ints != nil:
		return fromInt(c.Ints[row]), true
	case c.Bools != nil && c.Bools[row]:
		return fromInt(1), true
	}
	return fromInt(0), c.Bools != nil
}

func (a number) less(b number) bool {
	if a.whole && b.whole {
		return a.int < b.int
	}
	return a.float < b.float
}

func (a number) compare(b number) int {
	if a.whole && b.whole {
		return cmp.Compare(a.int, b.int)
	}
	return cmp.Compare(a.float, b.float)
}

func (a number) minus(b number) float64 {
	if a.whole && b.whole && a.int^b.int >= 0 { // with one sign, it cannot overflow
		return float64(a.int - b.int)
	}
	return a.float - b.float
}

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

// compensated is Neumaier's sum, which keeps what each addition rounds off.
type compensated struct{ sum, lost float64 }

func (c *compensated) add(v float64) {
	sum := c.sum + v
	if math.Abs(c.sum) >= math.Abs(v) {
		c.lost += c.sum - sum + v
	} else {
		c.lost += v - sum + c.sum
	}
	c.sum = sum
}

// over divides the sum, and then mends the quotient by the exact remainder.
func (c compensated) over(n float64) float64 {
	q := c.sum / n
	if !finite(q) {
		return q
	}
	return q + float64((math.FMA(-q, n, c.sum)+c.lost)/n)
}

// moments is what the sum, mean and deviation of some numbers need.
type moments struct {
	count int64
	// Whole numbers add up exactly in 128 bits, and the others in rest.
	high, low  uint64
	rest       compensated
	fractional bool

	// Welford's method works on distances from the first number, and keeps its
	// squares in a unit that keeps them from overflow and underflow.
	first               number
	mean, squares, unit float64
}

const momentsBytes = 128

func (m *moments) add(v number, spread bool) {
	if m.count++; v.whole {
		var carry uint64
		m.low, carry = bits.Add64(m.low, uint64(v.int), 0)
		m.high += uint64(v.int>>63) + carry
	} else {
		m.rest.add(v.float)
		m.fractional = true
	}
	if !spread {
		return
	}
	if m.count == 1 {
		m.first = v
	}
	x := v.minus(m.first)
	d := x - m.mean
	if d == 0 {
		return
	}
	if math.Abs(d) > m.unit && finite(d) {
		unit := math.Ldexp(1, min(math.Ilogb(d)+1, 1023))
		m.squares, m.unit = float64(m.squares*(m.unit/unit)*(m.unit/unit)), unit
	}
	m.mean += d / float64(m.count)
	m.squares += float64(d / m.unit * ((x - m.mean) / m.unit))
}

// total is the sum of all the numbers.
func (m *moments) total() compensated {
	c, low := m.rest, int64(m.low)
	c.add(math.Ldexp(float64(int64(m.high)-low>>63), 64))
	c.add(float64(low >> 32 << 32))
	c.add(float64(low & math.MaxUint32))
	return c
}

func (m *moments) sum() float64 { return m.total().over(1) }

// exactSum is the sum as an integer of any size, if all the numbers are whole.
func (m *moments) exactSum() cell {
	switch low := int64(m.low); {
	case m.fractional:
		return floatCell(m.sum())
	case int64(m.high) == low>>63:
		return intCell(low)
	}
	n := big.NewInt(int64(m.high))
	return cell{kind: kernels.JSON, text: n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(m.low)).String()}
}

func (m *moments) average() float64 { return m.total().over(float64(m.count)) }

// deviation is that of a sample, so it is NaN for fewer than two numbers.
func (m *moments) deviation() float64 {
	if m.count < 2 {
		return math.NaN()
	}
	return math.Sqrt(m.squares/float64(m.count-1)) * m.unit
}
