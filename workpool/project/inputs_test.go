package project

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
)

// desk is a scientist's folder, and the blobs that were made from it.
type desk struct {
	testing.TB
	Env
	blobs map[record.ID][]byte
	reads int
}

// newDesk takes paths and contents in turn. A path may start with "../".
func newDesk(t testing.TB, files ...string) *desk {
	dir := filepath.Join(t.TempDir(), "work")
	d := &desk{TB: t, Env: available, blobs: map[record.ID][]byte{}}
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(files[i+1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	d.Files = Dir(dir)
	d.Put = func(r io.Reader) (record.Blob, error) {
		data, err := io.ReadAll(r)
		d.blobs[record.Sum(data)] = data
		return record.BlobOf(data), err
	}
	return d
}

func (d *desk) read(b record.Blob) ([]byte, error) {
	d.reads++
	return d.blobs[b.ID], nil
}

// parse also checks that peers accept the manifest, and that an upload of its Paths gives the same one.
func (d *desk) parse(file string, sets ...string) *Manifest {
	d.Helper()
	m, err := Parse([]byte(file), sets, d.Env)
	if err != nil {
		d.Fatalf("%v in:\n%.300s", err, file)
	}
	spool := must(os.Create(filepath.Join(d.TempDir(), "spool")))
	defer spool.Close()
	upload, env := NewUpload(spool), d.Env
	_, paths, _ := Paths([]byte(file), sets, d.Env)
	for _, e := range paths {
		content := must(d.Files.Open(e.Path))
		must(0, errors.Join(upload.Add(e.Path, e.Executable, content), content.Close()))
	}
	env.Files = upload
	if again, err := Parse([]byte(file), sets, env); err != nil || !bytes.Equal(again.Encode(), m.Encode()) || Check([]byte(file), sets, d.Kernels) != nil {
		d.Fatalf("an upload gives another manifest, or %v, from:\n%.300s", err, file)
	}
	m.BlockSize = max(m.BlockSize, 1)
	return must(DecodeManifest(m.Encode()))
}

func (d *desk) refuses(file, want string, sets ...string) {
	d.Helper()
	_, err := Parse([]byte(file), sets, d.Env)
	_, _, dry := Paths([]byte(file), sets, d.Env)
	if e, ok := errors.AsType[*FileError](err); !ok || !strings.Contains(e.Error(), want) || checkText(e.Message, 500) != nil || dry != nil && dry.Error() != err.Error() {
		d.Errorf("%.200q %q:\ngot  %v\nand  %v\nwant %s", file, sets, err, dry, want)
	}
}

func (d *desk) inputs(m *Manifest) string {
	return rowsOf(must(NewMap(m, d.read).Inputs(0, m.Tasks())))
}

func rowsOf(t *kernels.Table) string {
	var text []byte
	for _, c := range t.Columns {
		text = fmt.Append(text, " ", c.Name, " ", c.Type)
		for row := range t.Rows {
			if text = append(text, ' '); t.Has(&c, row) {
				text = c.AppendJSON(text, row)
			} else {
				text = append(text, '-')
			}
		}
	}
	return strings.TrimSpace(string(text))
}

func (d *desk) equal(got any, want string) {
	d.Helper()
	if fmt.Sprint(got) != want {
		d.Errorf("got  %v\nwant %s", got, want)
	}
}

func (d *desk) contents(files []File) (all []string) {
	for _, f := range files {
		all = append(all, f.Name+"="+string(d.blobs[f.Blob.ID]))
	}
	return all
}

const python = "command = ['python3', 'model.py']\n"

func TestCommandShipsItsFiles(t *testing.T) {
	d := newDesk(t, "model.py", "m", "run", "r", "data/a.txt", "a", "data/deep/b.txt", "b", "data/.env", "secret", "data/__pycache__/x.pyc", "",
		"c.dat", "c", "d [1].txt", "d", "unused", "", "../lib/e.py", "e", "../f.bin", "f", "../more/g.npy", "g", "../tool.py", "t")
	m := d.parse(python + `files = ['data\', "*.dat", "./model.py", "d [1].txt", "../lib", "../more/*.npy", '` + filepath.Join(string(d.Files.(Dir)), "../f.bin") + "']")
	d.equal(d.contents(m.Program.Files), "[c.dat=c d [1].txt=d data/a.txt=a data/deep/b.txt=b f.bin=f g.npy=g lib/e.py=e model.py=m]")
	d.equal(m.Name+"|"+m.Kernel, "model|python3 model.py")
	d.equal(d.contents(d.parse("command = ['true']\nfiles = '**/*.txt'").Program.Files), "[d [1].txt=d data/a.txt=a data/deep/b.txt=b]")

	m = d.parse("command = ['run', '../tool.py', 'data', '{x}']")
	d.equal(m.Program.Run.Command, "[./run tool.py data {x}]")
	d.equal(fmt.Sprint(d.contents(m.Program.Files), m.Program.Files[0].Executable, m.Program.Files[1].Executable), "[run=r tool.py=t] true false")

	d.refuses(python+"files = ['modle.py']", `line 2: "files" names "modle.py", but no file is there; did you mean "model.py"?`)
	d.refuses(python+"files = ['~/c.dat']", `in place of "~"`)
	newDesk(t, "kernel.rs", "").refuses("kernel = 'kernel.wasm'", "has it been built?")
	newDesk(t, "kernel.wasm", "").refuses("kernel = 'kernal.wasm'", `did you mean "kernel.wasm"?`)
	d.refuses(python+"files = ['[a']", "bracket is not closed")
	d.refuses(python+`files = ["data\table.txt"]`, "write a path with / between folders")
	d.refuses(python+"kernel = 'sum'", "keep one")
	d.refuses("command = []", "names no program")
	d.refuses("kernel = 'model.py'", "not a .wasm file")
	d.refuses(python+"[params]\nfiles = ['c.dat']", "belongs at the top")
	d.refuses("kernel = 'sum'\nfiles = 'c.dat'", "sum is built in")
}

func TestAMisspeltPlaceholder(t *testing.T) {
	for command, want := range map[string]string{
		`'model', '--mass={mas}'`:            `"command" has {mas}, which is no input and stays as it is; did you mean "mass"?`,
		`'model', '{m}'`:                     `"command" has {m}, which is no input and stays as it is; the choices are mass`,
		`'sh', '-c', 'model {Mass}'`:         `"command" has {Mass}, which is no input and stays as it is; did you mean "mass"?`,
		`'sh', '-c', 'awk {print} {mass}'`:   "",
		`'model', '${HOME}', '{}', '{mass}'`: "",
	} {
		d, got := newDesk(t), ""
		d.Warn = func(message string) { got = message }
		d.parse("command = [" + command + "]\n[params]\nmass = 1")
		d.equal(got, want)
	}
}

func TestLinksModesAndNames(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the names here need Linux's file systems")
	}
	d := newDesk(t, "bin/tool", "t", "../real", "r", "case/A", "", "case/a", "", "colon/a:b", "", "aux.py", "", "lib", "", "../lib/x", "", "e\u0301", "e")
	dir := string(d.Files.(Dir))
	must(0, errors.Join(os.Chmod(dir+"/bin/tool", 0o700), os.Symlink("../../real", dir+"/bin/link"), os.Symlink(".", dir+"/bin/loop")))
	files := d.parse(python + "files = ['bin', 'e*']").Program.Files
	d.equal(fmt.Sprint(d.contents(files), files[0].Executable, files[1].Executable), "[bin/link=r bin/tool=t é=e] false true")
	for list, want := range map[string]string{"'case'": "letter case", "'colon'": "every system", "'aux.py'": "device", "'lib', '../lib'": "needs a folder"} {
		d.refuses(python+"files = ["+list+"]", want)
	}
}

func TestAnUploadReachesNoLocalFile(t *testing.T) {
	d := newDesk(t, "t.csv", "x\n1\n")
	path := filepath.Join(string(d.Files.(Dir)), "t.csv")
	d.Files = NewUpload(nil)
	d.refuses("kernel = 'sum'\ntable = '"+path+"'", "a part of the form")
}

func TestLimits(t *testing.T) {
	d := newDesk(t, "k.wasm", "")
	m := d.parse(python+"[limits]\ntime = '1h 30 mins'\nmemory = '512MB'\noutput = '1.5 MiB'\nretries = 0\ncheckpoint = 0.5\n", "digits=6", "keep_going=true")
	d.equal(fmt.Sprint(m.Program.Run.Limits, m.Program.Run.Digits, m.KeepGoing), "{1h30m0s 512000000 1572864 0 500ms} 6 true")
	d.equal(d.parse(python, "limits.time=2 days").Program.Run.Limits.Time, "48h0m0s")
	for set, want := range map[string]string{
		"limits.time=soon": `a time such as`, "limits.time=1,5 h": `a time such as`, "limits.time=0": `from "0.1s"`, "limits.time=1e300": `"30 days"`,
		"limits.memory=1,5GB": "a size such as", "limits.memory=512": `from "1MB"`, "limits.memory=5GiB": "for WebAssembly", "limits.output=128MiB": "120MiB",
		"limits.checkpoint=50ms": "or false", "limits.retries=-1": "from 0 to 10", "limits.tiem=1": `did you mean "time"`,
		"digits=18": "from 1 to 17", "time=1": "a limit or a parameter", "block_size=1e6": "from 1 to 100000",
	} {
		d.refuses("kernel = 'k.wasm'", want, set)
	}
	d.refuses(sumFile+"[limits]\ntime = 1", "sum is built in")
	m = d.parse(sumFile+"table = 1\nfiles = 1\n[limits]\nkeep_going = true", "time=2", "folder=3", "table=4", "digits=5")
	d.equal(fmt.Sprint(show(m), m.KeepGoing), "table int[4] files int[1] time int[2] folder int[3] digits int[5]true")
}

func TestProgramParameters(t *testing.T) {
	d := newDesk(t, "bin/orbit.wasm", "module")
	m := d.parse(python+"[params]\nname = ['a', 'b']\nkernel = '''x\ny'''\non = true\nday = 2027-01-31\nx = [1, 2.5]\n", "code=007")
	d.equal(show(m), "name text[a b] kernel text[x\ny] on bool[true] day text[2027-01-31] x float[1 2.5] code text[007]")
	d.refuses(python+"params.x = [1, 'a']", "must be a number")
	d.refuses(python, "a number such as", "x=.5")

	const module = "kernel = 'bin/orbit.wasm'\n"
	d.Describe = func(b record.Blob, _ []File) (*kernels.Declaration, error) {
		d.equal(string(d.blobs[b.ID]), "module")
		return &kernels.Declaration{Params: star.Params, Limits: kernels.Limits{Time: time.Minute, Memory: 1 << 24, Output: 1000, Retries: 3}}, nil
	}
	m = d.parse(module+"limits.retries = 5\nparams.Density = 1", "command=['x']", "kernel=bin/orbit.wasm")
	d.equal(fmt.Sprint(m.Name, " ", m.Kernel, " ", show(m), m.Program.Run.Limits), "orbit orbit.wasm density float[1]{1m0s 16777216 1000 5 0s}")
	d.refuses(module, `orbit.wasm needs the parameter "density"`)
	d.refuses(module+"params.densty = 1", `did you mean "density"`)
	d.refuses(module+"folder = 'bin'", `"file", which is not a parameter`)
	given := 0
	d.Describe = func(_ record.Blob, files []File) (*kernels.Declaration, error) {
		given = len(files)
		return nil, nil
	}
	m = d.parse(module + "files = ['bin']\nparams.x = 1")
	d.equal(fmt.Sprint(given, len(m.Program.Files)), "1 1")
	d.Describe = func(record.Blob, []File) (*kernels.Declaration, error) {
		return nil, errors.New("it is not WebAssembly")
	}
	d.refuses(module, `line 1: "kernel" names "bin/orbit.wasm", but it is not WebAssembly`)
}

func TestFolder(t *testing.T) {
	d := newDesk(t, "in/a10.png", "10", "in/a2.png", "2", "in/b/a1.txt", "1", "in/.DS_Store", "", "in/Thumbs.db", "")
	m := d.parse(python + "folder = 'in'\nfiles = 'in/a2.png'\nparams.n = [1, 2]")
	d.equal(d.inputs(m), `file text "in/a2.png" "in/a2.png" "in/a10.png" "in/a10.png" "in/b/a1.txt" "in/b/a1.txt" n int 1 2 1 2 1 2`)
	d.equal(d.contents(must(NewMap(m, d.read).Files(1, 5))), "[in/a2.png=2 in/a10.png=10 in/a10.png=10 in/b/a1.txt=1]")
	d.equal(d.inputs(d.parse(python, "folder=in/*.png")), `file text "in/a2.png" "in/a10.png"`)
	d.refuses(python+"folder = 'in'\nparams.file = 'x'", "also given by the folder")
	d.refuses(python+"folder = 'in'\ntable = 'x'", "keep one")
	d.refuses(python+"folder = 'in/*.jpg'", "no file is there")
	if _, err := m.ReadTasks([]byte(`{"file": "x", "n": 1}`)); err == nil {
		t.Error("a task was added with no file")
	}
}

func TestTableForABuiltInKernel(t *testing.T) {
	d := newDesk(t, "t.csv", "ID;Density;Left Velocity;coulomb;error\na;1;0,5;;x\nb;2;1;no;\n", "typo.csv", "densty\n1", "unit.csv", "density (kg/m3)\n1",
		"gap.csv", "id,density\na,\n", "odd.csv", "x;y\n1.500;a\n")
	var warnings []string
	d.Warn = func(message string) { warnings = append(warnings, message) }
	m := d.parse("kernel = 'star'\ntable = 't.csv'\nparams.seed = 7")
	d.equal(d.inputs(m), `ID text "a" "b" density float 1 2 left_velocity float 0.5 1 coulomb bool true false in_error text "x" - seed int 7 7`)
	d.equal(ForKernel(star, must(NewMap(m, d.read).Inputs(0, 1))).Fields()[0].Name, "density")
	d.equal(warnings[0], `t.csv: the column "error" goes by "in_error", since the results have their own of that name`)
	d.equal(d.inputs(d.parse("kernel = 'sum'\ntable = 'odd.csv'", "table.decimal=,")), `x int 1500 y text "a"`)
	for set, want := range map[string]string{
		"table=typo.csv": `typo.csv: line 1: the column "densty": it is an unknown parameter of star; did you mean "density"?`,
		"table=unit.csv": `did you mean "density"?`, "table=gap.csv": `gap.csv: line 2: "" in the column "density" is no value`,
		"density=1": "also given by the table", "velocity=1": "not both", "table.dates=us": `must be "day-first" or "month-first"`,
		"seed={from=1,to=1e15}": "too many tasks", "table.text=nope": "not in the header",
	} {
		d.refuses("kernel = 'star'\ntable = 't.csv'", want, set)
	}
}

func numberedRows(rows int) string {
	text := []byte("i,x,label\n")
	for i := range rows {
		text = fmt.Appendf(text, "%d,%d.%04d,row %d\n", i, i%1000, i*7919%10_000, i)
	}
	return string(text)
}

func TestMapReadsOnlyThePartsThatItNeeds(t *testing.T) {
	d := newDesk(t, "t.csv", numberedRows(100_000), "longer.csv", numberedRows(110_000))
	random := rand.New(rand.NewPCG(5, 6))
	for _, repeat := range []uint64{1, 3} {
		m := d.parse(python+"table = 't.csv'", fmt.Sprintf("k={from=1,to=%d}", repeat))
		for i := range 10 {
			from := random.Uint64N(m.Tasks() - 100)
			if i == 0 {
				from = m.Table.Parts[0].Rows*repeat - 50
			}
			d.reads = 0
			in := must(NewMap(m, d.read).Inputs(from, from+100))
			for row := range in.Rows {
				task := from + uint64(row)
				if in.Columns[2].Texts[row] != fmt.Sprint("row ", task/repeat) || in.Columns[3].Ints[row] != int64(task%repeat+1) || d.reads > 2 {
					t.Fatalf("after %d reads, task %d is %s", d.reads, task, rowsOf(in.Slice(row, row+1)))
				}
			}
		}
	}
	parts, longer := d.parse(python+"table = 't.csv'").Table.Parts, d.parse(python+"table = 'longer.csv'").Table.Parts
	if len(parts) < 4 || !reflect.DeepEqual(parts[:3], longer[:3]) {
		t.Errorf("more rows changed the first of %d parts", len(parts))
	}
}

func TestLargeCellsShrinkBlocks(t *testing.T) {
	d := newDesk(t, "t.csv", "text\n"+strings.Repeat("x", 1<<20)+"\nshort\n")
	d.equal(d.parse(python+"table = 't.csv'").MaxBlockSize(), "255")
	d.refuses(python+"table = 't.csv'\nblock_size = 256", "from 1 to 255")
}

func TestLyingManifests(t *testing.T) {
	d := newDesk(t, "model.py", "", "t.csv", "x\n1\n2\n")
	for name, spoil := range map[string]func(*Manifest, *Program, *Table){
		"escaping name":   func(_ *Manifest, p *Program, _ *Table) { p.Files[0].Name = "../x" },
		"absolute name":   func(_ *Manifest, p *Program, _ *Table) { p.Files[0].Name = "/x" },
		"repeated name":   func(_ *Manifest, p *Program, _ *Table) { p.Files = append(p.Files, File{Name: "MODEL.py"}) },
		"negative size":   func(_ *Manifest, p *Program, _ *Table) { p.Files[0].Blob.Size = -1 },
		"both kinds":      func(_ *Manifest, p *Program, _ *Table) { p.Module = new(record.Blob) },
		"neither kind":    func(_ *Manifest, p *Program, _ *Table) { p.Run.Command = nil },
		"no time":         func(_ *Manifest, p *Program, _ *Table) { p.Run.Limits.Time = 0 },
		"endless retries": func(_ *Manifest, p *Program, _ *Table) { p.Run.Limits.Retries = 1000 },
		"unknown task":    func(_ *Manifest, p *Program, _ *Table) { p.Known = &Known{Task: 1 << 60} },
		"huge block":      func(m *Manifest, _ *Program, _ *Table) { m.BlockSize = MaxBlockTasks },
		"no parts":        func(_ *Manifest, _ *Program, t *Table) { t.Parts = nil },
		"wrapping rows": func(_ *Manifest, _ *Program, t *Table) {
			t.Parts = append(t.Parts, TablePart{Rows: 1<<64 - 1, Blob: t.Parts[0].Blob})
		},
		"too many tasks": func(_ *Manifest, _ *Program, t *Table) { t.Parts[0].Rows = 100_000 },
		"huge part":      func(_ *Manifest, _ *Program, t *Table) { t.Parts[0].Blob.Size = 1 << 30 },
		"false folder":   func(_ *Manifest, _ *Program, t *Table) { t.Folder = true },
	} {
		m := d.parse(python + "table = 't.csv'\nparams.k = {from = 1, to = 100000000000000}")
		spoil(m, m.Program, m.Table)
		if _, err := DecodeManifest(m.Encode()); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func TestLyingParts(t *testing.T) {
	d := newDesk(t, "t.csv", "x\na\n")
	packed := func(name string, texts ...string) []byte {
		return (&kernels.Table{Rows: len(texts), Columns: []kernels.Column{{Field: kernels.Field{Name: name, Type: kernels.Text}, Texts: texts}}}).Pack(nil)
	}
	for key, lies := range map[string][][]byte{
		"table":  {packed("x", "a", "b"), packed("y", "a"), packed("x", "too wide"), make([]byte, 2*maxPartBytes), {1, 1}},
		"folder": {record.Marshal([]File{{Name: "../x"}}), record.Marshal([]File{}), packed("file", "a")},
	} {
		m := d.parse(python, key+"=t.csv")
		for i, lie := range lies {
			d.blobs[m.Table.Parts[0].Blob.ID] = must(zstd.NewWriter(nil)).EncodeAll(lie, nil)
			if _, err := NewMap(m, d.read).Inputs(0, 1); err != errBadPart {
				t.Errorf("%s, lie %d: got %v", key, i, err)
			}
		}
	}
}

func TestReadTasks(t *testing.T) {
	d := newDesk(t)
	m := d.parse(python + "[params]\nx = [0.5, 1]\nn = 3\ns = ['a', 'b']")
	for _, body := range []string{
		`[{"s": "é", "x": 1}, {"X": 1e20, "n": 3.0, "s": null}]`,
		"\ufeff{\"x\": 1, \"s\": \"\\u00e9\"}\r\n\r\n{\"x\": 100000000000000000000, \"s\": null}\r\n",
		"S;x\né;1,0\n;1e20\n",
	} {
		tasks, err := m.ReadTasks([]byte(body))
		if err != nil {
			t.Fatalf("%q: %v", body, err)
		}
		d.equal(rowsOf(tasks), `x float 1 1e+20 n int 3 3 s text "é" -`)
		d.equal(m.CheckTasks(must(kernels.Unpack(tasks.Pack(nil)))), "<nil>")
		slices.Reverse(tasks.Columns)
		d.equal(m.CheckTasks(tasks), "the tasks do not have the project's inputs")
	}
	const task = `{"x":1,"s":"a"}`
	for body, want := range map[string]string{
		"": "no tasks", "[]": "no tasks", "[1]": "not a JSON object", "[" + task: "task", task + "]": "does not end", "[" + task + "]" + task: "does not end", `{"x":`: "not JSON",
		task + `{"x":1}`: `task 2: "s" is missing`, "x\n1": `"s" is missing`, `{"y":1}`: "the choices are x, n, s", "x,s,y\n1,a,2": "not an input",
		`{"x":"1"}`: "must be a number", `{"n":1.5}`: "whole number", `{"x":1,"x":2}`: "twice", `{"s":[]}`: "not a list",
		strings.Repeat(task, maxAddedTasks+1): "several lots", "x,s\n" + strings.Repeat("1,"+strings.Repeat("a", 1e6)+"\n", 9): "several lots",
	} {
		if _, err := m.ReadTasks([]byte(body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q: got %v, want %s", body, err, want)
		}
	}
	_, err := d.parse(sumFile + "x = 1.0").ReadTasks([]byte(`{"x": null}`))
	d.equal(err, `task 1 has no value for "x", which a built-in kernel needs`)
}

func BenchmarkTable(b *testing.B) {
	const rows = 1_000_000
	d := newDesk(b, "t.csv", numberedRows(rows))
	for b.Loop() {
		must(Parse([]byte(python+"table = 't.csv'"), nil, d.Env))
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows, "ns/row")
}
