package main

import (
	"fmt"
	"slices"

	"github.com/covey-mesh/covey/kernels/lanes/formula"
)

// These formulas are the parts of a Rosenbrock step, whose unknowns are the
// mass fractions other than silicon's. Temperature is not integrated: it
// follows from the composition, so energy is conserved however long the step.
const (
	unknowns = silicon
	// earlierStages is the most stages that a stage builds on.
	earlierStages = 5
)

// weighted sums the earlier stages' changes, with weights that all lanes share.
func weighted(f *formula.Func) []float {
	sums := make([]float, unknowns)
	for n, change := range f.Ins("changes", earlierStages*unknowns) {
		sums[n%unknowns] = sums[n%unknowns].Add(change.Mul(f.Uniform(fmt.Sprint("w", n/unknowns))))
	}
	return sums
}

// shifted adds a change to the mass fractions, and takes it out of silicon.
func shifted(x, change []float) []float {
	x = slices.Clone(x)
	for i := range change {
		x[i] = x[i].Add(change[i])
	}
	x[silicon] = x[silicon].Sub(sum(change...))
	return x
}

func heat(f *formula.Func) {
	change := weighted(f)
	x := shifted(f.Ins("start", isotopes), change)
	// One Newton iteration from the linear guess leaves an error of fourth order.
	m := matter{f.In("lnRho"), f.In("startLnT").Add(dot(change, f.Ins("startWarming", unknowns)...)), property(moles).of(x), f.In("coulomb")}
	e, byT, byIons := m.energy(temperatureAxis.spline(f.Ins("electrons", order), f.In("cell"), m.lnT))
	// The budget is thermal less binding energy, which burning does not change.
	budget, perEnergy := f.In("budget"), inverse(byT)
	lnT := budget.Add(property(binding).of(x)).Sub(e).Mul(perEnergy).Add(m.lnT)
	warming := make([]float, unknowns)
	for i := range warming {
		warming[i] = byIons.Div(m.ions).Mul(-property(moles).overSilicon(i)).Add(property(binding).overSilicon(i)).Mul(perEnergy)
	}
	f.Outs("x", x)
	f.Out("lnT", lnT)
	f.Outs("warming", warming)
	f.Out("charges", property(charges).of(x))
	f.Out("open", makesNickel(x, lnT).Select(1, 0))
}

func linearize(f *formula.Func) {
	x, k, nudged := f.Ins("x", isotopes), f.Ins("k", coefficients), f.Ins("nudged", coefficients)
	warming, byCharges := f.Ins("warming", unknowns), f.Ins("byCharges", links)
	perNudge, perCharges := inverse(f.Uniform("nudge")), inverse(property(charges).of(x))
	var flows [links]flow
	var flowByT, flowByCharges [links]float
	for link := range flows {
		flows[link] = flowOf(link, x, k)
		rise := nudged[link].Sub(k[link]).Mul(flows[link].byForward)
		if link < carbonCarbon {
			rise = rise.Add(nudged[reverse+link].Sub(k[reverse+link]).Mul(flows[link].byReverse))
		}
		flowByT[link] = rise.Mul(perNudge)
		flowByCharges[link] = k[link].Mul(flows[link].byForward).Mul(byCharges[link]).Mul(perCharges)
	}

	// A zone's first step, and the first after the link to nickel opens, has no
	// history to go by, so it may change little.
	rates := gains(func(link int) float { return flows[link].net })
	pace := dot(rates, warming...).Abs().Add(rates[carbon].Abs()).Add(rates[oxygen].Abs()).Add(rates[helium].Abs())
	step, open := f.In("step"), f.In("open")
	step = open.Greater(f.In("wasOpen")).Select(step.Min(formula.Const(1e-3).Div(pace)), step)
	f.Out("step", step)
	f.Out("wasOpen", open)

	// The matrix is 1/(γ step) less the Jacobian, by columns.
	var m [unknowns][]float
	for j := range m {
		m[j] = gains(func(link int) float {
			return flows[link].byFraction[silicon].Sub(flows[link].byFraction[j]).
				Sub(flowByT[link].Mul(warming[j])).Sub(flowByCharges[link].Mul(property(charges).overSilicon(j)))
		})
		m[j][j] = m[j][j].Add(inverse(step.Mul(f.Uniform("gamma"))))
	}
	// Lanes cannot pivot. A pivot near zero spoils the step, which is then rejected.
	for p := range m {
		m[p][p] = inverse(m[p][p])
		for i := p + 1; i < unknowns; i++ {
			m[p][i] = m[p][i].Mul(m[p][p])
			for j := p + 1; j < unknowns; j++ {
				m[j][i] = m[j][i].Sub(m[p][i].Mul(m[j][p]))
			}
		}
	}
	f.Outs("factors", slices.Concat(m[:]...))
}

func solveStage(f *formula.Func) {
	x, k, factors := f.Ins("x", isotopes), f.Ins("k", coefficients), f.Ins("factors", unknowns*unknowns)
	b := gains(func(link int) float { return flowOf(link, x, k).net })
	for i, earlier := range weighted(f) {
		b[i] = b[i].Add(earlier.Mul(inverse(f.In("step"))))
	}
	for j := range b {
		for i := j + 1; i < unknowns; i++ {
			b[i] = b[i].Sub(factors[j*unknowns+i].Mul(b[j]))
		}
	}
	for j := unknowns - 1; j >= 0; j-- {
		b[j] = b[j].Mul(factors[j*unknowns+j])
		for i := range j {
			b[i] = b[i].Sub(factors[j*unknowns+i].Mul(b[j]))
		}
	}
	f.Outs("change", b)
}

func judgeStep(f *formula.Func) {
	// The last stage's change both completes the step and estimates its error.
	x, lnT, last := f.Ins("x", isotopes), f.In("lnT"), f.Ins("last", unknowns)
	stageX, tolerance := f.Ins("stageX", isotopes), f.Uniform("tolerance")
	lastWarming := dot(last, f.Ins("warming", unknowns)...)
	newX, newLnT := shifted(stageX, last), f.In("stageLnT").Add(lastWarming)

	// Errors are relative, above a floor. Temperature and helium count for more:
	// rates go as some twentieth power of the first, and mere traces of the second
	// set the pace at which silicon burns. A NaN spreads through the sum.
	squares := power(lastWarming.Mul(10), 2)
	for i := range newX {
		floor := 2e-2
		if i == helium {
			floor = 1e-5
		}
		wrong := newX[i].Sub(stageX[i]).Abs().Max(newX[i].Neg())
		squares = squares.Add(power(wrong.Div(x[i].Max(newX[i]).Add(floor)), 2))
	}
	// The cut of the electron table holds for about a cell beyond its own.
	leap := newLnT.Sub(lnT).Mul(temperatureAxis.perUnit)
	excess := squares.Sqrt().Div(tolerance).Max(power(leap.Mul(leap), 2))
	// The link to nickel opens or closes between steps, so it is timed by halving.
	step, left := f.In("step"), f.In("left")
	switches := makesNickel(newX, newLnT).Select(1, 0).Equal(f.In("open")).Not()
	late := step.Greater(f.In("duration").Mul(tolerance.Mul(0.05)))
	excess = switches.And(late).Select(excess.Max(10), excess)

	good := excess.AtMost(1)
	var total float
	for i := range newX {
		newX[i] = newX[i].Max(0)
		total = total.Add(newX[i])
	}
	for i := range newX {
		newX[i] = good.Select(newX[i].Mul(inverse(total)), x[i])
	}
	// In a runaway the ideal step keeps shrinking, so that trend is followed (Gustafsson 1994).
	ideal, before := step.Div(excess.Sqrt().Sqrt()), f.In("ideal")
	trend := good.Select(ideal.Div(before).Min(1).Max(0.5), 1)
	next := step.Mul(0.1).Max(ideal.Mul(trend).Mul(0.9)).Min(step.Mul(8))
	left = good.Select(left.Sub(step), left)
	f.Outs("x", newX)
	f.Out("lnT", good.Select(newLnT, lnT))
	f.Out("left", left)
	f.Out("step", next.Min(left))
	f.Out("ideal", good.Select(ideal.Min(step.Mul(3)), before))
}
