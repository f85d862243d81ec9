package gen

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/kernels/internal/gotest"
	"github.com/covey-mesh/covey/kernels/lanes/formula"
)

// results is mirrored in plain Go by testdata/trial.
func results(x, y formula.Float) []formula.Float {
	i, j := x.Round(), y.Floor()
	var none formula.Float
	all := []formula.Float{
		x, x.Add(y), x.Sub(y), x.Mul(y), x.Div(y), x.Sqrt(), x.Neg(), x.Abs(), x.Min(y), x.Max(y),
		x.Mul(y).Add(x), x.Div(4).Add(y), x.Mul(none).Add(y).Sub(none), none.Sub(x), x.Mul(1).Div(1),
		i.Float(), j.Float(), formula.Exp(x), formula.Log(x), formula.Cbrt(x), formula.Polynomial(x, 2, 3, 4),
	}
	for _, c := range []formula.Condition{
		x.Less(y), x.Greater(y), x.AtMost(y), x.AtLeast(y), x.Equal(y), x.Less(y).Not(),
		x.Less(1).And(y.Less(1)), x.Less(1).Or(y.Less(1)), i.Less(j), i.Equal(j),
	} {
		all = append(all, c.Select(3, y))
	}
	return all
}

func floats(f *formula.Func) {
	f.Outs("out", results(f.In("x"), f.In("y")))
	f.Outs("folded", results(formula.Const(2.5), formula.Const(-0.3)))
}

func integers(f *formula.Func) {
	i, j := f.InInt("i"), f.InInt("j")
	f.OutInt("mixed", i.Add(j).Shl(7).Xor(i.Sub(j).Shr(9)).Or(i.And(j).Rotl(45)).Add(i.Less(j).SelectInt(i, -5)))
	f.OutInt("i", j)
	f.OutInt("j", i)
	row := f.Lookup("table", j, 3)
	f.Out("found", row[2].Mul(f.Uniform("scale")).Add(row[0]))
}

// tangle is a random formula of thousands of operations, hundreds of whose
// values are alive at once.
func tangle(f *formula.Func) {
	r := rand.New(rand.NewPCG(3, 4))
	values := append(f.Ins("v", 40), f.Uniform("u"))
	pick := func() formula.Float { return values[len(values)-1-r.IntN(min(len(values), 1+r.IntN(300)))] }
	sums := make([]formula.Float, 40)
	for step := range 900 {
		a, b, c := pick(), pick(), pick()
		v := []formula.Float{
			a.Add(b).Mul(0.7), a.Sub(r.Float64()), a.Mul(b).Min(2).Max(-2), a.Div(b.Mul(b).Add(1)), a.Abs().Sqrt(),
			a.Less(b).Select(c, a), a.AtMost(b).Select(b, r.Float64()), a.Sub(a.Bits().Rotl(13).And(int64(1<<62 - 1)).AsFloat()),
			f.Lookup("table", a.Mul(math.Pi).Round(), 2)[r.IntN(2)],
		}[r.IntN(9)]
		values, sums[step%40] = append(values, v), sums[step%40].Add(v)
	}
	f.Outs("v", sums)
}

// The tests in testdata/trial run on code generated afresh, which go sees through an overlay.
func TestGeneratedCodeComputesItsFormula(t *testing.T) {
	root := gotest.Root(t)
	gotest.Watch(t, filepath.Join(root, "kernels", "detmath"), "testdata")
	trial, scratch := filepath.Join(root, "kernels", "lanes", "gen", "testdata", "trial"), t.TempDir()
	t.Chdir(scratch)
	Main("trial",
		Func{Name: "floats", Trace: floats}, Func{Name: "floatsSingle", Trace: floats, Single: true},
		Func{Name: "integers", Trace: integers, Interleave: 4}, Func{Name: "integersSingle", Trace: integers, Single: true},
		Func{Name: "tangle", Trace: tangle, Interleave: 2},
	)
	replace := map[string]string{}
	for name := range read(t, scratch) {
		replace[filepath.Join(trial, name)] = filepath.Join(scratch, name)
	}
	overlay := filepath.Join(scratch, "overlay.json")
	content, _ := json.Marshal(map[string]any{"Replace": replace})
	if err := os.WriteFile(overlay, content, 0o644); err != nil {
		t.Fatal(err)
	}
	t.Run("native", func(t *testing.T) { gotest.Go(t, trial, nil, "test", "-vet=off", "-overlay", overlay) })
	t.Run("arm64", func(t *testing.T) {
		if out := gotest.Emulated(t, trial, "arm64", "-v", "-overlay", overlay); !strings.Contains(out, "/neon") {
			t.Errorf("NEON did not run:\n%s", out)
		}
	})
}

func TestCommittedFilesAreWhatTheFormulasGenerate(t *testing.T) {
	root := gotest.Root(t)
	gotest.Watch(t, filepath.Join(root, "kernels"))
	list := gotest.Go(t, root, nil, "list", "-f", "{{.Dir}}", "./kernels/.../formulas")
	if !strings.Contains(list, "detmath") {
		t.Fatalf("found no formulas: %s", list)
	}
	for line := range strings.Lines(list) {
		dir, scratch := strings.TrimSpace(line), t.TempDir()
		program := filepath.Join(scratch, "generate.exe")
		gotest.Go(t, dir, nil, "build", "-buildvcs=false", "-o", program)
		gotest.Run(t, scratch, nil, program)
		committed := read(t, filepath.Dir(dir))
		for name, want := range read(t, scratch) {
			if !bytes.Equal(committed[name], want) {
				t.Errorf("%s is stale: run go generate in %s", name, filepath.Dir(dir))
			}
		}
	}
}

// read returns the generated files in a folder.
func read(t *testing.T, dir string) map[string][]byte {
	names, _ := filepath.Glob(filepath.Join(dir, "formulas*.*"))
	files := map[string][]byte{}
	for _, name := range names {
		content, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		files[filepath.Base(name)] = content
	}
	if len(files) == 0 {
		t.Fatalf("nothing was generated in %s", dir)
	}
	return files
}

func TestRepeatedAndUnusedWorkIsDropped(t *testing.T) {
	p := trace(Func{Trace: func(f *formula.Func) {
		formula.Exp(f.In("unused"))
		f.Out("y", f.In("x").Sqrt().Add(f.In("x").Sqrt()))
	}})
	if len(p.nodes) != 3 {
		t.Errorf("%d nodes, want a load, a root and a sum", len(p.nodes))
	}
}

func TestMistakesInAFormulaAreNamed(t *testing.T) {
	for want, mistake := range map[string]func(*formula.Func){
		"x is declared with two types": func(f *formula.Func) { f.In("x"); f.Uniform("x") },
		"y is written twice":           func(f *formula.Func) { f.Out("y", f.In("x")); f.Out("y", f.In("x")) },
		"not formula.Int":              func(f *formula.Func) { f.In("x").Add(f.InInt("i")) },
		"not float64":                  func(f *formula.Func) { f.InInt("i").Add(0.5) },
		"1 to 63 bits":                 func(f *formula.Func) { f.InInt("i").Shl(64) },
	} {
		func() {
			defer func() {
				if got, _ := recover().(string); !strings.Contains(got, want) {
					t.Errorf("got %q, want %q", got, want)
				}
			}()
			trace(Func{Trace: mistake})
		}()
	}
}
