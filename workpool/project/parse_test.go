package project

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/sum"
)

var star = &kernels.Kernel{
	Name: "star", Revision: 3, TaskBytes: 1000,
	Outputs: []kernels.Field{{Name: "heat", Type: kernels.Float, Unit: "K"}},
	Params: []kernels.Param{
		{Field: kernels.Field{Name: "density", Type: kernels.Float}, Required: true},
		{Field: kernels.Field{Name: "velocity", Type: kernels.Float}},
		{Field: kernels.Field{Name: "left_velocity", Type: kernels.Float}},
		{Field: kernels.Field{Name: "seed", Type: kernels.Int}},
		{Field: kernels.Field{Name: "coulomb", Type: kernels.Bool}, Default: true},
		{Field: kernels.Field{Name: "grid", Type: kernels.Text}},
	},
	Check: func(given []string) error {
		if slices.Contains(given, "velocity") && slices.Contains(given, "left_velocity") {
			return errors.New("give velocity or left_velocity, not both")
		}
		return nil
	},
}

var available = Env{Kernels: []*kernels.Kernel{star, sum.Kernel}}

const (
	survey = `name = "Survey"
description = """two
lines"""
kernel = "star"
block_size = 100

[params]
seed = [1e6, 2]
density = 10000000
grid = ["64x128", "8"]
velocity = { from = 1e7, to = 1e9, count = 3, log = true }

[verify]
quorum = 3
`
	// What follows sumFile starts on line 3, and starFile on line 4.
	sumFile  = "kernel = \"sum\"\n[params]\n"
	starFile = "kernel = \"star\"\n[params]\ndensity = 1\n"
)

// parse also checks that peers accept whatever Parse does.
func parse(t testing.TB, file string, sets ...string) *Manifest {
	t.Helper()
	m, err := Parse([]byte(file), sets, available)
	if err != nil {
		t.Fatalf("%v in:\n%.300s", err, file)
	}
	m.BlockSize = max(m.BlockSize, 1)
	if _, err := DecodeManifest(m.Encode()); err != nil {
		t.Fatalf("%v from:\n%.300s", err, file)
	}
	return m
}

// show prints every parameter's type and values.
func show(m *Manifest) string {
	var parts []string
	for _, a := range m.Params {
		c := a.Values(0, int(a.Count))
		parts = append(parts, a.Name+" "+string(a.Type)+strings.ReplaceAll(fmt.Sprintf("%v%v%v%v", c.Floats, c.Ints, c.Bools, c.Texts), "[]", ""))
	}
	return strings.Join(parts, " ")
}

func TestParse(t *testing.T) {
	m := parse(t, survey)
	got := fmt.Sprintf("%s %q %s %d %d %d %d %s", m.Name, m.Description, m.Kernel, m.Revision, m.BlockSize, m.Quorum, m.Tasks(), show(m))
	want := `Survey "two\nlines" star 3 100 3 12 seed int[1000000 2] density float[1e+07] grid text[64x128 8] velocity float[1e+07 1e+08 1e+09]`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	m, err := Parse([]byte(sumFile), nil, available)
	if err != nil || m.Name != "sum" || m.Quorum != 2 || m.BlockSize != 0 || m.Tasks() != 1 {
		t.Errorf("defaults: %+v, %v", m, err)
	}
}

func TestWaysToSaveAFile(t *testing.T) {
	const inline = "velocity = { from = 1e7, to = 1e9, count = 3, log = true }"
	for name, file := range map[string]string{
		"BOM":             "\ufeff" + survey,
		"CRLF":            strings.ReplaceAll(survey, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(survey, "\n", "\r"),
		"no-break spaces": strings.ReplaceAll(survey, " ", "\u00a0"),
		"UTF-16":          must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(survey)),
		"letter case":     strings.NewReplacer("kernel", "Kernel", "star", "STAR", "params", "Params", "density", "Density", "from", "FROM").Replace(survey),
		"sub-table":       strings.Replace(survey, inline, "[params.velocity]\nfrom = 1e7\nto = 1e9\ncount = 3\nlog = true", 1),
		"dotted keys":     strings.Replace(survey, inline, "velocity.from = 1e7\nvelocity.to = 1e9\nvelocity.count = 3\nvelocity.log = true", 1),
	} {
		if !slices.Equal(parse(t, file).Encode(), parse(t, survey).Encode()) {
			t.Errorf("%s changes the manifest", name)
		}
	}
}

func TestSet(t *testing.T) {
	m := parse(t, survey, "name=Run 2, again", "description=2027", "block_size=1e3", "verify.quorum=1", "density=[1, 2.5]",
		"params.seed = {from=1, to=3}", "grid=16", "velocity.step=100", "coulomb=false")
	got := fmt.Sprintf("%s|%s|%d %d %s", m.Name, m.Description, m.BlockSize, m.Quorum, show(m))
	want := "Run 2, again|2027|1000 1 seed int[1 2 3] density float[1 2.5] grid text[16] velocity float[1e+07 1e+09] coulomb bool[false]"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	m = parse(t, "", "kernel=sum", "x=1", "y=2", "x=3", "quorum=4", "name=\"a b\"")
	if got := fmt.Sprint(m.Name, m.Quorum, show(m)); got != "a b4x int[3] y int[2]" {
		t.Errorf("got %s", got)
	}
}

func wantMistake(t *testing.T, file string, sets []string, line int, want string) {
	t.Helper()
	_, err := Parse([]byte(file), sets, available)
	e, ok := errors.AsType[*FileError](err)
	if !ok || e.Line != line || !strings.Contains(e.Message, want) || checkText(e.Message, 400) != nil ||
		strings.HasPrefix(e.Error(), fmt.Sprintf("line %d: ", line)) != (line > 0) {
		t.Errorf("%.200q %q:\ngot  %v\nwant line %d: %s", file, sets, err, line, want)
	}
}

func TestMistakes(t *testing.T) {
	numbered := func(format string, n int) (s string) {
		for i := range n {
			s += fmt.Sprintf(format, i)
		}
		return s
	}
	for _, c := range []struct {
		file string
		line int
		want string
	}{
		{"", 0, `"kernel" is missing`},
		{`kernal = "sum"`, 1, `"kernal" is an unknown key; did you mean "kernel"?`},
		{`kernel = "smu"`, 1, `"smu", which is an unknown kernel; did you mean "sum"?`},
		{`kernel = "galaxy"`, 1, `the choices are star, sum`},
		{`kernel = sum`, 1, `straight quotes`},
		{`kernel = “sum”`, 1, `straight quotes`},
		{`kernel = 3`, 1, `"kernel" must be text in quotes, not 3`},
		{`kernel = "a.wasm"`, 1, `did not come with the project file`},
		{`command = "python3 x.py"`, 1, `write command = ["python3", "x.py"]`},
		{sumFile + "[render]", 3, `"render" is not supported`},
		{sumFile + "[verify]\naudit = 5", 4, `such as 0.05 for 5%`},
		{sumFile + "[verify]\naudit = 0\ncrowd = true", 4, `cannot be 0 with crowd = true`},
		{sumFile + "[verify]\nqourum = 1", 4, `did you mean "quorum"?`},
		{sumFile + "[verify]\nquorum = 0", 4, `"verify.quorum" must be from 1 to 16, not 0`},
		{sumFile + "quorum = 1", 3, `belongs under [verify]`},
		{sumFile + "block_size = 1", 3, `belongs at the top`},
		{"[params]\nkernel = 'sum'", 2, `belongs at the top`},
		{"density = 1\n" + sumFile, 1, `parameters go under [params]`},
		{"block_size = 1e4\n" + starFile, 1, `"block_size" must be from 1 to 8388, not 1e4`},
		{"name = \"a\\u001b[2J\"\n" + sumFile, 1, `"name" holds the control character U+001B`},
		{"name = ' '\n" + sumFile, 1, `"name" is empty`},
		{"kernel = 'sum'\nparams = 1", 2, `"params" must be a table`},
		{"kernel = 'sum'\n[[params]]", 2, `double brackets`},
		{"kernel = 'star'\n[params]", 2, `star needs the parameter "density"`},
		{starFile + "velocty = 1", 4, `"velocty" is an unknown parameter of star; did you mean "velocity"?`},
		{starFile + "velocity = 1\nleft_velocity = 1", 5, `not both`},
		{starFile + "Density = 2", 4, `given twice; the first is on line 3`},
		{starFile + "seed = [1,\n1.5]", 5, `"seed" must be a whole number, not 1.5`},
		{starFile + "seed = 1e19", 4, `too large`},
		{starFile + "seed = {from = 0, to = 10, count = 4}", 4, `not all whole`},
		{starFile + "seed = {from = 1, to = 10, count = 3, log = true}", 4, `not all whole`},
		{starFile + "coulomb = 1", 4, `must be true or false, not 1`},
		{starFile + "coulomb = {from = 0, to = 1}", 4, `not a table`},
		{starFile + "grid = 64", 4, `must be text`},
		{starFile + "velocity = '1e7'", 4, `must be a number, not the text "1e7"`},
		{starFile + "velocity = 9007199254740993", 4, `no float is exactly 9007199254740993`},
		{starFile + "velocity = {from = 1e7, to = 1e9}", 4, `needs "count" or "step"`},
		{sumFile + "x = 2027-01-01", 3, `must be a number`},
		{sumFile + "x = nan", 3, `"x" must be a finite number, not nan`},
		{sumFile + "x = [1, -inf]", 3, `finite`},
		{sumFile + "x = 1e999", 3, `finite`},
		{sumFile + "x = 1e-999", 3, `too near zero`},
		{sumFile + "x = []", 3, `"x" is an empty list`},
		{sumFile + "x = 1,5", 3, `"x = 1,5": write numbers with a decimal point`},
		{sumFile + "x = {from = 0,5, to = 1}", 3, `decimal point`},
		{sumFile + "x = [0,5, 1, 1,5]", 3, `"0,5", which could be one number or two`},
		{sumFile + "x = [1,000]", 3, `no commas`},
		{sumFile + "x = −1", 3, `U+2212`},
		{sumFile + "x = .5", 3, `a digit on each side`},
		{sumFile + "x = [1, 2\ny = 3", 4, `cannot read "y = 3"`},
		{sumFile + "x = 1\nx = 2", 4, `"x" is given twice; the first is on line 3`},
		{sumFile + "x = 1\nx.to = 2", 4, `given twice`},
		{sumFile + "[params]", 3, `given twice`},
		{sumFile + "task = 1", 3, `"task" cannot name a parameter`},
		{sumFile + `"a\u0007" = 1`, 3, `control character U+0007`},
		{sumFile + "x = {from = 2, to = 1}", 3, `backward range: from = 2 is above to = 1`},
		{sumFile + "x = {from = 0, to = 9007199254740993, count = 3}", 3, `no float is exactly`},
		{sumFile + "x = {from = 1}", 3, `no "to"`},
		{sumFile + "x = {form = 1, to = 2}", 3, `"x.form" is an unknown key; did you mean "from"?`},
		{sumFile + "[params.x]\nfrom = 1\nto = 2\ncount = 0", 6, `"x.count" is 0, which makes an empty range`},
		{sumFile + "x = {from = 1, to = 2, count = 1}", 3, `both its ends`},
		{sumFile + "x = {from = 1, to = 1, count = 2}", 3, `range is empty`},
		{sumFile + "x = {from = 1, to = 2, step = 0}", 3, `"x.step" must be above zero`},
		{sumFile + "x = {from = 1, to = 2, step = 1, count = 2}", 3, `keep one`},
		{sumFile + "x = {from = -1, to = 1, count = 3, log = true}", 3, `cannot reach or cross zero`},
		{sumFile + "x = {from = 1, to = 9, step = 0.1, log = true}", 3, `factor between values`},
		{sumFile + "x = {from = 1, to = 1.000001, count = 1e12}", 3, `too close together`},
		{sumFile + "x = {from = 0, to = 1e300, step = 1e-300}", 3, `limit of 10^15`},
		{sumFile + "x = {from = 1, to = 1e8}\ny = {from = 1, to = 1e8}", 4, `"y" makes too many tasks`},
		{sumFile + numbered("p%d = 1\n", 33), 35, `the limit is 32`},
		{sumFile + numbered("p%d = 1\n", 1000), 1001, `the limit is 1000`},
		{sumFile + "x = [[1]]", 3, `nested`},
		{sumFile + "x = " + strings.Repeat("[", 100_000), 3, `nested`},
		{sumFile + strings.Repeat("a.", 100) + "a = 1", 3, `nested too deeply`},
		{sumFile + "x = [" + strings.Repeat("1,", maxListValues+1) + "]", 3, `the limit is 250000`},
		{sumFile + "x = [" + strings.Repeat("1,", 1_000_000) + "]", 0, `the limit is 250000`},
		{strings.Repeat("\n", MaxFileBytes+1), 0, `limit of 4 MiB`},
	} {
		wantMistake(t, c.file, nil, c.line, c.want)
	}
}

func TestSetMistakes(t *testing.T) {
	for set, want := range map[string]string{
		"speed":          `KEY=VALUE`,
		"speed=fast":     `--set "speed" must be a number, not the text "fast"`,
		"speed=1,5":      `decimal point`,
		"speed=1\nz=2":   `must be a number`,
		"speed.count=3":  `no "from"`,
		"sped=3":         `did you mean "speed"?`,
		"blocksize=3":    `did you mean "block_size"?`,
		"block_size=0":   `--set "block_size" must be from 1 to`,
		"verify.crowd=1": `must be true or false`,
		"table=a.csv":    `did not come`,
	} {
		wantMistake(t, sumFile+"speed = 1", []string{set}, 0, want)
	}
}

func TestSuggest(t *testing.T) {
	choices := []string{"status", "start", "temperature", "x"}
	for word, want := range map[string]string{"stauts": "status", "START": "start", "temp": "temperature", "X": "x", "y": "", "zebra": "", "": ""} {
		if got := Suggest(word, choices); got != want {
			t.Errorf("Suggest(%q) = %q, want %q", word, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(survey, "velocity.count=7")
	f.Add(sumFile+"x = {from = -9, to = -1, step = 1.5, log = true}\ny = [0,5]", "z={from=0.1,to=1,step=0.3}")
	f.Fuzz(func(t *testing.T, file, set string) {
		_, err := Parse([]byte(file), []string{set}, available)
		if err == nil {
			m := parse(t, file, set)
			m.Grid(m.Tasks()/2, m.Tasks()/2+1)
		} else if e, ok := err.(*FileError); !ok || checkText(e.Message, 2000) != nil {
			t.Errorf("%T: %q", err, err)
		}
	})
}

func BenchmarkParseList(b *testing.B) {
	for _, n := range []int{10_000, 100_000, maxListValues} {
		file := []byte(sumFile + "x = [" + strings.Repeat("1234.56789,\n", n) + "]")
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				must(Parse(file, nil, available))
			}
		})
	}
}
