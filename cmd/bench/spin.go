package main

import (
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/prometheus/procfs"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/spin"
)

// spins is a workload of one task a block, with the CPU seconds that one core needs for all of it.
type spins struct {
	workload
	seconds float64
}

func spinInputs(tasks int, rounds int64) *kernels.Table {
	in := kernels.NewTable([]kernels.Field{{Name: "i", Type: kernels.Int}, {Name: "rounds", Type: kernels.Int}}, tasks)
	for i := range tasks {
		in.Columns[0].Ints[i], in.Columns[1].Ints[i] = int64(i), rounds
	}
	return in
}

// roundsFor takes the quickest of many short runs, which other programs are the least likely to have slowed.
func roundsFor(task time.Duration) int64 {
	const rounds = 500_000
	in, quickest := spinInputs(1, rounds), time.Duration(math.MaxInt64)
	for range 100 {
		began := time.Now()
		spin.Kernel.Compute(in)
		quickest = min(quickest, time.Since(began))
	}
	return int64(rounds * task / quickest)
}

func cpuSeconds() (float64, error) {
	self, err := procfs.Self()
	if err != nil {
		return 0, err
	}
	stat, err := self.Stat()
	return stat.CPUTime(), err
}

// spinning returns a function that, when first called, runs the bare kernel on
// all the tasks. That gives both the right results and the ideal time.
func spinning(tasks int, each time.Duration, quorum int) func() (spins, error) {
	return sync.OnceValues(func() (spins, error) {
		rounds := roundsFor(each)
		in := spinInputs(tasks, rounds)
		before, err := cpuSeconds()
		if err != nil {
			return spins{}, err
		}
		hashes := spin.Kernel.Compute(in).Columns[0].Ints
		after, err := cpuSeconds()
		file := fmt.Sprintf("kernel = 'spin'\nblock_size = 1\n[params]\ni = { from = 0, to = %d }\nrounds = %d\n[verify]\nquorum = %d\n", tasks-1, rounds, quorum)
		return spins{workload{file, tasks, "hash", func(task int) float64 { return float64(hashes[task]) }}, after - before}, err
	})
}

func spinRow(group string, m measure, volunteers int, prepare func() (spins, error), experiment func(*trial, spins) (float64, error)) row {
	return row{group, []measure{m}, func(b *bench) ([]float64, error) {
		s, err := prepare()
		if err != nil {
			return nil, err
		}
		return b.withMesh(volunteers, func(t *trial) ([]float64, error) {
			sample, err := experiment(t, s)
			return []float64{sample}, err
		})
	}}
}

// efficiencyRows divide the ideal time on two cores by the time taken.
func efficiencyRows() []row {
	efficiency := func(ms, idealSeconds int, target float64) row {
		tasks := 2 * idealSeconds * 1000 / ms
		m := measure{
			label: fmt.Sprintf("Efficiency, %d ms tasks, %d s ideal", ms, idealSeconds), format: "%.3f", higher: true, target: target,
			peers: &peerJob{tasks: [...]int{tasks, tasks, tasks}, busyMS: ms, mode: "tasks", read: func(r report) float64 { return rate(r) * float64(ms) / 2000 }},
		}
		return spinRow(fmt.Sprintf("spin%d", ms), m, 2, spinning(tasks, time.Duration(ms)*time.Millisecond, 1), func(t *trial, s spins) (float64, error) {
			_, seconds, err := t.complete(s.workload)
			return s.seconds / 2 / seconds, err
		})
	}
	return []row{efficiency(1, 5, 0.90), efficiency(1, 2, 0), efficiency(10, 5, 0.97), efficiency(10, 2, 0)}
}
