package euler

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"testing"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/detmath"
	"github.com/covey-mesh/covey/kernels/lanes"
)

// tasks has a row for each count of trials, with seeds from 0 up.
func tasks(trials ...int64) *kernels.Table {
	in := kernels.NewTable([]kernels.Field{Kernel.Params[0].Field, Kernel.Params[1].Field}, len(trials))
	for row := range trials {
		in.Columns[0].Ints[row] = int64(row)
	}
	in.Columns[1].Ints = trials
	return in
}

// plainLoop is the kernel as a plain loop: the reference for results and for speed.
func plainLoop(seed, trials int64) (draws int64) {
	key, streams := detmath.Random(uint64(seed), 0), uint64(1)
	for streams < 32 && uint64(trials)/streams >= 512 {
		streams *= 2
	}
	for i := range streams {
		s0, s1, s2, s3 := detmath.Random(key, 4*i), detmath.Random(key, 4*i+1), detmath.Random(key, 4*i+2), detmath.Random(key, 4*i+3)
		var sum uint64
		for owed := (uint64(trials) + i) / streams; owed > 0; draws++ {
			sum += (s0 + s3) >> 1
			s0, s1, s2, s3 = s0^s3^s1, s1^s2^s0, s2^s0^s1<<17, bits.RotateLeft64(s3^s1, 45)
			passed := sum >> 63
			owed -= passed
			sum &= passed - 1
		}
	}
	return draws
}

func TestEveryPathCountsWhatAPlainLoopCounts(t *testing.T) {
	trials := slices.Repeat([]int64{1, 2, 7, 100, 511, 512, 513, 3000, 16385, 40001}, 5)
	for path := range lanes.Each {
		out := Kernel.Compute(tasks(trials...))
		for row, n := range trials {
			want := plainLoop(int64(row), n)
			if draws, e := out.Columns[0].Ints[row], out.Columns[1].Floats[row]; draws != want || e != float64(want)/float64(n) {
				t.Errorf("%s: seed %d, %d trials: %d draws and estimate %v, want %d draws", path, row, n, draws, e, want)
			}
		}
	}
}

// The count exceeds n with probability 1/n! (the volume of a simplex), so its
// mean is e and its variance 3e - e². Streams that were related, within a task
// or between neighbouring seeds, would show in the variance or the correlation.
func TestEstimatesAreUnbiasedAndIndependent(t *testing.T) {
	for _, c := range []struct{ trials, seeds int64 }{{1, 100_000}, {100, 10_000}, {16_384, 400}} {
		out := Kernel.Compute(tasks(slices.Repeat([]int64{c.trials}, int(c.seeds))...))
		sigma := math.Sqrt((3*math.E - math.E*math.E) / float64(c.trials))
		var mean, variance, correlation, before float64
		for _, estimate := range out.Columns[1].Floats {
			z := (estimate - math.E) / sigma
			mean, variance, correlation, before = mean+z, variance+z*z-1, correlation+z*before, z
		}
		// One trial has a kurtosis under 5, so z² has a standard deviation under 2.
		for name, sum := range map[string]float64{"mean": mean, "variance": variance / 2, "correlation": correlation} {
			if score := sum / math.Sqrt(float64(c.seeds)); math.Abs(score) > 4 {
				t.Errorf("%d trials: the %s is off by %.1f standard errors", c.trials, name, score)
			}
		}
	}
}

func TestTrialsOutOfRangeFailOnlyTheirTask(t *testing.T) {
	out := Kernel.Compute(tasks(0, 5, -1, maxTrials+1, math.MaxInt64))
	if want := []string{badTrials, "", badTrials, badTrials, badTrials}; !slices.Equal(out.Errors, want) {
		t.Errorf("errors are %q, want %q", out.Errors, want)
	}
}

func BenchmarkEuler(b *testing.B) {
	for _, c := range []struct{ trials, tasks int64 }{{10, 1000}, {100, 1000}, {1000, 100}, {10_000, 1}, {1_000_000, 1}} {
		in := tasks(slices.Repeat([]int64{c.trials}, int(c.tasks))...)
		measure := func(name string, compute func()) {
			b.Run(fmt.Sprintf("trials=%d/%s", c.trials, name), func(b *testing.B) {
				for b.Loop() {
					compute()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(int64(b.N)*c.tasks*c.trials), "ns/trial")
			})
		}
		measure("plain-loop", func() {
			for seed := range c.tasks {
				sink += plainLoop(seed, c.trials)
			}
		})
		for path := range lanes.Each {
			measure(string(path), func() { Kernel.Compute(in) })
		}
	}
}

var sink int64
