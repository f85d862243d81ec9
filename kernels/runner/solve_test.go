package runner

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/covey-mesh/covey/kernels"
)

// isolated checks that the tasks that misbehave fail, and that each run of tasks between them had one start.
func isolated(t *testing.T, r Result, do map[int]string, message string) {
	t.Helper()
	wanted, nth := make([]string, r.Outputs.Rows), 0
	for row := range wanted {
		if wanted[row], nth = fmt.Sprintf(`{"y":%d,"nth":%d}`, 2*row, nth), nth+1; do[row] != "" {
			wanted[row], nth = message, 0
		}
	}
	if expect(t, r, wanted...); r.Crashes != len(do) {
		t.Errorf("%d crashes, wanted %d", r.Crashes, len(do))
	}
}

func TestOnlyTheCulpritsFail(t *testing.T) {
	native := commandBlock(nil, "./tasks")
	native.Files = []File{{Name: "tasks", Path: compile(t, "testdata/tasks.c"), Executable: true}}
	for kind, b := range map[string]Block{"command": native, "module": moduleBlock(t, "testdata/tasks.c", nil)} {
		p := newPool(t)
		for _, c := range []struct{ do, message, log string }{
			{"crash", "the kernel crashed", "crashing at 7"},
			{"loop", "more than 200ms: raise limits.time", "looping at 7"},
			{"hog", "limits.memory", ""},
			{"flood", "more than 1.0 MiB of output: raise limits.output", ""},
			{"stray", "is not a JSON object", "debug 7"},
			{"skip", "without writing a line", ""},
			{"status", "exited with status 3", ""},
		} {
			t.Run(kind+"/"+c.do, func(t *testing.T) {
				do := map[int]string{7: c.do, 11: c.do}
				b.Inputs, b.Program.Limits = tasks(t, 12, do), kernels.Limits{Time: time.Minute, Memory: 32 << 20, Output: 1 << 20}
				if c.do == "loop" {
					b.Program.Limits.Time = 200 * time.Millisecond
				}
				r := run(t, p, b)
				if isolated(t, r, do, c.message); c.log != "" && (len(r.Logs) != 2 || r.Logs[0].Row != 7 || !strings.Contains(r.Logs[0].Text, c.log)) {
					t.Errorf("the logs are %v", r.Logs)
				}
			})
		}
		t.Run(kind+"/stray and skip", func(t *testing.T) {
			do := map[int]string{1: "stray", 4: "skip"}
			b.Inputs = tasks(t, 6, do)
			isolated(t, run(t, p, b), do, "the kernel")
		})
		t.Run(kind+"/extra lines", func(t *testing.T) {
			b.Inputs = tasks(t, 6, map[int]string{1: "twice", 3: "skip", 5: "twice"})
			expect(t, run(t, p, b), `"y":0`, "more than one line", `"y":4`, "without writing", `"y":8`, "more than one line")
		})
		t.Run(kind+"/random", func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			for range 5 {
				do, n := map[int]string{}, 1+random.IntN(40)
				for range random.IntN(n) {
					do[random.IntN(n)] = []string{"crash", "stray", "status", "skip"}[random.IntN(4)]
				}
				b.Inputs = tasks(t, n, do)
				isolated(t, run(t, p, b), do, "the kernel")
			}
		})
		t.Run(kind+"/tasks that fail only together", func(t *testing.T) {
			b.Inputs = tasks(t, 6, map[int]string{0: "leak", 1: "leak", 2: "leak", 3: "leak", 4: "leak"})
			expect(t, run(t, p, b), `0,"nth":0`, `2,"nth":1`, `4,"nth":2`, `6,"nth":0`, `8,"nth":1`, `10,"nth":2`)
		})
		t.Run(kind+"/errors get their own logs", func(t *testing.T) {
			b.Inputs = tasks(t, 4, map[int]string{1: "error", 2: "error"})
			r := run(t, p, b)
			expect(t, r, `"nth":0`, "refused", "refused", `"nth":3`)
			if r.Crashes != 0 || !slices.Equal(r.Logs, []kernels.Log{{Row: 1, Text: "details of 1"}, {Row: 2, Text: "details of 2"}}) {
				t.Errorf("%d crashes, and the logs are %v", r.Crashes, r.Logs)
			}
		})
	}
}

func TestCulpritsCostFewStarts(t *testing.T) {
	program, p, all := compile(t, "testdata/tasks.c"), newPool(t), map[int]string{}
	for row := range 50 {
		all[row] = "crash"
	}
	for _, c := range []struct {
		tasks, most int
		do          map[int]string
	}{{5000, 1, nil}, {5000, 35, map[int]string{3210: "crash"}}, {50, 100, all}, {1, 2, map[int]string{0: "crash"}}} {
		starts := write(t, "")
		r := run(t, p, shell(t, tasks(t, c.tasks, c.do), `echo >>"$1"; exec "$2"`, starts, program))
		isolated(t, r, c.do, "SIGABRT")
		if n, _ := os.ReadFile(starts); len(n) > c.most || len(r.Logs) != min(len(c.do), kernels.MaxLogs) {
			t.Errorf("%d crashes in %d tasks took %d starts, and left %d logs", len(c.do), c.tasks, len(n), len(r.Logs))
		}
	}
}

func TestProgramThatServesOneTask(t *testing.T) {
	p := newPool(t)
	for _, program := range []string{`read -r l; echo "$l"`, `tr -d '\n'`} {
		starts := write(t, "")
		got := answers(run(t, p, shell(t, tasks(t, 40, nil), `echo >>"$1"; `+program, starts)))
		if n, _ := os.ReadFile(starts); len(n) > 44 || got[39] != `{"n":39,"do":""}` {
			t.Errorf("%s took %d starts, and gave %s", program, len(n), got[39])
		}
	}
}

func TestFlushingChangesNothing(t *testing.T) {
	// An odd task fails if it is the first of its start.
	const body = `
if p["n"] % 2 == 0: y = p["n"]
if p["n"] == 8: os.abort()
say(y=y)`
	var got [2][]string
	for i, flush := range []string{"", "; sys.stdout.flush()"} {
		t.Setenv("PYTHONUNBUFFERED", "")
		got[i] = answers(run(t, newPool(t), script(t, tasks(t, 10, nil), body+flush)))
	}
	if !slices.Equal(got[0], got[1]) {
		t.Errorf("got %q, and with flushing %q", got[0], got[1])
	}
}

func TestRetries(t *testing.T) {
	p := newPool(t)
	for retries, wanted := range []string{"status 1", "status 1", `{"ok":true}`} {
		b := shell(t, tasks(t, 1, nil), `echo >>"$1"; [ $(wc -l <"$1") -ge 3 ] && echo '{"ok":true}'`, write(t, ""))
		b.Program.Limits.Retries = retries
		expect(t, run(t, p, b), wanted)
	}
}

func TestTimeLimitIsForEachTask(t *testing.T) {
	// Nothing is written until the end, which is later than the limit.
	b := shell(t, tasks(t, 12, nil), `i=0; out=$(while read l; do sleep 0.05; echo "{\"nth\":$i}"; i=$((i+1)); done); echo "$out"`)
	b.Program.Limits.Time = 400 * time.Millisecond
	if got := answers(run(t, newPool(t), b)); got[11] != `{"nth":11}` {
		t.Errorf("got %v", got)
	}
}

func TestBlockOutputIsBounded(t *testing.T) {
	b := shell(t, tasks(t, 6, nil), `i=0; while read l; do i=$((i+1)); truncate -s 30M $i; echo "{\"f\":{\"file\":\"$i\"}}"; done`)
	out := run(t, newPool(t), b).Outputs
	if out.Failures(0, 4) != 0 || out.Failures(4, 6) != 2 || !strings.Contains(out.Error(5), "block_size") {
		t.Errorf("the errors are %q", out.Errors)
	}
}

func TestModuleResumes(t *testing.T) {
	p, b := newPool(t), moduleBlock(t, "testdata/steps.c", tasks(t, 2, nil))
	wanted := answers(run(t, p, b))
	interrupt(t, p, &b)
	c := b.Checkpoints.(*chain)
	resumed := &c.Chain[0][0]
	// A run from the beginning would start with a base.
	c.stop = sync.OnceFunc(func() {
		if &c.Chain[0][0] != resumed {
			t.Error("the chain was not carried on")
		}
	})
	expect(t, run(t, p, b), wanted...)
}

func TestDescribe(t *testing.T) {
	p := newPool(t)
	source := func(body string) string {
		path := write(t, "#include <stdio.h>\nint main(void) {"+body+"}")
		return compile(t, path, "--target=wasm32-wasi", "-xc")
	}
	if d, err := p.Describe(t.Context(), source("")); err != nil || d.Params != nil || d.Limits != kernels.DefaultLimits {
		t.Errorf("a plain module gave %+v, %v", d, err)
	}
	if d, err := p.Describe(t.Context(), source(`puts("{\"covey\":{\"params\":[],\"retries\":4}}");`)); err != nil || d.Params == nil || d.Limits.Retries != 4 {
		t.Errorf("a module without parameters gave %+v, %v", d, err)
	}
	if d, err := p.Describe(t.Context(), source(`puts("{\"covey\":{\"params\":[{\"name\":\"n\",\"type\":\"int\",\"default\":0}]}}");`)); err != nil || d.Params[0].Default != int64(0) {
		t.Errorf("a module with a default gave %+v, %v", d, err)
	}
	if _, err := p.Describe(t.Context(), write(t, "#!/bin/sh")); err == nil || !strings.Contains(err.Error(), "not a WASI module") {
		t.Errorf("a script gave %v", err)
	}
}
