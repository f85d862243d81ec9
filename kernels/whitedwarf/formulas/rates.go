package main

import (
	"math"

	"github.com/covey-mesh/covey/kernels/lanes/formula"
)

// t9 is a temperature in units of 1e9 K.
type t9 struct{ ln float }

// pow returns the temperature to a power, which is a whole number of sixths.
func (t t9) pow(p float64) float {
	root := formula.Exp(t.ln.Mul(1. / 6))
	if p < 0 {
		root = inverse(root)
	}
	product := formula.Const(1)
	for n := int(math.Round(6 * math.Abs(p))); n > 0; n, root = n/2, root.Mul(root) {
		if n%2 == 1 {
			product = product.Mul(root)
		}
	}
	return product
}

// exp is e**x to 1e-8, at half the cost of formula.Exp. It stops short of
// overflow, and far short of the subnormal numbers, which are slow.
func exp(x float) float {
	const biased = 0x1.8p52 + 1023 // adding it rounds, and leaves an exponent in the low bits
	x = x.Mul(math.Log2E).Max(-330).Min(1000)
	rounded := x.Add(biased)
	taylor := []float64{1}
	for n := range 7 {
		taylor = append(taylor, taylor[n]*math.Ln2/float64(n+1))
	}
	return formula.Polynomial(x.Sub(rounded.Sub(biased)), taylor...).Mul(rounded.Bits().Shl(52).AsFloat())
}

// resonance returns scale t**p exp(-energy/t).
func (t t9) resonance(scale, p, energy float64) float {
	return exp(t.pow(-1).Mul(-energy)).Mul(t.pow(p).Mul(scale))
}

// tunnelling returns scale t**p exp(-barrier/∛t - (t/cutoff)²).
func (t t9) tunnelling(scale, p, barrier, cutoff float64) float {
	return exp(t.pow(-1. / 3).Mul(-barrier).Sub(t.pow(2).Mul(1 / (cutoff * cutoff)))).Mul(t.pow(p).Mul(scale))
}

// series is a polynomial in ∛t.
func (t t9) series(c ...float64) float { return formula.Polynomial(t.pow(1./3), c...) }

// heavyIons returns the cube root of s = t/(1 + damping t), and the part of a
// heavy-ion rate that is s**(5/6) t**-1.5.
func (t t9) heavyIons(damping float64) (root, factor float) {
	root = formula.Cbrt(t.pow(1).Div(t.pow(1).Mul(damping).Add(1)))
	return root, root.Mul(root).Mul(root.Sqrt()).Mul(t.pow(-1.5))
}

func sum(terms ...float) (total float) {
	for _, term := range terms {
		total = total.Add(term)
	}
	return total
}

// captureRates returns the unscreened rates of helium capture, most of them
// from Caughlan & Fowler 1988. That for siliconToNickel is calcium's.
func captureRates(t t9) (r [carbonCarbon]float) {
	twoHelium := t.resonance(7.40e5, -1.5, 1.0663).
		Add(t.tunnelling(4.164e9, -2./3, 13.49, 0.098).Mul(t.series(1, 0.031, 8.009, 1.732, 49.883, 27.426)))
	beryllium := t.resonance(130, -1.5, 3.3364).
		Add(t.tunnelling(2.510e7, -2./3, 23.57, 0.235).Mul(t.series(1, 0.018, 5.249, 0.650, 19.176, 6.034)))
	r[tripleAlpha] = twoHelium.Mul(beryllium).Mul(2.90e-16).Add(t.resonance(1.35e-8, -1.5, 24.811))

	damping := func(c float64) float { return power(t.pow(-2./3).Mul(c).Add(1), 2) }
	r[carbonAlpha] = sum(
		t.tunnelling(1.04e8, -2, 32.120, 3.496).Div(damping(0.0489)),
		exp(t.pow(-1./3).Mul(-32.120)).Mul(t.pow(-2).Mul(1.76e8)).Div(damping(0.2654)),
		t.resonance(1.25e3, -1.5, 27.499), t.resonance(1.43e-2, 5, 15.541),
	).Mul(1.7)

	r[oxygenAlpha] = sum(t.tunnelling(9.37e9, -2./3, 39.757, 1.586),
		t.resonance(62.1, -1.5, 10.297), t.resonance(538, -1.5, 12.226), t.resonance(13, 2, 20.093))

	r[neonAlpha] = sum(
		t.tunnelling(4.11e11, -2./3, 46.766, 2.219).Mul(t.series(1, 0.009, 0.882, 0.055, 0.749, 0.119)),
		t.resonance(5.27e3, -1.5, 15.869), t.resonance(6.51e3, 0.5, 16.223),
		t.resonance(4.21, -1.5, 9.115), t.resonance(3.2, -2./3, 9.383),
	).Div(t.resonance(5, 0, 18.960).Add(1))

	r[magnesiumAlpha] = sum(
		t.resonance(47.8, -1.5, 13.506), t.resonance(2.38e3, -1.5, 15.218), t.resonance(247, 1.5, 15.147),
		t.resonance(1.72e-10, -1.5, 5.028), t.resonance(1.25e-4, -1.5, 7.929), t.resonance(2.43, -1, 11.523),
	).Div(t.resonance(5, 0, 15.882).Add(1))

	barrier := formula.Polynomial(t.pow(1).Min(10), 1, 1.650e-2, 5.973e-3, -3.889e-4).Mul(-76.435)
	r[siliconToNickel] = exp(barrier.Mul(t.pow(-1. / 3))).Mul(t.pow(-2. / 3).Mul(4.66e24))
	return r
}

// fusionRates returns the rates of the links from carbonCarbon on. In cold,
// dense matter both barrier and screening are beyond exp's range, so they
// share one exponent.
func fusionRates(t t9, screening []float) []float {
	root, factor := t.heavyIons(0.0396)
	exponent := formula.Const(-84.165).Div(root).Sub(t.pow(3).Mul(2.12e-3))
	cc := exp(exponent.Add(screening[carbonCarbon])).Mul(factor.Mul(4.27e26))

	root, factor = t.heavyIons(0.055)
	square := root.Mul(root)
	divisor := exp(power(square, 3).Mul(-0.18)).Add(exp(square.Mul(2.562)).Mul(1.06e-3))
	co := exp(formula.Const(-106.594).Div(root).Add(screening[carbonOxygen])).Mul(factor.Mul(1.72e31)).Div(divisor)

	exponent = dot([]float{t.pow(-1. / 3), t.pow(2. / 3), t.pow(4. / 3), t.pow(2)}, -135.93, -0.629, -0.445, 0.0103)
	oo := exp(exponent.Add(screening[oxygenOxygen])).Mul(t.pow(-2. / 3).Mul(7.10e36))
	return []float{cc, t.pow(1).Less(0.5).Select(0, co), oo}
}

func reactionRates(f *formula.Func) {
	rho, lnRho, lnT := f.In("rho"), f.In("lnRho"), f.In("lnT").Add(f.Uniform("nudge"))
	t := t9{lnT.Sub(9 * math.Ln10)}
	p := newPlasma(lnRho, t, f.In("charges"), f.In("screening"))
	screening, byCharges := make([]float, links), make([]float, links)
	for link, pairs := range collidingNuclei {
		for _, pair := range pairs {
			h, slope := p.screen(pair[0], pair[1])
			screening[link], byCharges[link] = screening[link].Add(h), byCharges[link].Add(slope)
		}
	}

	k, captures := make([]float, coefficients), captureRates(t)
	for link, ratio := range [carbonCarbon]float{
		tripleAlpha:     t.resonance(2.00e20, 3, 84.424),
		carbonAlpha:     t.resonance(5.13e10, 1.5, 83.111),
		oxygenAlpha:     t.resonance(5.65e10, 1.5, 54.937),
		neonAlpha:       t.resonance(6.01e10, 1.5, 108.059),
		magnesiumAlpha:  t.resonance(6.27e10, 1.5, 115.862),
		siliconToNickel: exp(t.pow(-1).Mul(-274.12 - 59.510).Add(74.914)).Mul(t.pow(6).Mul(6.843e10)).Div(power(rho, 3)),
	} {
		k[link], k[reverse+link] = captures[link].Mul(rho).Mul(exp(screening[link])), captures[link].Mul(ratio)
	}
	for i, rate := range fusionRates(t, screening) {
		k[carbonCarbon+i] = rate.Mul(rho)
	}
	k[tripleAlpha] = k[tripleAlpha].Mul(rho.Mul(1. / 6))
	k[carbonCarbon], k[oxygenOxygen] = k[carbonCarbon].Mul(0.5), k[oxygenOxygen].Mul(0.5)
	// Calcium is taken to be in equilibrium with silicon and three heliums.
	calcium := exp(t.pow(-1).Mul(239.42).Sub(74.741)).Mul(t.pow(-4.5)).Mul(power(rho, 3))
	open := f.In("open").Greater(0)
	k[siliconToNickel] = open.Select(k[siliconToNickel].Mul(calcium), 0)
	k[reverse+siliconToNickel] = open.Select(k[reverse+siliconToNickel], 0)
	f.Outs("k", k)
	f.Outs("byCharges", byCharges)
}
