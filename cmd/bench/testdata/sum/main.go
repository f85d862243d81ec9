// Sum is the peers' task: five floats in, and their sum out.
package main

import "github.com/covey-mesh/covey/kernels/sdk"

type in struct{ A, B, C, D, E float64 }

type out struct{ Sum float64 }

func main() {
	sdk.Run(func(_ *sdk.Task, in in) (out, error) { return out{in.A + in.B + in.C + in.D + in.E}, nil })
}
