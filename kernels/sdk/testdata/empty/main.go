// Empty does as little as a kernel can, and takes no steps.
package main

import "github.com/covey-mesh/covey/kernels/sdk"

type in struct{ A, B float64 }

type out struct{ Sum float64 }

func main() {
	sdk.Run(func(_ *sdk.Task, in in) (out, error) { return out{in.A + in.B}, nil })
}
