package starter

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/internal/gotest"
	"github.com/covey-mesh/covey/kernels/jsonl"
)

// TestLineHelpers gives each language's helper what the kernel of its project does not use.
func TestLineHelpers(t *testing.T) {
	const text = "\"x\": 5, \\ {é\u2028😀}\n\x1b."
	floats := []float64{3, 0.1, math.Copysign(0, -1), 5e-324, -math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN()}
	var lines []string
	for _, x := range floats {
		word := strings.NewReplacer("+Inf", "Infinity", "Inf", "Infinity", "-0", "-0.0").Replace(fmt.Sprint(x))
		lines = append(lines, fmt.Sprintf(`{"s":%s,"n":1e6,"b":false,"x":%s}`, kernels.AppendJSONText(nil, text), word))
	}
	rest := len(lines)
	lines = append(lines, `{"x":1,"s":null}`, `{"n": 7, "x": 1.0}`,
		`{"x":1,"n":-1,"s":"too \"hot\""}`, `{"n":1}`, `{"x":1,"n":0.5}`, `{"x":"1,5"}`)

	for lang, c := range map[string]struct{ tool, probe, script string }{
		"python":  {"python3", "probe.py", "python3 probe.py"},
		"rust":    {"rustc", "probe.rs", "rustc --edition 2021 -D warnings probe.rs && ./probe"},
		"fortran": {"gfortran", "probe.f90", "gfortran -std=f2008 -fcheck=all covey.f90 probe.f90 -o probe && ./probe"},
	} {
		t.Run(lang, func(t *testing.T) {
			gotest.Need(t, c.tool, c.tool)
			out := runProbe(t, lang, c.probe, c.script, lines)
			x, n, b, s := out.Column("x").Floats, out.Column("n").Ints, out.Column("b").Bools, out.Column("s").Texts
			for i, want := range floats {
				got := []any{kernels.ArrayValue(x[i : i+1]), n[i], b[i], s[i], out.Column("list").Texts[i]}
				if !slices.Equal(got, []any{kernels.ArrayValue(floats[i : i+1]), int64(1e6), false, text, kernels.ArrayValue([]float64{want, 1})}) {
					t.Errorf("%s gives %q %s", lines[i], got, out.Error(i))
				}
			}
			if n[rest] != 7 || !b[rest] || s[rest] != "none" || x[rest+1] != 1 {
				t.Errorf("the defaults are %v, %v and %q", n[rest], b[rest], s[rest])
			}
			if out.Error(rest+2) != `too "hot"` || !strings.Contains(out.Error(rest+3), "missing") || out.Failures(0, out.Rows) != 4 {
				t.Errorf("the errors are %q", out.Errors)
			}
			if lang == "python" {
				if draws := out.Column("draw").Floats; draws[rest] != draws[rest+1] || draws[0] == draws[1] {
					t.Errorf("the draws are %v", draws)
				}
				if file := out.Column("file").Texts[0]; file != kernels.FileValue("s.txt", []byte(text)) {
					t.Errorf("the file is %q", file)
				}
			}
		})
	}
}

func TestPythonKeepsTasksFromSubprocesses(t *testing.T) {
	gotest.Need(t, "python3", "python3")
	const kernel = `import covey, subprocess; covey.run(lambda s: {"read": len(subprocess.check_output("cat"))})`
	line := `{"s":"` + strings.Repeat("x", 200_000) + `"}`
	if out := runProbe(t, "python", "probe.py", "python3 -c '"+kernel+"'", []string{line, line}); !slices.Equal(out.Column("read").Ints, []int64{0, 0}) {
		t.Errorf("a subprocess read %v bytes", out.Column("read").Ints)
	}
}

func TestPythonKernelWithoutReturn(t *testing.T) {
	gotest.Need(t, "python3", "python3")
	out := runProbe(t, "python", "probe.py", `python3 -c 'import covey; covey.run(lambda: None)'`, []string{"{}"})
	if !strings.Contains(out.Error(0), "must return a dict") {
		t.Errorf("the error is %q", out.Error(0))
	}
}

func runProbe(t *testing.T, lang, probe, script string, lines []string) *kernels.Table {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	p, err := New(lang, "probe")
	must(err)
	p.Files[probe], err = os.ReadFile(filepath.Join("testdata", probe))
	must(err)
	for name, content := range p.Files {
		must(os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, strings.NewReader(strings.Join(lines, "\n")+"\n"), &stderr
	written, err := cmd.Output()
	answers := strings.Split(strings.TrimSpace(string(written)), "\n")
	if err != nil || len(answers) != len(lines) {
		t.Fatalf("%v: %s%s", err, written, &stderr)
	}
	outputs := jsonl.NewOutputs(len(lines))
	for _, answer := range answers {
		must(outputs.Add([]byte(answer)))
	}
	return outputs.Table()
}
