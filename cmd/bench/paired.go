package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"
)

const percent = "%.1f%%"

// series is a project that is given one task at a time. A task that is added
// has no trial, and finds its module compiled. The guest takes a size, and gives an answer.
type series struct {
	*trial
	id string
	// answers are what the tasks so far must give.
	answers []float64
}

func oneTask(head string, size int64) string {
	return fmt.Sprintf("%sblock_size = 1\n[params]\nsize = %d\n[verify]\nquorum = 1\n", head, size)
}

// startSeries completes a task of size 0, which has the nodes compile the module.
func (t *trial) startSeries(head string, answer float64) (s *series, err error) {
	s = &series{trial: t, answers: []float64{answer}}
	s.id, _, err = t.complete(s.workload(oneTask(head, 0)))
	return s, err
}

func (s *series) workload(file string) workload {
	return workload{file, len(s.answers), "answer", func(task int) float64 { return s.answers[task] }}
}

// add returns the seconds from the start of `covey add` until the results are written.
func (s *series) add(size int64, answer float64) (float64, error) {
	path := filepath.Join(s.scratch, "task.json")
	if err := os.WriteFile(path, fmt.Appendf(nil, `{"size": %d}`, size), 0o600); err != nil {
		return 0, err
	}
	s.answers = append(s.answers, answer)
	began := time.Now()
	if _, err := s.publisher.Run(s.ctx, "add", s.id, path); err != nil {
		return 0, err
	}
	return s.finish(s.workload(""), s.id, began)
}

// interleave runs two experiments in the order A B B A A B B A, so that a steady
// drift in the machine's speed weighs on both alike. pairs is even.
func interleave(pairs int, a, b func() (float64, error)) (as, bs []float64, err error) {
	var found [2][]float64
	for i := range 2 * pairs {
		which := (i + 1) / 2 % 2
		sample, err := [...]func() (float64, error){a, b}[which]()
		if err != nil {
			return nil, nil, err
		}
		found[which] = append(found[which], sample)
	}
	return found[0], found[1], nil
}

func mean(samples []float64) (m float64) {
	for _, s := range samples {
		m += s / float64(len(samples))
	}
	return m
}

// excess returns by how many percent the others exceed the bases, and the standard error of that over the pairs.
func excess(bases, others []float64) (percent, standardError float64) {
	base, n := mean(bases), float64(len(bases))
	more, squares := mean(others)-base, 0.0
	for i := range bases {
		squares += math.Pow(others[i]-bases[i]-more, 2)
	}
	return 100 * more / base, 100 * math.Sqrt(squares/(n-1)/n) / base
}
