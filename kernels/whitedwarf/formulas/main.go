// Command formulas writes the hot loops of the whitedwarf kernel. Units are cgs.
package main

import (
	"github.com/covey-mesh/covey/kernels/lanes/formula"
	"github.com/covey-mesh/covey/kernels/lanes/gen"
)

type float = formula.Float

func main() {
	gen.Main("whitedwarf",
		gen.Func{Name: "equationOfState", Doc: "finds pressure, energy and their slopes in ln ρ and ln T.", Trace: equationOfState},
		gen.Func{Name: "totals", Doc: "returns the moles of ions and the binding energy in a gram.", Trace: totals, Single: true},
		gen.Func{Name: "isochore", Doc: "cuts the electron table at a zone's density, near its temperature.", Trace: isochore},
		gen.Func{Name: "heat", Doc: "finds the composition at a stage of a step, and the temperature that conserves energy.", Trace: heat, Interleave: 2},
		gen.Func{Name: "reactionRates", Doc: "finds the screened rate coefficients, with their powers of density.", Trace: reactionRates},
		gen.Func{Name: "linearize", Doc: "fixes the length of a step and factors its matrix.", Trace: linearize},
		gen.Func{Name: "solveStage", Doc: "finds the change of composition that a stage contributes.", Trace: solveStage},
		gen.Func{Name: "judgeStep", Doc: "takes or rejects a step, and proposes the next.", Trace: judgeStep},
	)
}

// dot returns the sum of a[i]*b[i].
func dot[T formula.Operand](a []float, b ...T) (sum float) {
	for i := range a {
		sum = sum.Add(a[i].Mul(b[i]))
	}
	return sum
}

func inverse(x float) float { return formula.Const(1).Div(x) }

// power returns x**n, for n of 0 or more.
func power(x float, n int) float {
	product := formula.Const(1)
	for range n {
		product = product.Mul(x)
	}
	return product
}
