package sdk_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/internal/gotest"
	"github.com/covey-mesh/covey/kernels/jsonl"
	"github.com/covey-mesh/covey/kernels/wasm"
)

// guest is a built program: a module, or else a command.
type guest struct {
	path   string
	module *wasm.Module
}

var wasip1 = []string{"GOOS=wasip1", "GOARCH=wasm"}

func build(t *testing.T, name string, env []string, program string, args ...string) guest {
	gotest.Watch(t, filepath.Join(gotest.Root(t), "kernels/sdk"))
	g := guest{path: filepath.Join(t.TempDir(), name)}
	if program == "go" {
		gotest.Go(t, ".", env, append([]string{"build", "-o", g.path}, args...)...)
	} else {
		gotest.Need(t, program, "clang")
		gotest.Need(t, "wasm-ld", "lld")
		gotest.Run(t, ".", nil, program, append(args, "-O2", "-Wall", "-Wextra", "-pedantic", "-Werror", "-Ic", "testdata/probe.c", "-o", g.path)...)
	}
	if filepath.Ext(name) == ".wasm" {
		limits := kernels.DefaultLimits
		limits.Checkpoint = time.Nanosecond
		var err error
		if g.module, err = wasm.Open(g.path, t.TempDir(), limits); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(g.module.Close)
	}
	return g
}

func (g guest) run(t *testing.T, saved kernels.Checkpoints, lines ...string) (answers []string, stderr string) {
	t.Helper()
	var in []io.Reader
	for _, line := range lines {
		in = append(in, strings.NewReader(line+"\n"))
	}
	var out, errs bytes.Buffer
	var err error
	if g.module != nil {
		err = g.module.Run(kernels.Start{Stdin: io.MultiReader(in...), Stdout: &out, Stderr: &errs, Checkpoints: saved})
	} else {
		cmd := exec.CommandContext(t.Context(), g.path)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = io.MultiReader(in...), &out, &errs
		err = cmd.Run()
	}
	if answers = strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n"); err != nil || len(answers) != len(lines) {
		t.Fatalf("%v, with %d answers to %d lines: %s", err, len(answers), len(lines), &errs)
	}
	return answers, errs.String()
}

// read takes in answers as the runner does.
func read(t *testing.T, answers ...string) *kernels.Table {
	t.Helper()
	outputs := jsonl.NewOutputs(len(answers))
	for _, line := range answers {
		if err := outputs.Add([]byte(line)); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
	}
	return outputs.Table()
}

func TestGuests(t *testing.T) {
	for name, tool := range map[string][]string{
		"go.wasm":    {"go", "./testdata/probe"},
		"go.exe":     {"go", "./testdata/probe"},
		"c.wasm":     {"clang", "--target=wasm32-wasi", "-std=c99"},
		"c++.wasm":   {"clang", "--target=wasm32-wasi", "-xc++"},
		"plain.wasm": {"clang", "--target=wasm32-wasi", "-DNO_STEPS"},
		"c.exe":      {"clang", "-fsanitize=undefined", "-fsanitize-trap=undefined"},
	} {
		t.Run(name, func(t *testing.T) {
			var env []string
			if name == "go.wasm" {
				env = wasip1
			}
			g := build(t, name, env, tool[0], tool[1:]...)
			g.roundTrips(t)
			g.fails(t)
			g.seedsByValue(t)
			if tool[0] == "go" {
				g.survivesPanics(t)
			}
			if steps := name != "plain.wasm"; g.module != nil {
				if g.declares(t, steps); steps {
					g.resumes(t)
				}
			}
		})
	}
}

func (g guest) roundTrips(t *testing.T) {
	floats := []float64{0, math.Copysign(0, -1), 3, 0.1, 1e-5, 1 << 53, 1e21, 5e-324, math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN()}
	r := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		floats = append(floats, math.Float64frombits(r.Uint64()), r.NormFloat64())
	}
	texts := []string{"", "a", "ab", "\"\\/\n\t\x1b é\u2028😀"}
	in := kernels.NewTable([]kernels.Field{{Name: "x", Type: kernels.Float}, {Name: "n", Type: kernels.Int}, {Name: "b", Type: kernels.Bool}, {Name: "s", Type: kernels.Text}}, len(floats))
	x, n, b, s := floats, in.Columns[1].Ints, in.Columns[2].Bools, in.Columns[3].Texts
	in.Columns[0].Floats = x
	for i := range x {
		n[i], b[i], s[i] = int64(r.Uint64())>>(i%64), i%3 == 0, texts[i%len(texts)]
	}
	n[0], s[5] = math.MinInt64, strings.Repeat("long ", 30_000)
	answers, _ := g.run(t, nil, strings.Split(strings.TrimSpace(string(jsonl.Lines(in, false))), "\n")...)
	for i, line := range answers {
		out := read(t, line)
		got := []any{kernels.ArrayValue(out.Column("x").Floats), out.Column("n").Ints[0], out.Column("b").Bools[0],
			out.Column("s").Texts[0], out.Column("list").Texts[0], out.Column("file").Texts[0]}
		want := []any{kernels.ArrayValue(x[i : i+1]), n[i], b[i], s[i], kernels.ArrayValue([]float64{x[i], 1}), kernels.FileValue("s.txt", []byte(s[i]))}
		if !slices.Equal(got, want) {
			t.Fatalf("%v, %d and %.40q came back as %.300s", x[i], n[i], s[i], line)
		}
	}
	answers, _ = g.run(t, nil, `{"x":1,"s":"\u00e9\u20ac\ud83d\ude00\ud83d"}`)
	if !strings.Contains(answers[0], base64.StdEncoding.EncodeToString([]byte("é€😀\ufffd"))) {
		t.Errorf("escapes give %s", answers[0])
	}
}

func (g guest) fails(t *testing.T) {
	for line, want := range map[string]string{
		`{"x":1,"mode":"fail","s":"too \"hot\""}`: `too "hot"`,
		`{"x":1,"mode":"fail"}`:                   "failed",
		`{"x":null}`:                              "x is missing",
		`{"x":"1,5"}`:                             "x must be a number",
		`{"x":1,"n":0.5}`:                         "n must be a whole number",
		`{"x":1,"n":9007199254740993.0}`:          "n must be a whole number",
		`{"x":1,"b":1}`:                           "b must be true or false",
		`{"x":1,"s":[]}`:                          "s must be text",
		`{"x":1`:                                  "the input is not",
		`{"x":1,"s":"\u12`:                        "the input is not",
		`{"x":1} 2`:                               "the input is not",
		`[1]`:                                     "the input is not",
		``:                                        "the input is not",
		`{"a":` + strings.Repeat("[", 100_000):    "the input is not",
	} {
		answers, _ := g.run(t, nil, line, `{"x":2}`)
		if out := read(t, answers...); !strings.HasPrefix(out.Error(0), want) || out.Error(1) != "" || out.Column("n").Ints[1] != 1000 {
			t.Errorf("%.60s gives %q, want the error %q and then an answer", line, answers, want)
		}
	}
}

func (g guest) survivesPanics(t *testing.T) {
	answers, stderr := g.run(t, nil, `{"x":1,"mode":"panic"}`, `{"x":2}`)
	out := read(t, answers...)
	if out.Error(0) != "panic: runtime error: index out of range [1000] with length 0" || out.Error(1) != "" {
		t.Errorf("got %q", answers)
	}
	if !strings.HasPrefix(stderr, "chatter\n") || !strings.Contains(stderr, "probe/main.go:") || len(stderr) > kernels.MaxLog {
		t.Errorf("standard error is %s", stderr)
	}
}

func (g guest) seedsByValue(t *testing.T) {
	// The sum is pinned, because other numbers would change every result that draws them.
	const pinned = 0.7705451173044431
	same := []string{
		`{"mode":"walk","x":100,"n":3,"more":[0.5,{"a":1,"b":"é"},null,NaN]}`,
		`{"more":[5e-1,{"b":"\u00e9","a":1.0},null,nan], "n":3.0,"x":1e2,"mode":"walk"}`,
		`{"mode":"walk","x":"100","n":3,"b":true,"s":null,"none":null,"more":[0.50,{"a":1,"b":"é"},null,NaN]}`,
	}
	others := []string{
		`{"mode":"walk","x":100,"n":3}`,
		`{"mode":"walk","x":100.00000000000001,"n":3}`,
		`{"mode":"walk","x":100,"n":3,"b":false}`,
		`{"mode":"walk","x":100,"n":3,"run":9007199254740992}`,
		`{"mode":"walk","x":100,"n":3,"run":9007199254740993}`,
	}
	answers, _ := g.run(t, nil, slices.Concat(same, others)...)
	sums := read(t, answers...).Column("x").Floats
	if !slices.Equal(sums[:len(same)], []float64{pinned, pinned, pinned}) {
		t.Errorf("one task gives %v, want %v", sums[:len(same)], pinned)
	}
	if slices.Sort(sums); len(slices.Compact(sums)) != 1+len(others) {
		t.Errorf("different tasks drew the same: %q", answers)
	}
}

func (g guest) declares(t *testing.T, steps bool) {
	want := &kernels.Declaration{
		Params: []kernels.Param{
			{Field: kernels.Field{Name: "mode", Type: kernels.Text}, Default: "echo"},
			{Field: kernels.Field{Name: "x", Type: kernels.Float, Unit: "m", Doc: `A "length"`}, Required: true},
			{Field: kernels.Field{Name: "n", Type: kernels.Int}, Default: int64(1000)},
			{Field: kernels.Field{Name: "b", Type: kernels.Bool}, Default: true},
			{Field: kernels.Field{Name: "s", Type: kernels.Text}, Default: ""},
		},
		Limits: kernels.Limits{Time: 90 * time.Second, Memory: 256 << 20, Output: kernels.DefaultLimits.Output},
	}
	if steps {
		want.Limits.Checkpoint = 30 * time.Second
	}
	if got, err := g.module.Declaration(nil); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("declares %+v, %v", got, err)
	}
}

func (g guest) resumes(t *testing.T) {
	var saved gotest.Chains
	var lines, want []string
	for n := 20; len(saved.History) < 4; n *= 4 {
		saved, lines = gotest.Chains{}, []string{`{"x":1}`, fmt.Sprintf(`{"x":2,"mode":"walk","n":%d}`, n), `{"x":3}`}
		want, _ = g.run(t, &saved, lines...)
	}
	resumed := gotest.Chains{Chain: saved.History[len(saved.History)/2]}
	unbroken, allSteps := g.run(t, nil, lines...)
	got, steps := g.run(t, &resumed, lines...)
	if !slices.Equal(got, unbroken) || !slices.Equal(want, unbroken) {
		t.Errorf("resumed: %q\nwith checkpoints: %q\nwithout: %q", got, want, unbroken)
	}
	if len(steps) >= len(allSteps) {
		t.Errorf("it took %d of the %d steps again", len(steps), len(allSteps))
	}
}

func TestGoModuleWithoutStepsTakesNoCheckpoints(t *testing.T) {
	g := build(t, "empty.wasm", wasip1, "go", "./testdata/empty")
	if d, err := g.module.Declaration(nil); err != nil || d.Limits != kernels.DefaultLimits {
		t.Errorf("declares %+v, %v", d, err)
	}
	if got, _ := g.run(t, nil, `{"a":1,"b":2}`); got[0] != `{"sum":3.0}` {
		t.Errorf("got %q", got)
	}
}
