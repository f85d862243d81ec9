package search

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/builtin"
	"github.com/covey-mesh/covey/kernels/jsonl"
	"github.com/covey-mesh/covey/workpool/project"
)

// parse returns a manifest as a peer gets it.
func parse(t testing.TB, file string, sets ...string) *project.Manifest {
	t.Helper()
	m, err := project.Parse([]byte(file), sets, project.Env{Kernels: builtin.All()})
	if err == nil {
		m.BlockSize = 1
		m, err = project.DecodeManifest(m.Encode())
	}
	if err != nil {
		t.Fatalf("%v in:\n%s", err, file)
	}
	return m
}

// program returns a command's search, over parameters named a, b and so on.
func program(t testing.TB, settings string, bounds ...string) *project.Manifest {
	t.Helper()
	file := "command = ['model']\n[search]\n" + settings + "\n[search.params]\n"
	for i, b := range bounds {
		file += fmt.Sprintf("%c = { %s }\n", 'a'+i, b)
	}
	return parse(t, file)
}

type kernel func(in *kernels.Table) *kernels.Table

// run returns a search that has ended, and all its tasks.
func run(t testing.TB, m *project.Manifest, compute kernel) (*Search, *kernels.Table) {
	t.Helper()
	s, all := New(m), kernels.NewTable(m.InputFields(), 0)
	for in := s.Tasks(); in != nil; in = s.Tasks() {
		if in.Rows == 0 || !slices.Equal(in.Fields(), m.InputFields()) || s.ended != "" {
			t.Fatalf("round %d has %d rows of %v, and %q", s.rounds, in.Rows, in.Fields(), s.ended)
		}
		all.Append(in)
		s.Advance(Scores(m.Search, compute(in)))
	}
	if _, err := json.Marshal(s.Status()); err != nil || s.Status().Ended == "" {
		t.Fatalf("the status is %v: %v", s.Status(), err)
	}
	return s, all
}

func numbers(in *kernels.Table, row int) (x []float64) {
	for _, c := range in.Columns {
		switch c.Type {
		case kernels.Int:
			x = append(x, float64(c.Ints[row]))
		case kernels.Float:
			x = append(x, c.Floats[row])
		}
	}
	return x
}

// function is a kernel with the one output y.
func function(f func(x []float64) float64) kernel {
	return func(in *kernels.Table) *kernels.Table {
		out := kernels.NewTable([]kernels.Field{{Name: "y", Type: kernels.Float}}, in.Rows)
		for row := range in.Rows {
			out.Columns[0].Floats[row] = f(numbers(in, row))
		}
		return out
	}
}

// oneTask is one task's outputs: y alone, with a column that suits its value.
func oneTask(value any) *kernels.Table {
	c := kernels.Column{Field: kernels.Field{Name: "y"}}
	switch v := value.(type) {
	case nil:
		return &kernels.Table{Rows: 1}
	case error:
		return &kernels.Table{Rows: 1, Errors: []string{v.Error()}}
	case float64:
		c.Type, c.Floats = kernels.Float, []float64{v}
	case int:
		c.Type, c.Ints = kernels.Int, []int64{int64(v)}
	case bool:
		c.Type, c.Bools = kernels.Bool, []bool{v}
	case string:
		c.Type, c.Texts = kernels.Text, []string{v}
	case []float64:
		c.Type, c.Texts = kernels.Array, []string{kernels.ArrayValue(v)}
	}
	return &kernels.Table{Rows: 1, Columns: []kernels.Column{c}}
}

// untyped is a program whose output y may be of any type, missing, or an error.
func untyped(f func(x []float64) any) kernel {
	return func(in *kernels.Table) *kernels.Table {
		rows := make([]*kernels.Table, in.Rows)
		for row := range rows {
			rows[row] = oneTask(f(numbers(in, row)))
		}
		return kernels.Join(rows...)
	}
}

// Stored projects depend on these hashes. Do not change them.
func TestPinnedRounds(t *testing.T) {
	bowl := func(x []float64) float64 { return math.Abs(x[0]-0.3) + math.Abs(x[1]/40-1) + math.Abs(x[2]-17) }
	bounds := []string{"from = -1, to = 2", "from = 0.1, to = 1e3, log = true", "from = 1, to = 100, integer = true"}
	patchy := untyped(func(x []float64) any {
		if x[0] > 1.5 {
			return nil
		}
		return []float64{bowl(x), x[0] * x[1]}
	})
	const evolution = "\npopulation = 25\nrounds = 200\ntolerance = 1e-6\nseed = -7"
	grid := []string{bounds[0] + ", count = 4", bounds[1] + ", count = 5", "from = 7, to = 28, integer = true, count = 4"}
	for _, c := range []struct {
		settings string
		bounds   []string
		compute  kernel
		want     string
	}{
		{"minimize = 'y'" + evolution, bounds, function(bowl), "44 rounds 95ae7e9c700da933"},
		{"maximize = 'y'" + evolution, []string{bounds[0], "from = -9, to = -2, log = true", bounds[2] + ", log = true"}, function(bowl), "41 rounds 914d4e0d35ef3e8f"},
		{"fit = { y = { value = [0.5, 11], sigma = [0.1, 2] } }" + evolution, bounds, patchy, "44 rounds 2c9c44f29a09e698"},
		{"minimize = 'absent'" + evolution, bounds, function(bowl), "10 rounds 1160a8c75510cff6"},
		{"refine = 'y'\nthreshold = [2, 5]\nlevels = 3", grid, function(bowl), "5 rounds 9942de2778b93010"},
		{"refine = 'y'\ndifference = 3\nlevels = 2", grid, function(bowl), "9 rounds 4aa9577d23d3ddbf"},
		{"refine = 'y'\nlevels = 3", grid, untyped(func(x []float64) any { return bowl(x) < 6 }), "5 rounds b2874dc72fbb0d87"},
	} {
		hash := sha256.New()
		s, _ := run(t, program(t, c.settings, c.bounds...), func(in *kernels.Table) *kernels.Table {
			hash.Write(in.Pack(nil))
			return c.compute(in)
		})
		fmt.Fprint(hash, s.Answer())
		if got := fmt.Sprintf("%d rounds %x", s.rounds, hash.Sum(nil)[:8]); got != c.want {
			t.Errorf("got %q, want %q, for %.20q", got, c.want, c.settings)
		}
	}
}

func TestRoundsDependOnlyOnValues(t *testing.T) {
	value := func(x []float64) any {
		if n := math.Floor(50 * x[0] * x[1]); n < 30 {
			return int(n)
		}
		return []any{"text", math.NaN(), math.Inf(-1), nil, true, 31.5}[int(x[0]*1e3)%6]
	}
	asJSON := func(in *kernels.Table) *kernels.Table {
		return untyped(value)(in).As([]kernels.Field{{Name: "y", Type: kernels.JSON}})
	}
	for _, settings := range []string{"minimize = 'y'", "fit = { y = 7 }", "refine = 'y'\nlevels = 2", "refine = 'y'\nthreshold = 9"} {
		m := program(t, settings, "from = 0, to = 1", "from = 0, to = 1")
		_, want := run(t, m, untyped(value))
		m.Name, m.Created, m.BlockSize = "other", 99, 7
		if _, got := run(t, m, asJSON); !slices.Equal(got.Pack(nil), want.Pack(nil)) {
			t.Errorf("%q gives other tasks", settings)
		}
	}
}

func TestEndings(t *testing.T) {
	slope := function(func(x []float64) float64 { return x[0] + x[1] })
	level := function(func([]float64) float64 { return 1 })
	failing := untyped(func([]float64) any { return fmt.Errorf("no") })
	for _, c := range []struct {
		settings      string
		compute       kernel
		rounds, tasks int
		want          string
	}{
		{"minimize = 'y'\nrounds = 3", slope, 3, 180, "limit of 3 rounds"},
		{"minimize = 'y'\nmax_tasks = 179", slope, 2, 120, "limit of 179 tasks"},
		{"minimize = 'y'\nmax_tasks = 180", slope, 3, 180, "limit of 180 tasks"},
		{"minimize = 'y'", level, 10, 600, "just as good"},
		{"minimize = 'y'", failing, 10, 600, "minimize y: nothing found; gave up"},
		{"fit = { y = [1, 2] }", slope, 10, 600, "gave up"},
		{"fit = { y = 1 }", level, 10, 600, "fit y: task 0 is best, with a residual of 0 at a = "},
		{"refine = 'y'", level, 1, 81, "no neighbours in the first grid differ"},
		{"refine = 'y'", failing, 1, 81, "gave up"},
		{"refine = 'y'\nmax_tasks = 100", slope, 1, 81, "81 tasks are next to the boundary at level 0 of 5, in a grid of 66049; stopped early"},
		{"refine = 'y'\ndifference = 0.1", slope, 2, 289, "no neighbours differ at the finer levels"},
	} {
		s, all := run(t, program(t, c.settings, "from = 0, to = 1", "from = 0, to = 1"), c.compute)
		if got := s.Status().String(); s.rounds != c.rounds || all.Rows != c.tasks || !strings.Contains(got, c.want) {
			t.Errorf("%q: %d rounds, %d tasks: %s", c.settings, s.rounds, all.Rows, got)
		}
	}
}

func TestFixedParametersFollowTheVaried(t *testing.T) {
	m := parse(t, "command = ['model']\n[params]\nname = 'x'\non = true\n[search]\nmaximize = 'y'\nparams.n = { from = 1, to = 9, integer = true }")
	s, all := run(t, m, function(func(x []float64) float64 { return x[0] }))
	best := int(s.Answer()[0])
	line := strings.TrimSpace(string(jsonl.Lines(all.Slice(best, best+1), false)))
	s.Status().Best.Input["n"] = 0
	if status := s.Status(); line != `{"n":9,"name":"x","on":true}` || fmt.Sprint(*status.Best) != fmt.Sprintf("{%d map[n:9 name:x on:true] 9}", best) {
		t.Errorf("the best is %s, and %v", line, status)
	}
}

// Each benchmark is a whole search of nearly 1,000,000 tasks, with a kernel that costs little.
func BenchmarkSearch(b *testing.B) {
	ball := function(func(x []float64) (sum float64) {
		for _, v := range x {
			sum += v * v
		}
		return sum
	})
	for _, c := range []struct {
		settings   string
		dimensions int
	}{
		{"minimize = 'y'\npopulation = 10000\nrounds = 100\ntolerance = 0", 10},
		{"refine = 'y'\nthreshold = 0.8\nlevels = 15\nmax_tasks = 1e6", 2},
		{"refine = 'y'\nthreshold = 0.8\nlevels = 4\nmax_tasks = 1e6", 4},
		{"refine = 'y'\nthreshold = 0.8\nlevels = 4\nmax_tasks = 1e6", 6},
	} {
		m := program(b, c.settings, slices.Repeat([]string{"from = 0, to = 1"}, c.dimensions)...)
		b.Run(fmt.Sprint(strings.Fields(c.settings)[0], c.dimensions), func(b *testing.B) {
			for b.Loop() {
				s, _ := run(b, m, ball)
				b.ReportMetric(float64(s.done), "tasks")
			}
		})
	}
}
