package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

const (
	checkpointPairs = 4
	// These go with testdata/stepper.
	taskSeconds, interval    = 10, 0.5
	stateBytes, changedBytes = 16e6, 16e4
	// leastCheckpoints allows for a machine that gets faster after the task is sized.
	leastCheckpoints = 0.75 * taskSeconds / interval
)

func checkpointRows() []row {
	measures := []measure{
		{label: "Checkpoints every 0.5 s, 16 MB of state: extra time", format: percent, target: 3},
		{label: "  its standard error", format: percent},
		{label: "  extra CPU time, runner and both nodes", format: percent},
		{label: "  the nodes' part of that", format: percent},
		{label: "  the task without checkpoints", format: "%.2f s"},
		{label: "  checkpoints that reached the second node", format: "%.1f", higher: true},
		{label: "  their size in all", format: "%.1f MB"},
	}
	return []row{{"checkpoints", measures, (*bench).checkpoints}}
}

// sizeStepper returns the size that takes taskSeconds, and the answers for size 0 and for that.
// It times a probe on the mesh, since the time of `covey try` includes a trial.
func (t *trial) sizeStepper(kernel string) (size int64, first, answer float64, err error) {
	const probeSize = 1_000_000
	answerFor := func(size int64) float64 {
		s, failed := t.try(oneTask(kernel, size), 1, "answer")
		if failed != nil {
			err = failed
			return 0
		}
		return s.want(0)
	}
	first, probeAnswer := answerFor(0), answerFor(probeSize)
	if err != nil {
		return 0, 0, 0, err
	}
	probe, err := t.startSeries(kernel+"limits.checkpoint = false\n", first)
	if err != nil {
		return 0, 0, 0, err
	}
	seconds, err := probe.add(probeSize, probeAnswer)
	if err != nil {
		return 0, 0, 0, err
	}
	size = int64(probeSize * taskSeconds / seconds)
	answer = answerFor(size)
	return size, first, answer, err
}

func (b *bench) checkpoints() ([]float64, error) {
	kernel, err := b.module("stepper", "c")
	if err != nil {
		return nil, err
	}
	return b.withMesh(1, func(t *trial) ([]float64, error) {
		size, first, answer, err := t.sizeStepper(kernel)
		if err != nil {
			return nil, err
		}
		off, on := &stepper{}, &stepper{saves: true}
		for s, setting := range map[*stepper]any{off: false, on: interval} {
			if s.series, err = t.startSeries(fmt.Sprintf("%slimits.checkpoint = %v\n", kernel, setting), first); err != nil {
				return nil, err
			}
			s.size, s.answer, s.copies = size, answer, filepath.Join(t.publisher.Dir(), "blobs", "checkpoints", s.id, "*")
		}
		without, with, err := interleave(checkpointPairs, off.run, on.run)
		slower, doubt := excess(without, with)
		return []float64{
			slower, doubt, 100 * (on.cpu - off.cpu) / off.cpu, 100 * (on.nodesCPU - off.nodesCPU) / off.cpu,
			mean(without), float64(on.checkpoints) / checkpointPairs, float64(on.bytes) / checkpointPairs / 1e6,
		}, err
	})
}

// stepper is one side of the comparison.
type stepper struct {
	*series
	saves  bool
	size   int64
	answer float64
	// copies matches the files in which the second node holds its checkpoints.
	copies string

	// These are totals over its runs.
	cpu, nodesCPU float64
	checkpoints   int
	bytes         int64
}

// run fails unless the second node got the checkpoints that it should, or none if there should be none.
func (s *stepper) run() (float64, error) {
	cpuBefore, nodesBefore, err := cpuSeconds(s.mesh.Nodes)
	if err != nil {
		return 0, err
	}
	var got arrivals
	stop := watch(100*time.Millisecond, func() { got.see(totalSize(s.copies)) })
	seconds, err := s.add(s.size, s.answer)
	if stop(); err != nil {
		return 0, err
	}
	enough := float64(got.count) >= leastCheckpoints && float64(got.bytes) >= stateBytes+(leastCheckpoints-1)*changedBytes
	if s.saves && !enough || !s.saves && got.bytes > 0 {
		return 0, fmt.Errorf("the second node got %d checkpoints, of %d bytes, in %.1f s with checkpoints = %v", got.count, got.bytes, seconds, s.saves)
	}
	cpu, nodes, err := cpuSeconds(s.mesh.Nodes)
	s.cpu, s.nodesCPU = s.cpu+cpu-cpuBefore, s.nodesCPU+nodes-nodesBefore
	s.checkpoints, s.bytes = s.checkpoints+got.count, s.bytes+got.bytes
	return seconds, err
}

func totalSize(pattern string) (bytes int64) {
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			bytes += info.Size()
		}
	}
	return bytes
}

// arrivals counts the times that some files grew and then rested, so a checkpoint seen half written counts once.
type arrivals struct {
	count       int
	bytes, last int64
	growing     bool
}

func (a *arrivals) see(size int64) {
	if size > a.last {
		a.bytes += size - a.last
	} else if a.growing {
		a.count++
	}
	a.last, a.growing = size, size > a.last
}
