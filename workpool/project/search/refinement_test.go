package search

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/whitedwarf"
	"github.com/covey-mesh/covey/workpool/project"
)

// checkAgainstGrid holds a refinement to a sweep of the full grid, whose tasks have these classes.
func checkAgainstGrid(t *testing.T, s *Search, tasks *kernels.Table, full *project.Manifest, class func(task int) any) {
	t.Helper()
	grid := full.Grid(0, full.Tasks())
	key := func(in *kernels.Table, row int) (k [6]float64) {
		copy(k[:], numbers(in, row))
		return k
	}
	inGrid := map[[6]float64]int{}
	for row := range grid.Rows {
		inGrid[key(grid, row)] = row
	}
	places := make([]int, tasks.Rows)
	for row := range places {
		place, ok := inGrid[key(tasks, row)]
		if !ok {
			t.Fatalf("task %d, at %v, is a repeat or is not in the full grid", row, numbers(tasks, row))
		}
		places[row] = place
		delete(inGrid, key(tasks, row))
	}
	var got, want []int
	for _, task := range s.Answer() {
		got = append(got, places[task])
	}
	stride := 1
	for _, a := range slices.Backward(full.Params) {
		for task := range grid.Rows {
			if task/stride%int(a.Count) > 0 && class(task) != class(task-stride) {
				want = append(want, task, task-stride)
			}
		}
		stride *= int(a.Count)
	}
	slices.Sort(got)
	slices.Sort(want)
	status := s.Status()
	t.Logf("%d rounds, %d tasks: %v", s.rounds, tasks.Rows, status)
	if want = slices.Compact(want); len(want) == 0 || !slices.Equal(got, want) || status.Boundary.Tasks != len(want) || status.Boundary.GridTasks != full.Tasks() {
		t.Errorf("found %d tasks next to the boundary, and the full grid has %d", len(got), len(want))
	}
}

func TestRefinementFindsWhatTheFullGridDoes(t *testing.T) {
	radius := func(x []float64) (r float64) {
		for _, v := range x {
			r = math.Hypot(r, v-0.45)
		}
		return r
	}
	ball := func(x []float64) any { return radius(x) < 0.4 }
	const unit = "from = 0.0, to = 1.0, count = "
	for _, c := range []struct {
		name, settings string
		bounds, full   []string
		// class, if set, says which values are alike.
		value, class func(x []float64) any
	}{
		{"a line", "levels = 10", []string{unit + "5"}, []string{unit + "4097"}, ball, nil},
		{"a ball", "levels = 3", slices.Repeat([]string{unit + "5"}, 3), slices.Repeat([]string{unit + "33"}, 3), ball, nil},
		{"four dimensions", "levels = 2", slices.Repeat([]string{unit + "4"}, 4), slices.Repeat([]string{unit + "13"}, 4), ball, nil},
		{"a tongue between the first points", "levels = 4", []string{unit + "5", unit + "5"}, []string{unit + "65", unit + "65"},
			func(x []float64) any { return x[0] < 0.1 || x[0] < 0.95 && math.Abs(x[1]-0.375) < 0.02 }, nil},
		{"failures and three labels", "levels = 4",
			[]string{"from = 0.01, to = 7, log = true, count = 6", "from = -0.3, to = 0.9, count = 4"},
			[]string{"from = 0.01, to = 7, log = true, count = 81", "from = -0.3, to = 0.9, count = 49"},
			func(x []float64) any {
				return []any{"low", 2, "high", errors.ErrUnsupported}[min(3, int(x[0]+x[1]+0.5))]
			}, nil},
		{"integers", "levels = 9", []string{"from = -7, to = 93, integer = true", "from = 0, to = 2, integer = true"},
			[]string{"from = -7, to = 93", "from = 0, to = 2"}, func(x []float64) any { return x[0] > 11+29*x[1] }, nil},
		{"thresholds", "levels = 4\nthreshold = [0.5, 0.25]", []string{unit + "9", unit + "9"}, []string{unit + "129", unit + "129"},
			func(x []float64) any { return radius(x) }, func(x []float64) any { return min(2, int(4*radius(x))) }},
		{"a jump on a slope", "levels = 4\ndifference = 0.5", []string{unit + "9", unit + "9"}, []string{unit + "129", unit + "129"},
			func(x []float64) any { return x[0] + math.Copysign(1, radius(x)-0.4) }, ball},
	} {
		t.Run(c.name, func(t *testing.T) {
			s, tasks := run(t, program(t, "refine = 'y'\n"+c.settings, c.bounds...), untyped(c.value))
			sweep := "kernel = 'sum'\n[params]\n"
			for i, b := range c.full {
				sweep += fmt.Sprintf("%c = { %s }\n", 'a'+i, b)
			}
			full := parse(t, sweep)
			if c.class == nil {
				c.class = c.value
			}
			grid := full.Grid(0, full.Tasks())
			checkAgainstGrid(t, s, tasks, full, func(task int) any { return c.class(numbers(grid, task)) })
		})
	}
}

func TestRefinementTracesIgnition(t *testing.T) {
	s, tasks := run(t, parse(t, example(t, "boundary.toml")), whitedwarf.Kernel.Compute)
	full := parse(t, `kernel = "whitedwarf"
		[params]
		temperature = { from = 1e8, to = 2e9, count = 129, log = true }
		velocity = { from = 5e7, to = 1e9, count = 129, log = true }
		density = 1e7`)
	outcomes := whitedwarf.Kernel.Compute(full.Grid(0, full.Tasks())).Column("outcome").Texts
	checkAgainstGrid(t, s, tasks, full, func(task int) any { return outcomes[task] })
	if 10*uint64(tasks.Rows) > full.Tasks() {
		t.Errorf("it took %d tasks, and the full grid %d", tasks.Rows, full.Tasks())
	}
}
