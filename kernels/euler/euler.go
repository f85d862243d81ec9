// Package euler is a kernel that estimates e by Monte Carlo: on average, it
// takes e uniform numbers for their sum to pass 1.
package euler

//go:generate go run ./formulas

import (
	"math/bits"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/detmath"
)

const (
	maxTrials = 1_000_000_000_000
	badTrials = "trials must be from 1 to 1e12"

	// A task shares its trials among streams of random numbers, so that even a
	// lone task fills the lanes. Streams double until each has under
	// splitTrials. These two numbers are part of the revision.
	maxDoublings = 5
	splitTrials  = 512
)

// Kernel runs a number of trials from a seed.
var Kernel = &kernels.Kernel{
	Name:     "euler",
	Revision: 1,
	Doc:      "Estimates e as the mean count of uniform numbers needed for their sum to pass 1.",
	Params: []kernels.Param{
		{Field: kernels.Field{Name: "seed", Type: kernels.Int, Doc: "distinct seeds give independent estimates"}, Default: int64(0)},
		{Field: kernels.Field{Name: "trials", Type: kernels.Int, Doc: "how many sums, from 1 to 1e12"}, Required: true},
	},
	Outputs: []kernels.Field{
		{Name: "draws", Type: kernels.Int, Doc: "the numbers drawn in all trials"},
		{Name: "estimate", Type: kernels.Float, Doc: "draws / trials"},
	},
	TaskBytes: 64,
	Run:       run,
}

func run(in, out *kernels.Table) {
	seeds, trials := in.Column("seed").Ints, in.Column("trials").Ints
	draws, estimates := out.Columns[0].Ints, out.Columns[1].Floats
	p := pool{totals: draws}
	for row, n := range trials {
		if n < 1 || n > maxTrials {
			out.Fail(row, badTrials)
			continue
		}
		key := detmath.Random(uint64(seeds[row]), 0)
		doublings := min(maxDoublings, bits.Len64(uint64(n/splitTrials)))
		for stream := range int64(1) << doublings {
			p.add(row, key, uint64(stream), (n+stream)>>doublings)
		}
	}
	p.drain()
	for row, n := range trials {
		estimates[row] = float64(draws[row]) / float64(n)
	}
}
