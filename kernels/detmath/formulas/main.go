// Command formulas generates package detmath's functions from the formulas
// that vector code uses, so that the two agree bit for bit.
package main

import (
	"github.com/covey-mesh/covey/kernels/lanes/formula"
	"github.com/covey-mesh/covey/kernels/lanes/gen"
)

func main() {
	gen.Main("detmath",
		function("Exp", "returns e**x", formula.Exp),
		function("Log", "returns the natural logarithm of x", formula.Log),
		function("Cbrt", "returns the cube root of x", formula.Cbrt),
	)
}

func function(name, doc string, of func(formula.Float) formula.Float) gen.Func {
	return gen.Func{Name: name, Doc: doc + ", to about one ulp.", Single: true, Trace: func(f *formula.Func) {
		f.Out("y", of(f.In("x")))
	}}
}
