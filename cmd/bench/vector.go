package main

import (
	"errors"
	"os"
	"os/exec"
	"time"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
	"github.com/covey-mesh/covey/docs/examples"
)

func vectorRows() []row {
	return []row{
		vectorRow("euler", 4, "kernel = 'euler'\n[params]\nseed = { from = 1, to = 400 }\ntrials = 1_000_000\n"),
		vectorRow("whitedwarf", 2, examples.WhiteDwarf),
	}
}

// vectorRow times the whole of `covey try` on one core, on both paths.
func vectorRow(kernel string, target float64, project string) row {
	m := measure{label: "Vector against scalar, " + kernel, format: "%.2f x", higher: true, target: target}
	return row{"vector", []measure{m}, func(b *bench) ([]float64, error) {
		path, err := b.file(project)
		if err != nil {
			return nil, err
		}
		var outputs [2]string
		var seconds [2]float64
		for i, cpu := range []string{"scalar", ""} {
			cmd := exec.Command(b.binary, "try", path, "--cores", "1")
			cmd.Env = append(os.Environ(), "COVEY_CPU="+cpu)
			began := time.Now()
			if outputs[i], err = localmesh.Output(b.ctx, cmd); err != nil {
				return nil, err
			}
			seconds[i] = time.Since(began).Seconds()
		}
		if outputs[0] != outputs[1] {
			return nil, errors.New("the scalar and vector outputs differ")
		}
		return []float64{seconds[0] / seconds[1]}, nil
	}}
}
