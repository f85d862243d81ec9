package main

import (
	"math"

	"github.com/covey-mesh/covey/kernels/detmath"
	"github.com/covey-mesh/covey/kernels/lanes/formula"
)

// CODATA values.
const (
	boltzmann         = 1.380649e-16
	avogadro          = 6.02214076e23
	electronCharge    = 4.80320471e-10
	radiationConstant = 7.565733e-15
)

// matter is a state of matter. Its parts add up as in Timmes & Arnett 1999.
type matter struct {
	lnRho, lnT float
	ions       float // mol/g
	coulomb    float // 1 or 0
}

// ionTerms returns the ions' NkT per gram, their Coulomb energy u in units of
// it, and du/dlnΓ, by the fit of Yakovlev & Shalybkov 1989.
func (m matter) ionTerms() (nkT, u, slope float) {
	// The mean charge is 1/(2 ions), since Ye is 1/2.
	scale := detmath.Log(electronCharge * electronCharge / (4 * boltzmann) * detmath.Cbrt(4*math.Pi*avogadro/3))
	lnGamma := m.lnRho.Mul(1. / 3).Add(scale).Sub(m.lnT).Sub(formula.Log(m.ions).Mul(5. / 3))
	root := formula.Exp(lnGamma.Mul(0.25))
	gamma := power(root.Mul(root), 2)
	strong := []float{gamma.Mul(-0.898004), root.Mul(0.96786), inverse(root).Mul(0.220703)}
	weak := []float{gamma.Mul(root.Mul(root)).Mul(-0.866025), formula.Exp(lnGamma.Mul(1.9885)).Mul(0.29561)}
	isWeak := lnGamma.Less(0)
	// The published 0.86097 has one more digit here, so that the branches meet.
	u = isWeak.Select(dot(weak, 1, 1), dot(strong, 1, 1, 1).Sub(0.860974))
	slope = isWeak.Select(dot(weak, 1.5, 1.9885), dot(strong, 1, 0.25, -0.25))
	return formula.Exp(m.lnT).Mul(m.ions.Mul(boltzmann * avogadro)), u.Mul(m.coulomb), slope.Mul(m.coulomb)
}

// radiation returns the photons' energy per gram.
func (m matter) radiation() float {
	return formula.Exp(m.lnT.Mul(4).Sub(m.lnRho)).Mul(radiationConstant)
}

// energy returns the energy per gram and its slopes in ln T and ln ions, given
// the electrons' free energy as a curve in ln T.
func (m matter) energy(electrons curve) (e, byT, byIons float) {
	nkT, u, slope := m.ionTerms()
	perIon := u.Add(1.5)
	e = nkT.Mul(perIon).Add(m.radiation()).Sub(electrons.slope).Add(electrons.value)
	byT = nkT.Mul(perIon.Sub(slope)).Add(m.radiation().Mul(4)).Add(electrons.slope.Sub(electrons.bend))
	return e, byT, nkT.Mul(perIon.Sub(slope.Mul(5. / 3)))
}

func equationOfState(f *formula.Func) {
	m := matter{f.In("lnRho"), f.In("lnT"), f.In("ions"), f.In("coulomb")}
	cell := temperatureAxis.cell(m.lnT)
	inT := func(c []float) curve { return temperatureAxis.spline(c, cell, m.lnT) }
	value, slope, bend := cut(f, m.lnRho, cell)
	e, eByT, _ := m.energy(inT(value))
	nkT, u, uSlope := m.ionTerms()
	rho, photons, ions := formula.Exp(m.lnRho), m.radiation().Mul(1./3), nkT.Mul(u.Mul(1./3).Add(1))
	degenerate := inT(slope).value.Add(ions)
	f.Out("rho", rho)
	f.Out("e", e)
	f.Out("eByT", eByT)
	f.Out("p", degenerate.Add(photons).Mul(rho))
	f.Out("pByRho", degenerate.Add(inT(bend).value).Add(nkT.Mul(uSlope).Mul(1./9)).Mul(rho))
	f.Out("pByT", inT(slope).slope.Add(ions).Sub(nkT.Mul(uSlope).Mul(1./3)).Add(photons.Mul(4)).Mul(rho))
}

func isochore(f *formula.Func) {
	cell := temperatureAxis.cell(f.In("lnT"))
	value, _, _ := cut(f, f.In("lnRho"), cell)
	f.Out("cell", cell)
	f.Outs("electrons", value)
}
