package search

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/whitedwarf"
)

func rosenbrock(x []float64) (sum float64) {
	for i := range len(x) - 1 {
		sum += 100*math.Pow(x[i+1]-x[i]*x[i], 2) + math.Pow(1-x[i], 2)
	}
	return sum
}

func rastrigin(x []float64) (sum float64) {
	for _, v := range x {
		sum += v*v + 10 - 10*math.Cos(2*math.Pi*v)
	}
	return sum
}

// ringing is a damped oscillation, given its amplitude, decay, frequency and phase.
func ringing(x []float64) (curve []float64) {
	for i := range 25 {
		t := float64(i) / 5
		curve = append(curve, x[0]*math.Exp(-x[1]*t)*math.Cos(x[2]*t+x[3]))
	}
	return curve
}

func TestEvolutionFindsKnownOptima(t *testing.T) {
	const seeds = 30
	times := func(n int, bounds string) []string { return slices.Repeat([]string{bounds}, n) }
	rung := []float64{2.5, 0.4, 3, 1}
	curves := func(in *kernels.Table) *kernels.Table {
		out := kernels.NewTable([]kernels.Field{{Name: "y", Type: kernels.Array}}, in.Rows)
		for row := range in.Rows {
			out.Columns[0].Texts[row] = kernels.ArrayValue(ringing(numbers(in, row)))
		}
		return out
	}
	for _, c := range []struct {
		name, goal string
		bounds     []string
		compute    kernel
		want       []float64
		rounds     int
	}{
		{"Rosenbrock 2", "minimize = 'y'", times(2, "from = -5, to = 10"), function(rosenbrock), []float64{1, 1}, 60},
		{"Rosenbrock 5", "minimize = 'y'", times(5, "from = -5, to = 10"), function(rosenbrock), []float64{1, 1, 1, 1, 1}, 150},
		{"Rastrigin 2", "minimize = 'y'", times(2, "from = -4, to = 6.2"), function(rastrigin), make([]float64, 2), 60},
		{"Rastrigin 5", "minimize = 'y'", times(5, "from = -4, to = 6.2"), function(rastrigin), make([]float64, 5), 150},
		{"curve", "fit.y = " + strings.ReplaceAll(fmt.Sprint(ringing(rung)), " ", ", "),
			[]string{"from = 0.01, to = 100, log = true", "from = 0, to = 5", "from = 0, to = 12", "from = -3.14, to = 3.14"}, curves, rung, 80},
		{"integers", "minimize = 'y'", times(3, "from = -30, to = 50, integer = true"), function(rosenbrock), []float64{1, 1, 1}, 50},
		{"a corner", "maximize = 'y'", times(2, "from = -1, to = 3"), function(func(x []float64) float64 { return x[0] - x[1] }), []float64{3, -1}, 50},
		{"mostly failures", "maximize = 'y'", times(2, "from = 0, to = 10"), untyped(func(x []float64) any {
			if x[0] > 1 || x[1] > 1 {
				return []any{errors.New("no"), math.NaN(), math.Inf(1), "9", nil}[int(x[0])%5]
			}
			return -math.Hypot(x[0]-0.5, x[1]-0.25)
		}), []float64{0.5, 0.25}, 50},
	} {
		var rounds []int
		found := 0
		for seed := range seeds {
			s, all := run(t, program(t, fmt.Sprintf("%s\nseed = %d", c.goal, seed), c.bounds...), c.compute)
			rounds = append(rounds, s.rounds)
			near := func(a, b float64) bool { return math.Abs(a-b) < 1e-4 }
			if slices.EqualFunc(numbers(all, int(s.Answer()[0])), c.want, near) && strings.HasPrefix(s.ended, "converged") {
				found++
			}
		}
		slices.Sort(rounds)
		t.Logf("%s: found with %d of %d seeds, in a median of %d rounds", c.name, found, seeds, rounds[seeds/2])
		if found < seeds-1 || rounds[seeds/2] > c.rounds {
			t.Errorf("%s: want all seeds but one, in %d rounds", c.name, c.rounds)
		}
	}
}

// The least squares of two measurements of one quantity is their mean, weighted by 1/sigma².
func TestFitWeighsBySigma(t *testing.T) {
	twice := func(in *kernels.Table) *kernels.Table {
		out := &kernels.Table{Rows: in.Rows, Columns: []kernels.Column{in.Columns[0], in.Columns[0]}}
		out.Columns[0].Name, out.Columns[1].Name = "p", "q"
		return out
	}
	for fit, want := range map[string]float64{
		"p = { value = 1, sigma = 1 }, q = { value = 6, sigma = 2 }": 2,
		"p = 1, q = -3": (1 - 3.0/9) / (1 + 1.0/9),
	} {
		s, _ := run(t, program(t, "fit = {"+fit+"}", "from = -10, to = 10"), twice)
		if got := s.Status().Best.Input["a"].(float64); math.Abs(got-want) > 1e-4 {
			t.Errorf("%s gives %g, want %g", fit, got, want)
		}
	}
}

func example(t *testing.T, name string) string {
	file, err := os.ReadFile("../../../docs/examples/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(file)
}

func TestFitRecoversAVelocity(t *testing.T) {
	file := example(t, "fit.toml")
	sweep, _, _ := strings.Cut(file, "[search]")
	peak := func(velocity float64) float64 {
		m := parse(t, sweep, fmt.Sprint("velocity=", velocity))
		return whitedwarf.Kernel.Compute(m.Grid(0, 1)).Column("peak_temperature").Floats[0]
	}
	fit := func(sets ...string) float64 {
		s, all := run(t, parse(t, file, sets...), whitedwarf.Kernel.Compute)
		t.Logf("%d rounds, %d tasks: %v", s.rounds, all.Rows, s.Status())
		return all.Column("velocity").Floats[s.Answer()[0]]
	}
	if got := peak(fit()); math.Abs(got/2.1e9-1) > 1e-5 {
		t.Errorf("the example's answer gives %g K", got)
	}
	for seed, truth := range []float64{3e7, 1.234e8, 4.2e8, 7.77e8, 1.9e9} {
		got := fit(fmt.Sprint("search.fit.peak_temperature=", peak(truth)), fmt.Sprint("search.seed=", seed))
		t.Logf("off by %.2g", got/truth-1)
		if math.Abs(got/truth-1) > 0.001 {
			t.Errorf("got %g cm/s, want %g", got, truth)
		}
	}
}

func TestHardFitsEndWell(t *testing.T) {
	for name, c := range map[string]struct {
		observed float64
		model    func(x []float64) float64
	}{
		"a large offset, and a parameter with no effect": {1e9 + 0.25, func(x []float64) float64 { return 1e9 + x[0] }},
		"a curve of answers":                             {0.3, func(x []float64) float64 { return x[0] * x[1] }},
		"squares that overflow":                          {1e-290, func(x []float64) float64 { return math.Pow(x[0], -100) * 1e-300 }},
	} {
		s, all := run(t, program(t, fmt.Sprint("fit.y = ", c.observed), "from = 0, to = 1", "from = 0, to = 1"), function(c.model))
		t.Log(name, s.rounds)
		if got := c.model(numbers(all, int(s.Answer()[0]))); !strings.HasPrefix(s.ended, "converged") || math.Abs(got-c.observed) > 1e-5*min(1, c.observed) {
			t.Errorf("%s: %v", name, s.Status())
		}
	}
}
