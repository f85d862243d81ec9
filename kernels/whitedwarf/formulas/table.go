package main

import "github.com/covey-mesh/covey/kernels/lanes/formula"

// The table in electrons.bin is the Helmholtz free energy per gram of electrons
// and positrons at Ye = 1/2, as a quintic B-spline over ln ρ and ln T. Pressure
// and energy are derivatives of that one function, so they obey thermodynamics
// exactly, which the temperature of degenerate matter depends on.
//
// Its coefficients are little-endian float64s, with ln T varying fastest.
// "go test -update" in this folder writes them.

// order is how many coefficients along each axis bear on one cell.
const order = 6

// An axis divides a logarithm into cells.
type axis struct {
	from, perUnit float64
	cells         int
}

// The table reaches beyond the kernel's range, to leave room for iterations.
var (
	densityAxis     = axis{from: 4.25, perUnit: 4, cells: 95}
	temperatureAxis = axis{from: 6.5, perUnit: 8, cells: 156}
	rowLength       = temperatureAxis.cells + order - 1
)

func (a axis) position(ln float) float { return ln.Sub(a.from).Mul(a.perUnit) }

// cell returns the number of the cell nearest to a logarithm.
func (a axis) cell(ln float) float {
	return a.position(ln).Max(0).Min(a.cells - 1).Floor().Float()
}

// curve is a function's value with its first two derivatives.
type curve struct{ value, slope, bend float }

// spline evaluates the piece that coefficients c define in a cell.
func (a axis) spline(c []float, cell, ln float) curve {
	t := a.position(ln).Sub(cell)
	first := differences(c)
	return curve{
		value: blend(c, t),
		slope: blend(first, t).Mul(a.perUnit),
		bend:  blend(differences(first), t).Mul(a.perUnit * a.perUnit),
	}
}

// blend weights c by the uniform B-splines of that order, which come from the
// recurrence of Cox and de Boor.
func blend(c []float, t float) float {
	weights := []float{formula.Const(1)}
	for degree := 1; degree < len(c); degree++ {
		next := make([]float, degree+1)
		for i, w := range weights {
			w = w.Mul(1 / float64(degree))
			next[i] = next[i].Add(w.Mul(formula.Const(float64(i + 1)).Sub(t)))
			next[i+1] = w.Mul(t.Add(degree - 1 - i))
		}
		weights = next
	}
	return dot(c, weights...)
}

func differences(c []float) (d []float) {
	for i := range c[1:] {
		d = append(d, c[i+1].Sub(c[i]))
	}
	return d
}

// cut returns the coefficients in one temperature cell of the free energy at
// lnRho, and of its two derivatives in ln ρ.
func cut(f *formula.Func, lnRho, temperatureCell float) (value, slope, bend []float) {
	densityCell := densityAxis.cell(lnRho)
	corner := densityCell.Mul(rowLength).Add(temperatureCell).Round()
	var columns [order][]float
	for i := range order {
		for j, c := range f.Lookup("table", corner.Add(i*rowLength), order) {
			columns[j] = append(columns[j], c)
		}
	}
	for _, column := range columns {
		c := densityAxis.spline(column, densityCell, lnRho)
		value, slope, bend = append(value, c.value), append(slope, c.slope), append(bend, c.bend)
	}
	return value, slope, bend
}
