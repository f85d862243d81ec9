package main

import (
	"math"

	"github.com/covey-mesh/covey/kernels/detmath"
	"github.com/covey-mesh/covey/kernels/lanes/formula"
)

// collidingNuclei lists the charges of the pairs that must meet in each link.
var collidingNuclei = [links][][2]float64{
	tripleAlpha:     {{2, 2}, {2, 4}},
	carbonAlpha:     {{2, 6}},
	oxygenAlpha:     {{2, 8}},
	neonAlpha:       {{2, 10}},
	magnesiumAlpha:  {{2, 12}},
	siliconToNickel: {{2, 20}},
	carbonCarbon:    {{6, 6}},
	carbonOxygen:    {{6, 8}},
	oxygenOxygen:    {{8, 8}},
}

// plasma holds what screening needs that is the same for every pair of nuclei.
type plasma struct {
	t          t9
	weak       float // the weak-screening exponent of two unit charges
	lnG, rootG float // the logarithm and fourth root of the electrons' coupling
	on         float // 1 or 0
}

func newPlasma(lnRho float, t t9, charges, on float) plasma {
	lnG := lnRho.Mul(1. / 3).Add(detmath.Log(2.27493e-4 / detmath.Cbrt(2))).Sub(t.ln)
	rootG := formula.Exp(lnG.Mul(0.25))
	// ρ/T³ is a multiple of the coupling's cube.
	scale := 1.88e8 * math.Sqrt(2/(2.27493e5*2.27493e5*2.27493e5))
	return plasma{t, power(rootG.Mul(rootG), 3).Mul(charges.Sqrt()).Mul(scale), lnG, rootG, on}
}

// screen returns the logarithm of the factor by which the plasma speeds up a
// reaction, and its slope in ln charges. It blends the weak limit of Graboske
// et al. 1973 into the strong one of Alastuey & Jancovici 1978.
func (p plasma) screen(z1, z2 float64) (h, slope float) {
	excess := func(e float64) float64 { return detmath.Pow(z1+z2, e) - detmath.Pow(z1, e) - detmath.Pow(z2, e) }
	reduced := z1 * z2 / (z1 + z2)
	pair := z1 * z2 * detmath.Cbrt(2/(z1+z2))
	tau9 := 4.248719 / 3 * detmath.Cbrt(2*reduced*z1*z1*z2*z2)
	tau := p.t.pow(-1. / 3).Mul(tau9)

	// The fit ends where b reaches 1.6.
	limit := 1.6 * tau9 / pair
	lnG := p.lnG.Min(p.t.ln.Mul(-1. / 3).Add(detmath.Log(limit)))
	rootG := p.rootG.Min(p.t.pow(-1. / 6).Sqrt().Mul(detmath.Pow(limit, 0.25)))
	g := power(rootG.Mul(rootG), 2)
	coupling := g.Mul(pair)
	b := g.Mul(p.t.pow(1. / 3)).Mul(pair / tau9)
	cube := power(b, 3)

	classical := dot([]float{g, rootG, lnG}, 0.896434*excess(5./3), -3.44740*excess(5./12), -0.5551).
		Sub(float64(0.5551*5/3*detmath.Log(reduced)) + 2.996)
	quantum := tau.Mul(formula.Polynomial(b, 5./32, -0.014, -0.0128)).
		Add(coupling.Mul(b).Mul(formula.Polynomial(b, 0.0055, -0.0098, 0.0048))).Mul(cube)
	// This series is -ln(1-z) to 2e-6.
	z := cube.Mul(0.0562).Min(0.23)
	strong := classical.Sub(quantum).Sub(formula.Polynomial(z, 1, 1./2, 1./3, 1./4, 1./5, 1./6, 1./7).Mul(z))

	share := coupling.Sub(0.3).Mul(2).Max(0).Min(1)
	weak := p.weak.Mul(z1 * z2).Mul(formula.Const(1).Sub(share))
	h = strong.Mul(share).Add(weak).Max(0).Mul(p.on)
	return h, h.Greater(0).Select(weak.Mul(0.5), 0)
}
