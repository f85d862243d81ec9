package results

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/workpool/project"
)

func field(name string, typ kernels.Type) kernels.Field { return kernels.Field{Name: name, Type: typ} }

var mixed = []kernels.Field{field("x", kernels.Float), field("n", kernels.Int), field("ok", kernels.Bool), field("word", kernels.Text)}

func manifest(t testing.TB, params string, outputs []kernels.Field) *project.Manifest {
	t.Helper()
	k := &kernels.Kernel{Name: "k", AnyNumbers: true, Outputs: outputs,
		Params: []kernels.Param{{Field: field("label", kernels.Text)}, {Field: field("flag", kernels.Bool)}}}
	m, err := project.Parse([]byte("kernel='k'\n[params]\n"+params), nil, project.Env{Kernels: []*kernels.Kernel{k}})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func stream(chunks ...Chunk) iter.Seq2[Chunk, error] {
	return func(yield func(Chunk, error) bool) {
		for _, c := range chunks {
			if !yield(c, nil) {
				return
			}
		}
	}
}

func setOf(m *project.Manifest, chunks iter.Seq2[Chunk, error]) Set {
	return Set{Map: project.NewMap(m, nil), Chunks: chunks}
}

func write(t testing.TB, f Format, m *project.Manifest, chunks ...Chunk) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := Write(&out, f, setOf(m, stream(chunks...)), &Files{Folder: DefaultFolder}); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func randomOutputs(random *rand.Rand, rows int) *kernels.Table {
	t := kernels.NewTable(mixed, rows)
	for row := range rows {
		t.Columns[0].Floats[row] = []float64{math.Float64frombits(random.Uint64()), random.Float64(), float64(random.Int64() >> random.IntN(64))}[row%3]
		t.Columns[1].Ints[row] = int64(random.Uint64())
		t.Columns[2].Bools[row] = random.IntN(2) == 0
		t.Columns[3].Texts[row] = []string{"plain", `a "b", é\`}[random.IntN(2)]
		if random.IntN(50) == 0 {
			t.Fail(row, "too hot, sorry")
		}
	}
	return t
}

func TestExactText(t *testing.T) {
	m := manifest(t, "x = [1e7, 0.1]\n'=a' = [-1, 2]", mixed)
	out := kernels.NewTable(mixed, 4)
	out.Columns[0].Floats = []float64{math.NaN(), math.Inf(-1), math.Copysign(0, -1), 0}
	out.Columns[3].Texts = []string{"=1+1", "-1.5", "a\x1b[2J\n\u009b", ""}
	out.Fail(3, `@bad;=1, "x"`)
	for f, want := range map[Format]string{
		CSV: `task,x,'=a,out_x,n,ok,word,error
0,10000000,-1,NaN,0,false,'=1+1,
1,10000000,2,-Infinity,0,false,-1.5,
2,0.1,-1,-0.0,0,false,a\u001b[2J\u000a\u009b,
3,0.1,2,,,,,"'@bad;'=1, ""x"""
`,
		JSONL: `{"task":0,"input":{"x":10000000,"=a":-1},"output":{"x":"NaN","n":0,"ok":false,"word":"=1+1"}}
{"task":1,"input":{"x":10000000,"=a":2},"output":{"x":"-Infinity","n":0,"ok":false,"word":"-1.5"}}
{"task":2,"input":{"x":0.1,"=a":-1},"output":{"x":-0.0,"n":0,"ok":false,"word":"a\u001b[2J\u000a\u009b"}}
{"task":3,"input":{"x":0.1,"=a":2},"error":"@bad;=1, \"x\""}
`} {
		if got := string(write(t, f, m, Chunk{First: 0, Outputs: out})); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
	bare := manifest(t, "", mixed[1:2])
	if got := string(write(t, JSONL, bare, Chunk{First: 0, Outputs: kernels.NewTable(bare.Outputs, 1)})); got != `{"task":0,"input":{},"output":{"n":0}}`+"\n" {
		t.Errorf("with no inputs: %s", got)
	}
}

const header = "task,x,label,one,i,flag,out_x,n,ok,word,error"

// Each reader returns a file's rows in the order of header, with "" for no value.
var readers = map[Format]func(*testing.T, []byte) [][]string{CSV: readCSV, JSONL: readJSONL, Parquet: readParquet}

func readCSV(t *testing.T, data []byte) [][]string {
	rows, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	if err != nil || strings.Join(rows[0], ",") != header {
		t.Fatalf("%v in %.100s", err, data)
	}
	return rows[1:]
}

func readJSONL(t *testing.T, data []byte) (rows [][]string) {
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	for d.More() {
		var line struct {
			Task, Error   any
			Input, Output map[string]any
		}
		if err := d.Decode(&line); err != nil {
			t.Fatal(err)
		}
		in, out := line.Input, line.Output
		rows = append(rows, cells(line.Task, in["x"], in["label"], in["one"], in["i"], in["flag"], out["x"], out["n"], out["ok"], out["word"], line.Error))
	}
	return rows
}

func readParquet(t *testing.T, data []byte) (rows [][]string) {
	r := parquet.NewReader(bytes.NewReader(data))
	var names, types []string
	for _, f := range r.Schema().Fields() {
		names, types = append(names, f.Name()), append(types, f.Type().Kind().String())
	}
	const want = "[INT64 DOUBLE BYTE_ARRAY INT64 INT64 BOOLEAN DOUBLE INT64 BOOLEAN BYTE_ARRAY BYTE_ARRAY]"
	if strings.Join(names, ",") != header || fmt.Sprint(types) != want {
		t.Fatalf("the columns are %v %v", names, types)
	}
	buffer := make([]parquet.Row, 1)
	for range r.NumRows() {
		if n, err := r.ReadRows(buffer); n != 1 {
			t.Fatal(err)
		}
		row := make([]any, len(names))
		for i, v := range buffer[0] {
			switch {
			case v.IsNull():
			case v.Kind() == parquet.Double:
				row[i] = v.Double()
			case v.String() == "":
				t.Fatalf("%s is empty and not null", names[i])
			default:
				row[i] = v.String()
			}
		}
		rows = append(rows, cells(row...))
	}
	return rows
}

func cells(values ...any) []string {
	row := make([]string, len(values))
	for i, v := range values {
		if v != nil {
			row[i] = fmt.Sprint(v)
		}
	}
	return row
}

func TestEveryFormatReadsBack(t *testing.T) {
	m := manifest(t, "x={from=0.1,to=7,count=1e6,log=true}\nlabel=['a','b,c','d']\none=1\ni={from=-3,to=700}\nflag=[true,false]", mixed)
	random := rand.New(rand.NewPCG(1, 2))
	var chunks []Chunk
	var want [][]string
	next := uint64(0)
	for _, size := range []struct{ gap, rows int }{{0, 1}, {0, 1}, {0, 0}, {0, 15000}, {0, 2000}, {0, 2000}, {7, 1}, {999_980_000, 3000}, {1, 5}} {
		c := Chunk{First: next + uint64(size.gap), Outputs: randomOutputs(random, size.rows)}
		chunks, next = append(chunks, c), c.end()
		in, out := m.Grid(c.First, next).Columns, c.Outputs.Columns
		for r := range size.rows {
			outputs := []any{out[0].Floats[r], out[1].Ints[r], out[2].Bools[r], out[3].Texts[r], nil}
			if message := c.Outputs.Error(r); message != "" {
				outputs = []any{nil, nil, nil, nil, message}
			}
			want = append(want, cells(append([]any{c.First + uint64(r), in[0].Floats[r], in[1].Texts[r], in[2].Ints[r], in[3].Ints[r], in[4].Bools[r]}, outputs...)...))
		}
	}
	for f, read := range readers {
		if rows := read(t, write(t, f, m)); len(rows) != 0 {
			t.Errorf("%s of no chunks has %d rows", f, len(rows))
		}
		got := read(t, write(t, f, m, chunks...))
		if len(got) != len(want) {
			t.Fatalf("%s has %d rows, want %d", f, len(got), len(want))
		}
		for i, row := range got {
			for _, float := range []int{1, 6} {
				if v, err := strconv.ParseFloat(row[float], 64); err == nil {
					row[float] = fmt.Sprint(v)
				}
			}
			if strings.Join(row, "|") != strings.Join(want[i], "|") {
				t.Fatalf("%s:\ngot  %q\nwant %q", f, row, want[i])
			}
		}
	}
}

func TestParquetRowGroupsAreBounded(t *testing.T) {
	m := manifest(t, "i={from=1,to=1e6}", mixed[:1])
	data := write(t, Parquet, m, Chunk{First: 0, Outputs: kernels.NewTable(m.Outputs, 1e6)})
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	if err != nil || file.NumRows() != 1e6 || len(file.RowGroups()) < 2 {
		t.Fatalf("got %v, %+v", err, file)
	}
}

func TestErrorsStopTheStream(t *testing.T) {
	m := manifest(t, "i={from=1,to=1e12}", mixed)
	outputs := randomOutputs(rand.New(rand.NewPCG(1, 2)), 1000)
	endless := func(yield func(Chunk, error) bool) {
		for first := uint64(0); yield(Chunk{First: first, Outputs: outputs}, nil); first += 1000 {
		}
	}
	lost := errors.New("lost")
	for f := range readers {
		r, closed := io.Pipe()
		r.Close()
		if err := Write(closed, f, setOf(m, endless), &Files{}); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s to a closed pipe gave %v", f, err)
		}
		var out bytes.Buffer
		if err := Write(&out, f, setOf(m, func(yield func(Chunk, error) bool) { yield(Chunk{}, lost) }), &Files{}); err != lost || out.Len() > 0 {
			t.Errorf("%s of a failing source gave %v and %q", f, err, &out)
		}
	}
}

func TestFormatNames(t *testing.T) {
	for name, want := range map[string]Format{"a.CSV": CSV, "a.b.jsonl": JSONL, "a.ndjson": JSONL, "a.parquet": Parquet, "a.txt": "", "csv": ""} {
		if got, ok := FormatOf(name); got != want || ok != (want != "") {
			t.Errorf("FormatOf(%q) = %q, %v", name, got, ok)
		}
	}
	if _, err := ParseFormat("json"); err == nil || !strings.Contains(err.Error(), `did you mean "jsonl"`) {
		t.Errorf("got %v", err)
	}
}
