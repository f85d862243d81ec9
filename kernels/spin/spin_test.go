package spin

import (
	"fmt"
	"slices"
	"testing"

	"github.com/covey-mesh/covey/kernels"
)

func tasks(starts, rounds []int64) *kernels.Table {
	return &kernels.Table{Rows: len(rounds), Columns: []kernels.Column{
		{Field: Kernel.Params[0].Field, Ints: starts}, {Field: Kernel.Params[1].Field, Ints: rounds},
	}}
}

// 6457827717110365317 is the first number of Vigna's splitmix64.c, seeded with 1234567.
func TestEachRoundHashesTheOneBefore(t *testing.T) {
	const first = 6457827717110365317
	hashes := Kernel.Compute(tasks([]int64{1234567, 1234567, 1234567, first}, []int64{0, 1, 1000, 999})).Columns[0].Ints
	if hashes[0] != 1234567 || hashes[1] != first%(1<<53) || hashes[2] != hashes[3] {
		t.Errorf("hashes are %v", hashes)
	}
}

func TestRoundsOutOfRangeFailOnlyTheirTask(t *testing.T) {
	out := Kernel.Compute(tasks(make([]int64, 3), []int64{-1, 5, maxRounds + 1}))
	if want := []string{badRounds, "", badRounds}; !slices.Equal(out.Errors, want) {
		t.Errorf("errors are %q, want %q", out.Errors, want)
	}
}

func BenchmarkSpin(b *testing.B) {
	for _, rounds := range []int64{100_000, 1_000_000} {
		b.Run(fmt.Sprint("rounds=", rounds), func(b *testing.B) {
			for b.Loop() {
				Kernel.Compute(tasks([]int64{0}, []int64{rounds}))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(rounds), "ns/round")
		})
	}
}
