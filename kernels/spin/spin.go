// Package spin is a kernel that keeps a core busy for a chosen time.
package spin

import (
	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/detmath"
)

const (
	maxRounds = 1_000_000_000_000
	badRounds = "rounds must be from 0 to 1e12"
)

// Kernel runs a chain in which each hash needs the one before, so that its
// time is linear in the rounds and touches no memory.
var Kernel = &kernels.Kernel{
	Name:     "spin",
	Revision: 1,
	Doc:      "Runs a serial hash chain. A CPU load of chosen length.",
	Params: []kernels.Param{
		{Field: kernels.Field{Name: "i", Type: kernels.Int, Doc: "the start of the chain"}, Default: int64(0)},
		{Field: kernels.Field{Name: "rounds", Type: kernels.Int, Doc: "the length of the chain, from 0 to 1e12"}, Required: true},
	},
	Outputs:   []kernels.Field{{Name: "hash", Type: kernels.Int, Doc: "the low 53 bits of the chain's end"}},
	TaskBytes: 64,
	Run:       run,
}

func run(in, out *kernels.Table) {
	starts, hashes := in.Column("i").Ints, out.Columns[0].Ints
	for row, rounds := range in.Column("rounds").Ints {
		if rounds < 0 || rounds > maxRounds {
			out.Fail(row, badRounds)
			continue
		}
		h := uint64(starts[row])
		for range rounds {
			h = detmath.Random(h, 0)
		}
		// Readers that hold JSON numbers as floats keep 53 bits exactly.
		hashes[row] = int64(h % (1 << 53))
	}
}
