package reuse

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/builtin"
	"github.com/covey-mesh/covey/kernels/jsonl"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
	"github.com/covey-mesh/covey/workpool/project/results"
)

type store map[record.Blob][]byte

func (s store) put(r io.Reader) (record.Blob, error) {
	data, err := io.ReadAll(r)
	s[record.BlobOf(data)] = data
	return record.BlobOf(data), err
}

func (s store) read(b record.Blob) ([]byte, error) {
	if data, ok := s[b]; ok {
		return data, nil
	}
	return nil, os.ErrNotExist
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// parse reads a project file, beside files given as a name and then its content.
func (s store) parse(t testing.TB, file string, files ...string) *project.Map {
	t.Helper()
	dir := t.TempDir()
	for pair := range slices.Chunk(files, 2) {
		name := filepath.Join(dir, pair[0])
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(pair[1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	m, err := project.Parse([]byte(file), nil, project.Env{Kernels: builtin.All(), Files: project.Dir(dir), Put: s.put})
	if err != nil {
		t.Fatalf("%v in:\n%s", err, file)
	}
	m.BlockSize = 1
	return project.NewMap(m, s.read)
}

func kernelOf(p *project.Map) *kernels.Kernel {
	return builtin.Find(p.Manifest.Kernel, p.Manifest.Revision)
}

// compute stands in for a program with one that repeats its inputs, in outputs of changing types.
func compute(p *project.Map, from, to uint64) *kernels.Table {
	in := must(p.Inputs(from, to))
	if k := kernelOf(p); k != nil {
		return k.Compute(in)
	}
	var rows []*kernels.Table
	for line := range strings.Lines(string(jsonl.Lines(in, true))) {
		row := kernels.NewTable([]kernels.Field{{Name: "line", Type: kernels.Text}}, 1)
		row.Columns[0].Texts[0] = line
		switch n := record.Sum([]byte(line))[0]; n % 4 {
		case 0:
			row.Columns = append(row.Columns, kernels.Column{Field: kernels.Field{Name: "y", Type: kernels.Int}, Ints: []int64{int64(n)}})
		case 1:
			row.Columns = append(row.Columns, kernels.Column{Field: kernels.Field{Name: "y", Type: kernels.Float}, Floats: []float64{float64(n) / 8}})
		case 2:
			row.Columns = append(row.Columns, kernels.Column{Field: kernels.Field{Name: "y", Type: kernels.File}, Texts: []string{kernels.FileValue("f", []byte{n})}})
		}
		if strings.Contains(line, "fail") {
			row.Fail(0, "failed")
		}
		rows = append(rows, row)
	}
	return kernels.Join(rows...)
}

func each(chunks []results.Chunk) iter.Seq2[results.Chunk, error] {
	return func(yield func(results.Chunk, error) bool) {
		for _, c := range chunks {
			if !yield(c, nil) {
				return
			}
		}
	}
}

// finished returns all of a project's results.
func finished(p *project.Map, chunkRows uint64) results.Set {
	var chunks []results.Chunk
	for from := uint64(0); from < p.Tasks(); from += chunkRows {
		chunks = append(chunks, results.Chunk{First: from, Outputs: compute(p, from, min(from+chunkRows, p.Tasks()))})
	}
	return results.Set{Map: p, Chunks: each(chunks)}
}

// show gives a task's result, whatever the types of its columns.
func show(t *kernels.Table, row int) string {
	values := []string{t.Error(row)}
	for i := range t.Columns {
		if c := &t.Columns[i]; t.Has(c, row) {
			values = append(values, c.Name+"="+string(c.AppendJSON(nil, row)))
		}
	}
	slices.Sort(values)
	return strings.Join(values, " ")
}

// plan gives next what it can keep, and returns it as a peer gets it.
func (s store) plan(t testing.TB, next *project.Map, old results.Set) *project.Map {
	t.Helper()
	m := *next.Manifest
	m.Reuse = must(Plan(next, kernelOf(next), record.ID{1}, old, s.put))
	return project.NewMap(must(project.DecodeManifest(m.Encode())), s.read)
}

// checkMerge computes a project's work in random chunks, leaving some out, and holds the merged results to a fresh run.
func (s store) checkMerge(t *testing.T, p *project.Map, random *rand.Rand, longest uint64, leftOut float64) {
	t.Helper()
	x, fresh := Open(p.Manifest, s.read), compute(p, 0, p.Tasks())
	var chunks []results.Chunk
	absent, logs := map[uint64]bool{}, 0
	for from, work := uint64(0), p.Tasks()-p.Manifest.Reuse.Kept(); from < work; {
		to := min(from+1+random.Uint64N(longest), work)
		tasks, c := must(x.Tasks(from, to)), results.Chunk{First: from}
		if from = to; random.Float64() < leftOut {
			for task := range tasks.All() {
				absent[task] = true
			}
			continue
		}
		var parts []*kernels.Table
		for _, r := range tasks {
			parts = append(parts, compute(p, r.From, r.To))
		}
		if c.Outputs = kernels.Join(parts...); p.Manifest.Program == nil {
			c.Outputs = c.Outputs.As(p.Manifest.Outputs)
		}
		for row, task := range slices.Collect(tasks.All()) {
			if c.Outputs.Error(row) != "" {
				c.Logs, logs = append(c.Logs, kernels.Log{Row: row, Text: fmt.Sprint(task)}), logs+1
			}
		}
		chunks = append(chunks, c)
	}
	var next, rows uint64
	for c, err := range x.Merge(each(chunks)) {
		if err != nil || c.First < next || c.Outputs.Rows == 0 {
			t.Fatalf("after task %d comes %d: %v", next, c.First, err)
		}
		next, rows, logs = c.First+uint64(c.Outputs.Rows), rows+uint64(c.Outputs.Rows), logs-len(c.Logs)
		for row := range c.Outputs.Rows {
			task := c.First + uint64(row)
			if got, want := show(c.Outputs, row), show(fresh, int(task)); got != want || absent[task] {
				t.Fatalf("task %d has %s, want %s", task, got, want)
			}
		}
		for _, log := range c.Logs {
			if task := c.First + uint64(log.Row); log.Text != fmt.Sprint(task) {
				t.Fatalf("task %d has the log of task %s", task, log.Text)
			}
		}
	}
	if want := p.Tasks() - uint64(len(absent)); rows != want || logs != 0 {
		t.Fatalf("got %d results, want %d; %d logs are lost", rows, want, logs)
	}
}

const (
	sum     = "kernel = 'sum'\n[params]\n"
	dwarf   = "kernel = 'whitedwarf'\n[params]\nburn_time = 0\ntemperature = 1e7\n"
	command = "command = ['model']\n[params]\n"
)

func TestWhatIsKept(t *testing.T) {
	for _, c := range []struct {
		name, old, next string
		kept            uint64
	}{
		{"everything", sum + "x = [1, 2]", sum + "x = [1, 2]", 2},
		{"nothing", sum + "x = [1, 2]", sum + "x = [3, 4]", 0},
		{"a wider sweep", sum + "x = {from = 3, to = 5}\ny = [1, 2]", sum + "x = {from = 1, to = 9}\ny = [0, 1, 2]", 6},
		{"a finer sweep", sum + "x = {from = 0, to = 1, step = 0.1}", sum + "x = {from = 0, to = 1, step = 0.05}", 11},
		{"3 as 3.0", sum + "x = [1, 2, 3]", sum + "x = [3, 2.5, 1]", 2},
		{"an integer that a float rounds", sum + "x = 9007199254740993", sum + "x = 9007199254740992.0", 0},
		{"the other zero", sum + "x = 0.0", sum + "x = -0.0", 0},
		{"repeats", sum + "x = [1, 1, 2]", sum + "x = [2, 1, 2, 3, 2]", 4},
		{"swapped values", sum + "x = 1\ny = 2", sum + "x = 2\ny = 1", 0},
		{"another parameter", sum + "x = 1", sum + "x = 1\ny = 0", 0},
		{"two terms in another order", sum + "x = [0.1, 0.2]\ny = [0.3, 7]", sum + "y = [0.3, 7]\nx = [0.1, 0.2]", 4},
		{"three terms in another order", sum + "x = [0.1, 1]\ny = [0.2, 2]\nz = [0.3, 3]", sum + "z = [0.3, 3]\ny = [0.2, 2]\nx = [0.1, 1]", 1},
		{"another order", dwarf + "density = [1e6, 1e7]\nvelocity = [1e8, 2e8]", dwarf + "velocity = [1e8, 2e8, 3e8]\ndensity = [1e6, 1e7]", 4},
		{"defaults spelt out", dwarf + "density = 1e6\nvelocity = 1e8\ncoulomb = [true, false]", dwarf + "density = 1e6\nvelocity = 1e8\ncarbon = [0.4, 0.5]", 1},
		{"no failure", dwarf + "density = [1, 1e6]\nvelocity = 1e8", dwarf + "density = [1, 1e6]\nvelocity = 1e8", 1},
		{"a program's sweep", command + "x = {from = 1, to = 20}\ns = ['a', 'fail']", command + "x = {from = 0, to = 30}\ns = ['b', 'fail', 'a']", 20},
		{"a command's 3 as 3.0", command + "x = [1, 2, 3]", command + "x = [3, 2.5, 1]", 0},
		{"a command's 3 as text", command + "x = 3", command + "x = '3'", 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := store{}
			next := s.plan(t, s.parse(t, c.next), finished(s.parse(t, c.old), 3))
			if r := next.Manifest.Reuse; r.Kept() != c.kept || (r == nil) != (c.kept == 0) || r != nil && r.From != (record.ID{1}) {
				t.Fatalf("kept %d, want %d", r.Kept(), c.kept)
			}
			s.checkMerge(t, next, rand.New(rand.NewPCG(1, 1)), 9, 0)
		})
	}
}

func TestAModuleGetsThreeForThreePointZero(t *testing.T) {
	s := store{}
	old, next := s.parse(t, command+"x = [1, 2, 3]"), s.parse(t, command+"x = [3, 2.5, 1]")
	old.Manifest.Program.Run.Command, next.Manifest.Program.Run.Command = nil, nil
	if kept := must(Plan(next, nil, record.ID{}, finished(old, 2), s.put)).Kept(); kept != 2 {
		t.Errorf("kept %d, want 2", kept)
	}
}

func TestTablesAndFolders(t *testing.T) {
	s := store{}
	for file, versions := range map[string][2][]string{
		"table = 't.csv'\n": {{"t.csv", "x,s\n1,a\n2,b\n,c\n"}, {"t.csv", "x,s\n0,c\n2,b\n,c\n"}},
		"folder = 'in'\n":   {{"in/a", "1", "in/b", "2", "in/c", "3"}, {"in/a", "changed", "in/b", "2", "in/c", "3"}},
	} {
		next := s.plan(t, s.parse(t, file+command, versions[1]...), finished(s.parse(t, file+command, versions[0]...), 2))
		if work := must(Open(next.Manifest, s.read).Tasks(0, next.Manifest.Work())); !slices.Equal(work, record.Span(0, 1)) {
			t.Errorf("with %s the work is %v, want task 0", file, work)
		}
	}
}

func TestRoundsOldAndNew(t *testing.T) {
	s := store{}
	round := func(values string) project.Round {
		in := s.parse(t, sum+"x = "+values).Manifest.Grid(0, 2)
		return project.Round{Tasks: 2, Inputs: func() (*kernels.Table, error) { return in, nil }}
	}
	search := s.parse(t, sum+"[search]\nminimize = 'sum'\nparams.x = { from = 0, to = 9 }").Manifest
	old := finished(project.NewMap(search, s.read, round("[2.0, 0.5]"), round("[7.0, 4.0]")), 3)
	m := s.plan(t, s.parse(t, sum+"x = [1.0, 2.0, 3.0, 4.0]"), old).Manifest
	if work := fmt.Sprint(slices.Collect(must(Open(m, s.read).Tasks(0, 4)).All())); work != "[0 2 4 5]" {
		t.Errorf("the work is %s", work)
	}
	s.checkMerge(t, project.NewMap(m, s.read, round("[8.0, 9.0]")), rand.New(rand.NewPCG(1, 1)), 9, 0)
}

// Small parts and a small budget make a small project take every path of a large one.
func TestRandomSweeps(t *testing.T) {
	mostPasses := 0
	for seed := range uint64(150) {
		s, random := store{}, rand.New(rand.NewPCG(seed, 0))
		sweep := func() *project.Map {
			list := func() string { return strings.ReplaceAll(fmt.Sprint(random.Perm(14)[:1+random.IntN(13)]), " ", ", ") }
			return s.parse(t, []string{sum, command + "s = ['a', 'fail']\n"}[seed%2]+"x = "+list()+"\ny = "+list())
		}
		next, old := sweep(), finished(sweep(), 1+random.Uint64N(20))
		var partial []results.Chunk
		done := map[string]bool{}
		for c := range old.Chunks {
			if random.IntN(5) > 0 {
				partial = append(partial, c)
				for line := range strings.Lines(string(jsonl.Lines(must(old.Map.Inputs(c.First, c.First+uint64(c.Outputs.Rows))), true))) {
					done[line] = !strings.Contains(line, "fail")
				}
			}
		}
		passes := 0
		old.Chunks = func(yield func(results.Chunk, error) bool) { passes++; each(partial)(yield) }
		p := planner{next: next, old: old, put: s.put, keyer: must(newKeyer(old.Map.Manifest, next.Manifest, kernelOf(next))), partBytes: 300, budget: 1000}
		next.Manifest.Reuse = must(p.plan(record.ID{}))
		must(project.DecodeManifest(next.Manifest.Encode()))
		var want uint64
		for line := range strings.Lines(string(jsonl.Lines(must(next.Inputs(0, next.Tasks())), true))) {
			if done[line] {
				want++
			}
		}
		if got := next.Manifest.Reuse.Kept(); got != want {
			t.Fatalf("seed %d keeps %d, want %d", seed, got, want)
		}
		mostPasses = max(mostPasses, passes)
		s.checkMerge(t, next, random, 1+random.Uint64N(60), float64(seed%3)/4)
	}
	if mostPasses < 5 {
		t.Errorf("no plan read the old results over %d times", mostPasses)
	}
}

func TestAlternatingTasksComeInLargeChunks(t *testing.T) {
	s := store{}
	old := finished(s.parse(t, sum+"x = {from = 0, to = 200_000, step = 2}"), 1000)
	reads, chunks := 0, old.Chunks
	old.Chunks = func(yield func(results.Chunk, error) bool) { reads++; chunks(yield) }
	next := s.plan(t, s.parse(t, sum+"x = {from = 0, to = 200_000}"), old)
	m, merged := next.Manifest, 0
	for range Open(m, s.read).Merge(each([]results.Chunk{{Outputs: kernels.NewTable(m.Outputs, int(m.Work()))}})) {
		merged++
	}
	if len(m.Reuse.Parts) != 2 || merged > 3 || reads != 3 {
		t.Errorf("%d parts give %d chunks, after %d reads", len(m.Reuse.Parts), merged, reads)
	}
	for _, part := range m.Reuse.Parts {
		delete(s, part.Outputs)
	}
	if tasks := must(Open(m, s.read).Tasks(65_530, 65_540)); tasks.Count() != 10 || tasks[0].From != 131_061 || tasks.End() != 131_080 {
		t.Errorf("the tasks are %v", tasks)
	}
}

func TestRefusals(t *testing.T) {
	s := store{}
	for _, c := range []struct{ old, next, want string }{
		{sum + "x = 1", sum + "[search]\nminimize = 'sum'\nparams.x = { from = 0, to = 9 }", "a search cannot keep"},
		{sum + "x = 1", command + "x = 1", "cannot be mixed"},
		{sum + "x = 1", dwarf + "density = 1e6\nvelocity = 1", "cannot be mixed"},
		{sum + "x = 1", sum + "x = { from = 0, to = 1_000_000_000 }", "may have 1000000000 tasks"},
		{command + "x = 1\ny = 2", command + "y = 2\nx = 1", "as the earlier project did: x, y"},
	} {
		next := s.parse(t, c.next)
		if _, err := Plan(next, kernelOf(next), record.ID{}, finished(s.parse(t, c.old), 1), s.put); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	p := s.parse(t, sum+"x = 1")
	for want, old := range map[string]results.Set{
		"over 50000000 results": {Map: p, Chunks: each([]results.Chunk{{Outputs: &kernels.Table{Rows: maxResults + 1}}})},
		"unreadable":            {Map: p, Chunks: func(yield func(results.Chunk, error) bool) { yield(results.Chunk{}, errors.New("unreadable")) }},
		"disk full":             finished(p, 1),
	} {
		full := func(io.Reader) (record.Blob, error) { return record.Blob{}, errors.New("disk full") }
		if _, err := Plan(p, kernelOf(p), record.ID{}, old, full); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSameKernel(t *testing.T) {
	s := store{}
	const base = "command = ['model']\nfiles = ['a', 'b']\n"
	manifest := func(file, a string) *project.Manifest { return s.parse(t, file, "a", a, "b", "2").Manifest }
	changed := func(file string, change func(*project.Manifest)) *project.Manifest {
		m := manifest(file, "1")
		change(m)
		return m
	}
	module := func(id byte) *project.Manifest {
		return changed(base, func(m *project.Manifest) {
			m.Program.Module, m.Program.Run.Command = &record.Blob{ID: record.ID{id}}, nil
		})
	}
	groups := [][]*project.Manifest{
		{manifest(sum+"x = 1", ""), manifest(sum+"y = 2", "")},
		{changed(sum, func(m *project.Manifest) { m.Revision++ })},
		{
			manifest(base, "1"),
			changed(base, func(m *project.Manifest) { m.Program.Run.Limits.Memory *= 2 }),
			changed(base, func(m *project.Manifest) { slices.Reverse(m.Program.Files) }),
		},
		{manifest(base, "other")},
		{changed(base, func(m *project.Manifest) { m.Program.Run.Digits = 6 })},
		{changed(base, func(m *project.Manifest) { m.Program.Run.Command = []string{"model", "-v"} })},
		{module(1), module(1)},
		{module(2)},
	}
	for i, group := range groups {
		for j, others := range groups {
			for _, b := range others {
				if SameKernel(group[0], b) != (i == j) {
					t.Errorf("wrong for groups %d and %d", i, j)
				}
			}
		}
	}
}

func TestUnsoundPartsAreRefused(t *testing.T) {
	s := store{}
	for i, lie := range []func(*project.Reuse){
		func(r *project.Reuse) { r.Parts = nil },
		func(r *project.Reuse) { r.Parts = append(r.Parts, r.Parts[0]) },
		func(r *project.Reuse) { r.Parts[0].End = 5 },
		func(r *project.Reuse) { r.Parts[0].Kept = 0 },
		func(r *project.Reuse) { r.Parts[0].Kept = 4 },
		func(r *project.Reuse) { r.Parts[0].Tasks.Size = 1 << 20 },
		func(r *project.Reuse) { r.Parts[0].Outputs.Size = 1 << 30 },
	} {
		m := s.plan(t, s.parse(t, sum+"x = [1, 2, 3, 4]"), finished(s.parse(t, sum+"x = [1, 3]"), 1)).Manifest
		lie(m.Reuse)
		if _, err := project.DecodeManifest(m.Encode()); err == nil {
			t.Errorf("lie %d passes", i)
		}
	}
}

// Whatever the blobs hold, the outcome is an error or each task once.
func TestDamagedBlobs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, kernel := range []string{sum, command} {
		s, refused := store{}, 0
		m := s.plan(t, s.parse(t, kernel+"x = {from = 1, to = 12}"), finished(s.parse(t, kernel+"x = [2, 3, 7, 11]"), 3)).Manifest
		computed := each([]results.Chunk{{Outputs: kernels.NewTable(m.Outputs, int(m.Work()))}})
		for trial := range 4000 {
			b := m.Blobs()[trial%2]
			sound := s[b]
			at := random.IntN(len(sound))
			s[b] = slices.Concat(sound[:at], slices.Repeat([]byte{byte(random.Uint32() >> random.IntN(33))}, random.IntN(11)), sound[at+random.IntN(2):])
			x := Open(m, s.read)
			if tasks, err := x.Tasks(0, m.Work()); err == nil && (tasks.Count() != m.Work() || tasks.End() > m.Tasks()) {
				t.Fatalf("%x gives the tasks %v", s[b], tasks)
			}
			var next uint64
			for c, err := range x.Merge(computed) {
				if err != nil {
					next, refused = m.Tasks(), refused+1
				} else if c.First == next {
					next += uint64(c.Outputs.Rows)
				}
			}
			if next != m.Tasks() {
				t.Fatalf("%x gives %d tasks", s[b], next)
			}
			s[b] = sound
		}
		if refused < 2000 {
			t.Errorf("only %d were refused", refused)
		}
	}
}

// Each benchmark keeps 10 million results.
func BenchmarkPlan(b *testing.B) {
	const x, y = "x = {from = 1, to = 10_000}\n", "y = {from = 1, to = 1000}\n"
	for name, file := range map[string]string{"wider": x + "y = {from = 1, to = 10_000}", "reordered": y + x} {
		b.Run(name, func(b *testing.B) {
			old, next := store{}.parse(b, sum+x+y), store{}.parse(b, sum+file)
			set := results.Set{Map: old, Chunks: func(yield func(results.Chunk, error) bool) {
				for from := uint64(0); from < old.Tasks() && yield(results.Chunk{First: from, Outputs: compute(old, from, from+10_000)}, nil); from += 10_000 {
				}
			}}
			for b.Loop() {
				must(Plan(next, kernelOf(next), record.ID{}, set, func(io.Reader) (record.Blob, error) { return record.Blob{}, nil }))
			}
		})
	}
}

func BenchmarkMergeAlternating(b *testing.B) {
	s := store{}
	m := s.plan(b, s.parse(b, sum+"x = {from = 1, to = 2_000_000}"), finished(s.parse(b, sum+"x = {from = 1, to = 2_000_000, step = 2}"), 1000)).Manifest
	var chunks []results.Chunk
	for from := uint64(0); from < m.Work(); from += 1000 {
		chunks = append(chunks, results.Chunk{First: from, Outputs: kernels.NewTable(m.Outputs, 1000)})
	}
	for b.Loop() {
		for range Open(m, s.read).Merge(each(chunks)) {
		}
	}
}
