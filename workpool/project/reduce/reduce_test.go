package reduce

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/jsonl"
	"github.com/covey-mesh/covey/workpool/project"
	"github.com/covey-mesh/covey/workpool/project/results"
)

// setOf returns a command's results. Its input side turns between "left" and "right".
func setOf(t testing.TB, settings string, tables ...*kernels.Table) results.Set {
	t.Helper()
	m, err := project.Parse([]byte("command=['model']\n[params]\ni={from=0,to=99999999}\nside=['left','right']\n"+settings), nil, project.Env{})
	if err != nil {
		t.Fatal(err)
	}
	return results.Set{Map: project.NewMap(m, nil), Chunks: func(yield func(results.Chunk, error) bool) {
		first := uint64(0)
		for _, outputs := range tables {
			if !yield(results.Chunk{First: first, Outputs: outputs}, nil) {
				return
			}
			first += uint64(outputs.Rows)
		}
	}}
}

func reduced(t testing.TB, f results.Format, settings string, blockSize int, answers ...string) (string, error) {
	t.Helper()
	var tables []*kernels.Table
	for block := range slices.Chunk(answers, blockSize) {
		o := jsonl.NewOutputs(len(block))
		for _, line := range block {
			if err := o.Add([]byte(line)); err != nil {
				t.Fatal(err)
			}
		}
		tables = append(tables, o.Table().Canonical())
	}
	var out strings.Builder
	err := Write(&out, f, setOf(t, "[reduce]\n"+settings, tables...), nil, &results.Files{})
	return out.String(), err
}

// xs returns answers whose x has these values, or for "!" a failure.
func xs(values string) (answers []string) {
	for v := range strings.FieldsSeq(values) {
		if v == "!" {
			answers = append(answers, `{"error":"no"}`)
		} else {
			answers = append(answers, `{"x":`+v+`}`)
		}
	}
	return answers
}

func TestExactTables(t *testing.T) {
	const counts = "x_count,x_missing,x_nan\n"
	for _, c := range []struct{ settings, values, want string }{
		{"sum='x'\nmean='x'\ndeviation='x'", `1 ! 3.0 null NaN "n/a" 5`, "tasks,failed,x_sum,x_mean,x_deviation," + counts + "7,1,9,3,2,3,2,1"},
		{"sum='x'\nmean='x'\ndeviation='x'\nmin='x'\ntop='x'\nhistogram='x'", "", "tasks,failed,x_sum,x_mean,x_deviation,x_min,x_min_task,x_top,x_top_tasks,x_histogram,x_edges,x_below,x_above," + counts + "0,0,,,,,,[],[],,,,,0,0,0"},
		{"mean='x'", "true false true true", "4,0,0.75,4,0,0"},
		{"mean='x'\ndeviation='x'", "0.1 0.1 0.1", "3,0,0.1,0,3,0,0"},
		{"sum='x'", "1e100 0.5 -1e100 -7", "4,0,-6.5,4,0,0"},
		{"sum='x'\nmax='x'", "Infinity 1", "2,0,Infinity,Infinity,0,2,0,0"},
		{"sum='x'\nmean='x'", "9223372036854775807 9223372036854775807 1", "3,0,18446744073709551615,6.148914691236517e+18,3,0,0"},
		{"sum='x'", "-9223372036854775808 -9223372036854775808", "2,0,-18446744073709551616,2,0,0"},
		{"deviation='x'\nmax='x'\ntop={of='x',k=1}", "9007199254740993 9007199254740995 9007199254740997", "3,0,2,9007199254740997,2,[9007199254740997],[2],3,0,0"},
		{"deviation='x'", "-1e300 0 1e300", "3,0,1e+300,3,0,0"},
		{"deviation='x'", "-1e-300 0 1e-300", "3,0,1e-300,3,0,0"},
		{"min='x'\nmax='x'", "2 1 3 1.0 3", "5,0,1,1,3,2,5,0,0"},
		{"top={of='x',k=3}\nbottom={of='x',k=2}", "5 1 7 5 NaN 1 0.5 5 7", `9,0,"[7,7,5]","[2,8,0]","[0.5,1]","[6,1]",8,0,1`},
		{"histogram={of='x',from=0,to=0.4,bins=4}", "-1 0 0.1 0.3 0.4 0.5 Infinity NaN", `8,0,"[1,1,0,2]","[0,0.1,0.2,0.3,0.4]",1,2,7,0,1`},
		{"histogram={of='x',bins=2}\nby='side'", "0 4 1 -Infinity", `left,2,0,"[2,0]","[0,2,4]",0,0,2,0,0` + "\n" + `right,2,0,"[0,1]","[0,2,4]",1,0,2,0,0`},
		{"histogram={of='x',bins=2}", "3 3", `2,0,"[0,2]","[3,3,3]",0,0,2,0,0`},
		{"sum='x'\nmean='x'", "[1,NaN] [] [2,0.5] null", `4,0,"[3,0.5]","[1.5,0.5]",2,2,1`},
		{"by='x'", `10 "b" 9 ! 9.0 "a" null 0.5 true`, "x,tasks,failed\n0.5,1,0\n9,2,0\n10,1,0\ntrue,1,0\na,1,0\nb,1,0\n,2,1"},
		{"by=['side','x']\nsum='i'", "1 1 1 2", "side,x,tasks,failed,i_sum,i_count,i_missing,i_nan\nleft,1,2,0,1,2,0,0\nright,1,1,0,0,1,0,0\nright,2,1,0,1,1,0,0"},
	} {
		for _, size := range []int{1, 2, 100} {
			if got, err := reduced(t, results.CSV, c.settings, size, xs(c.values)...); err != nil || !strings.HasSuffix("\n"+got, "\n"+c.want+"\n") {
				t.Errorf("%q of %s in blocks of %d: %v\n%swant\n%s", c.settings, c.values, size, err, got, c.want)
			}
		}
	}
}

func TestGroupsNeedANameThatSomeTaskHas(t *testing.T) {
	if got, err := reduced(t, results.CSV, "by='Side'", 1, xs("1 !")...); got != "" || err == nil || !strings.Contains(err.Error(), `did you mean "side"?`) {
		t.Errorf("got %s%v", got, err)
	}
	if got, err := reduced(t, results.CSV, "by='x'", 1, xs("! !")...); got != "x,tasks,failed\n,2,2\n" || err != nil {
		t.Errorf("with only failures, got %s%v", got, err)
	}
}

func TestAnOutputNamedLikeAnInput(t *testing.T) {
	got, err := reduced(t, results.JSONL, "sum='out_i'\nby='tasks'", 1, `{"i":5,"tasks":1}`, `{"i":6,"tasks":1}`)
	if want := `{"tasks":1,"tasks_":2,"failed":0,"out_i_sum":11,"out_i_count":2,"out_i_missing":0,"out_i_nan":0}` + "\n"; got != want || err != nil {
		t.Errorf("got %s%v", got, err)
	}
	got, err = reduced(t, results.CSV, "sum='i'\nby='i'", 1, `{}`, `{}`, `{"i":5}`)
	if want := "i,tasks,failed,i_sum,i_count,i_missing,i_nan\n0,2,0,,0,2,0\n1,1,0,5,1,0,0\n"; got != want || err != nil {
		t.Errorf("got %s%v", got, err)
	}
}

// NumAcc4 of NIST's Statistical Reference Datasets has mean 10000000.2 and sample deviation 0.1.
// Reading its decimals as floats leaves the deviation good to 8 digits.
func TestAccuracy(t *testing.T) {
	figures := func(values string) (got struct {
		Sum       float64 `json:"x_sum"`
		Mean      float64 `json:"x_mean"`
		Deviation float64 `json:"x_deviation"`
	}) {
		text, err := reduced(t, results.JSONL, "sum='x'\nmean='x'\ndeviation='x'", 1000, xs(values)...)
		if err = errors.Join(err, json.Unmarshal([]byte(text), &got)); err != nil {
			t.Fatal(err)
		}
		return got
	}
	if got := figures("10000000.2" + strings.Repeat(" 10000000.1 10000000.3", 500)); got.Mean != 10000000.2 || math.Abs(got.Deviation-0.1) > 1e-9 {
		t.Errorf("got %+v", got)
	}
	random, exact := rand.New(rand.NewPCG(1, 2)), new(big.Float).SetPrec(500)
	var values strings.Builder
	for range 20_000 {
		v := math.Ldexp(random.Float64()-0.5, random.IntN(70))
		exact.Add(exact, big.NewFloat(v))
		values.WriteString(strconv.FormatFloat(v, 'e', -1, 64) + " ")
	}
	if want, _ := exact.Float64(); figures(values.String()).Sum != want {
		t.Errorf("got %+v, want the sum %v", figures(values.String()), want)
	}
}

func refused(t *testing.T, mention, out string, err error) {
	t.Helper()
	if refusal, _ := errors.AsType[results.Refusal](err); !strings.Contains(string(refusal), mention) || out != "" {
		t.Errorf("want a refusal with %q and no output, got %v and %.100q", mention, err, out)
	}
}

func TestRefusals(t *testing.T) {
	var many strings.Builder
	for i := range maxGroups + 1 {
		fmt.Fprint(&many, i, " ")
	}
	for _, c := range []struct{ settings, values, want string }{
		{"sum='x'", "[1,2] [1]", "task 1 gave an array of 1, and those before it an array of 2"},
		{"sum='x'", "[1] 1", "task 1 gave a single number"},
		{"sum='x'", "1 [1]", "those before it a single number"},
		{"max='x'", "[1]", "has only a sum"},
		{"by='x'", many.String(), "over 100000 groups"},
		{"by='x'\ntop={of='x',k=10000}", many.String(), "over 256 MiB"},
	} {
		out, err := reduced(t, results.CSV, c.settings, 1000, xs(c.values)...)
		refused(t, c.want, out, err)
	}
	refused(t, "no [reduce]", "", Write(io.Discard, results.CSV, setOf(t, ""), nil, &results.Files{}))
	refused(t, `no "stitch"`, "", Write(io.Discard, results.PNG, setOf(t, "[reduce]\nsum='x'"), nil, &results.Files{}))
}

func TestASearchGivesItsAnswer(t *testing.T) {
	set := setOf(t, "", &kernels.Table{Rows: 4, Columns: []kernels.Column{{Field: kernels.Field{Name: "x", Type: kernels.Int}, Ints: []int64{5, 6, 7, 8}}}})
	m := set.Map.Manifest
	inputs := m.Grid(0, 4)
	m.Search = &project.Search{}
	set.Map = project.NewMap(m, nil, project.Round{Tasks: 4, Inputs: func() (*kernels.Table, error) { return inputs, nil }})
	var out strings.Builder
	if err := Write(&out, results.CSV, set, []uint64{1, 3}, &results.Files{}); err != nil || out.String() != "task,i,side,x,error\n1,0,right,6,\n3,1,right,8,\n" {
		t.Errorf("got %q, %v", &out, err)
	}
}

// A test in kernels/builtin runs this one on ARM too.
func TestReducedBitsArePinned(t *testing.T) {
	const settings = "by='g'\nsum=['x','a','n']\nmean=['x','a','n']\ndeviation=['x','a','n']\nmin='x'\nmax='n'\ntop='x'\nbottom='n'\nhistogram='x'"
	random := rand.New(rand.NewPCG(5, 6))
	var answers []string
	for range 3000 {
		x := []any{random.IntN(9), "NaN", math.Ldexp(random.Float64(), random.IntN(20))}[min(2, random.IntN(9))]
		answers = append(answers, fmt.Sprintf(`{"g":%d,"x":%v,"n":%d,"a":[%v,Infinity]}`, random.IntN(5), x, random.Int64()>>random.IntN(64), random.Float64()))
	}
	for _, size := range []int{1, 7, 3000} {
		hash := sha256.New()
		for _, f := range []results.Format{results.CSV, results.JSONL, results.PNG} {
			out, err := reduced(t, f, settings+"\n"+stitched, size, append(answers, tiles(t, noise(), 16)...)...)
			if err != nil {
				t.Fatal(err)
			}
			io.WriteString(hash, out)
		}
		if got := fmt.Sprintf("%x", hash.Sum(nil)); got != "e91fa22a84607a1c5b8e9abb0fc3609f42f00f20e3769d6483679800da2412fd" {
			t.Errorf("blocks of %d give %s", size, got)
		}
	}
}

func BenchmarkReduce(b *testing.B) {
	const rows, blockRows = 10_000_000, 10_000
	block := kernels.NewTable([]kernels.Field{{Name: "x", Type: kernels.Float}, {Name: "g", Type: kernels.Int}}, blockRows)
	for row := range blockRows {
		block.Columns[0].Floats[row], block.Columns[1].Ints[row] = rand.Float64(), rand.Int64N(1000)
	}
	const all = "sum='x'\nmean='x'\ndeviation='x'\nmin='x'\nmax='x'\ntop='x'\nhistogram='x'"
	for name, settings := range map[string]string{"mean": "mean='x'", "all": all, "by input": "mean='x'\nby='side'", "all by 1000": all + "\nby='g'"} {
		b.Run(name, func(b *testing.B) {
			set := setOf(b, "[reduce]\n"+settings, slices.Repeat([]*kernels.Table{block}, rows/blockRows)...)
			for b.Loop() {
				if err := Write(io.Discard, results.CSV, set, nil, &results.Files{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
