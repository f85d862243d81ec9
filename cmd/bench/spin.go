package main

import (
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
)

// spins is a workload of one task a block, with the CPU seconds that one core needs for all of it.
type spins struct {
	workload
	seconds float64
}

// try runs `covey try` on one core, which gives both the right results and the CPU time.
func (b *bench) try(file string, tasks int, column string) (spins, error) {
	path, err := b.file(file)
	if err != nil {
		return spins{}, err
	}
	cmd := exec.Command(b.binary, "try", path, "--cores", "1")
	csv, err := localmesh.Output(b.ctx, cmd)
	if err != nil {
		return spins{}, err
	}
	lines := strings.Split(csv, "\n")
	at := slices.Index(strings.Split(lines[0], ","), column)
	if at < 0 {
		return spins{}, fmt.Errorf("covey try gave no column %q: %.200s", column, csv)
	}
	want := func(task int) float64 {
		value, _ := strconv.ParseFloat(strings.Split(lines[1+task], ",")[at], 64)
		return value
	}
	return spins{workload{file, tasks, column, want}, (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()}, nil
}

func (b *bench) trySpins(tasks int, rounds int64, quorum int) (spins, error) {
	file := fmt.Sprintf("kernel = 'spin'\nblock_size = 1\n[params]\ni = { from = 0, to = %d }\nrounds = %d\n[verify]\nquorum = %d\n", tasks-1, rounds, quorum)
	return b.try(file, tasks, "hash")
}

// spinning returns a function that sizes the tasks and times them, without the
// start of the processes. It runs just before each experiment, and in the same
// binary, since a shared machine's speed drifts by more than the mesh costs.
func spinning(tasks int, each time.Duration, quorum int) func(*bench) (spins, error) {
	return func(b *bench) (spins, error) {
		const probeRounds = 100_000_000
		start, err := b.trySpins(1, 0, quorum)
		if err != nil {
			return spins{}, err
		}
		probe, err := b.trySpins(1, probeRounds, quorum)
		if err != nil {
			return spins{}, err
		}
		s, err := b.trySpins(tasks, int64(probeRounds*each.Seconds()/(probe.seconds-start.seconds)), quorum)
		s.seconds -= start.seconds
		return s, err
	}
}

func spinRow(group string, m measure, volunteers int, prepare func(*bench) (spins, error), experiment func(*trial, spins) (float64, error)) row {
	return row{group, []measure{m}, func(b *bench) ([]float64, error) {
		s, err := prepare(b)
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
