package project

import (
	"math"
	"math/big"

	"github.com/covey-mesh/covey/kernels"
)

// sweep is a range while it is read. Its numbers are exact.
type sweep struct {
	*value
	typ      kernels.Type
	log      bool
	from, to *big.Rat
	// steps is one less than the count of values.
	steps uint64
}

func readRange(a *Axis, v *value) error {
	switch a.Type {
	case kernels.Bool:
		return v.wrongType("true, false or a list of them")
	case kernels.Text:
		return v.wrongType("text or a list of texts")
	}
	if err := rangeKeys.check(v); err != nil {
		return err
	}
	s := &sweep{value: v, typ: a.Type}
	if a.Type == anyNumber {
		s.typ = numberType(v.child("from"), v.child("to"), v.child("step"))
	}
	if err := s.readEnds(); err != nil {
		return err
	}
	if err := s.readSteps(a.Type); err != nil {
		return err
	}
	a.Kind, a.Count = Linear, s.steps+1
	if s.typ == kernels.Int {
		if s.fillInts(a) {
			return nil
		}
		if a.Type == kernels.Int {
			return v.errorf("must be whole numbers, but %d values from %.60s to %.60s are not all whole; give a step or a list",
				a.Count, v.child("from").text, v.child("to").text)
		}
		if _, err := readEach([]*value{v.child("from"), v.child("to")}, (*value).asFloat); err != nil {
			return err
		}
	}
	return s.fillFloats(a)
}

func (s *sweep) number(v *value) (*big.Rat, error) {
	if s.typ == kernels.Int {
		n, err := v.asInt()
		return big.NewRat(n, 1), err
	}
	f, err := v.asFloat()
	return decimal(f), err
}

func (s *sweep) readEnds() (err error) {
	for _, end := range []string{"from", "to"} {
		if s.child(end) == nil {
			return s.errorf("is a range with no %q", end)
		}
	}
	from, to := s.child("from"), s.child("to")
	if s.from, err = s.number(from); err != nil {
		return err
	}
	if s.to, err = s.number(to); err != nil {
		return err
	}
	if log := s.child("log"); log != nil {
		if s.log, err = log.asBool(); err != nil {
			return err
		}
	}
	switch {
	case s.from.Cmp(s.to) > 0:
		return s.errorf("is a backward range: from = %.60s is above to = %.60s", from.text, to.text)
	case s.log && s.from.Sign()*s.to.Sign() <= 0:
		return s.errorf("is a logarithmic range from %.60s to %.60s, which cannot reach or cross zero", from.text, to.text)
	}
	return nil
}

func (s *sweep) readSteps(declared kernels.Type) error {
	count, step := s.child("count"), s.child("step")
	switch {
	case count != nil && step != nil:
		return s.errorf(`has both "count" and "step"; keep one`)
	case count != nil:
		return s.readCount(count)
	case step != nil:
		size, err := s.number(step)
		switch {
		case err != nil:
			return err
		case !s.log && size.Sign() <= 0:
			return step.wrongType("above zero")
		case !s.log:
			return s.addSteps(size)
		case size.Cmp(whole(1)) <= 0:
			return step.wrongType("above 1 in a logarithmic range, where it is the factor between values")
		}
		return s.multiplySteps(size)
	}
	// A float parameter's 1e7 to 1e9 has more likely lost its count than means every integer.
	integers := numberType(s.child("from"), s.child("to")) == kernels.Int || declared != kernels.Float && s.from.IsInt() && s.to.IsInt()
	if s.log || !integers {
		return s.errorf(`is a range that needs "count" or "step"`)
	}
	return s.addSteps(whole(1))
}

func (s *sweep) readCount(count *value) error {
	n, err := count.asInt()
	single := s.from.Cmp(s.to) == 0
	switch {
	case err != nil:
		return err
	case n < 1:
		return count.errorf("is %d, which makes an empty range", n)
	case n == 1 && !single:
		return count.errorf("is 1, but a range includes both its ends; give 2 or more, or a single value")
	case n > 1 && single:
		return count.errorf(`is %d, but the range is empty: "from" and "to" are equal`, n)
	}
	return s.setSteps(big.NewInt(n - 1))
}

func (s *sweep) setSteps(steps *big.Int) error {
	if !steps.IsUint64() || steps.Uint64() >= maxTasks {
		return s.errorf("makes too many tasks: its %.3g values are over the limit of 10^15", new(big.Float).SetInt(steps))
	}
	s.steps = steps.Uint64()
	return nil
}

// slack is the share of a step by which one like 0.3333333333333333 may miss the end and still hit it.
// A whole step is allowed only the rounding of its powers.
func slack(step *big.Rat) *big.Rat {
	if step.IsInt() {
		return decimal(1e-40)
	}
	return big.NewRat(1, 1e9)
}

// addSteps counts the steps that fit, and moves the end to the last of them.
func (s *sweep) addSteps(step *big.Rat) error {
	fit := new(big.Rat).Sub(s.to, s.from)
	fit.Quo(fit, step).Add(fit, slack(step))
	steps := new(big.Int).Quo(fit.Num(), fit.Denom())
	if err := s.setSteps(steps); err != nil {
		return err
	}
	if over := fit.Sub(fit, whole(s.steps)); over.Sub(over, slack(step)).Cmp(slack(step)) > 0 {
		s.to.Mul(step, whole(s.steps)).Add(s.to, s.from)
	}
	return nil
}

// multiplySteps is addSteps for a logarithmic range.
func (s *sweep) multiplySteps(factor *big.Rat) error {
	span := new(big.Rat).Quo(s.to, s.from)
	if s.from.Sign() < 0 {
		span.Inv(span)
	}
	margin := new(big.Rat).Sub(factor, whole(1))
	margin.Mul(margin, slack(factor)).Add(margin, whole(1))
	limit := bigFloat(new(big.Rat).Mul(span, margin))

	squares := []*big.Float{bigFloat(factor)}
	for last := squares[0]; last.Cmp(limit) <= 0; {
		last = new(big.Float).Mul(last, last)
		squares = append(squares, last)
	}
	steps, power := new(big.Int), bigFloat(whole(1))
	for bit := len(squares) - 1; bit >= 0; bit-- {
		if next := new(big.Float).Mul(power, squares[bit]); next.Cmp(limit) <= 0 {
			steps, power = steps.SetBit(steps, bit, 1), next
		}
	}
	if reached, _ := power.Rat(nil); reached.Cmp(span.Quo(span, margin)) < 0 {
		if s.from.Sign() < 0 {
			reached.Inv(reached)
		}
		s.to.Mul(s.from, reached)
	}
	return s.setSteps(steps)
}

// fillInts reports whether every value is a whole number, and if so stores them.
func (s *sweep) fillInts(a *Axis) bool {
	ints := []int64{s.from.Num().Int64()}
	switch {
	case s.steps == 0:
		a.Kind = List
	case s.log:
		// No longer run of integers has even ratios.
		if s.steps >= 64 {
			return false
		}
		v, ratio := bigFloat(s.from), stepRatio(s.from, s.to, s.steps)
		for range s.steps {
			// At 100 bits, only a whole number rounds to one.
			rounded := new(big.Float).SetPrec(100).Set(v.Mul(v, ratio))
			if !rounded.IsInt() {
				return false
			}
			n, _ := rounded.Int64()
			ints = append(ints, n)
		}
		a.Kind = List
	default:
		ints = append(ints, s.to.Num().Int64())
		if uint64(ints[1]-ints[0])%s.steps != 0 {
			return false
		}
	}
	a.Type, a.Ints = kernels.Int, ints
	a.prepare()
	return true
}

func (s *sweep) fillFloats(a *Axis) error {
	from, _ := s.from.Float64()
	to, _ := s.to.Float64()
	a.Type = kernels.Float
	if s.steps == 0 {
		a.Kind, a.Floats = List, []float64{from}
		return nil
	}
	if s.log {
		a.Kind = Logarithmic
	}
	a.Floats = []float64{from, to}
	// Below one float's spacing, neighbouring tasks would be the same task.
	largest := max(-from, to)
	fine := new(big.Rat).SetFloat64(largest - math.Nextafter(largest, 0))
	if from == to || fine.Mul(fine, whole(s.steps)).Cmp(new(big.Rat).Sub(s.to, s.from)) > 0 {
		return s.errorf("has %d values, too close together for floats to tell apart", a.Count)
	}
	a.prepare()
	return nil
}
