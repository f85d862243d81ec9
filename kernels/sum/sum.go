// Package sum is a kernel that costs next to nothing, to measure the mesh's overhead.
package sum

import "github.com/covey-mesh/covey/kernels"

// Kernel adds its parameters in the order that the project file lists them.
var Kernel = &kernels.Kernel{
	Name:       "sum",
	Revision:   1,
	Doc:        "Adds its parameters, which may be any numbers. Measures the mesh's overhead.",
	AnyNumbers: true,
	Outputs:    []kernels.Field{{Name: "sum", Type: kernels.Float, Doc: "the sum, added in the order listed"}},
	TaskBytes:  9, // the sum, and the count of errors
	Run:        run,
}

func run(in, out *kernels.Table) {
	sums := out.Columns[0].Floats
	for _, c := range in.Columns {
		for row, v := range c.Floats {
			sums[row] += v
		}
		for row, v := range c.Ints {
			sums[row] += float64(v)
		}
	}
}
