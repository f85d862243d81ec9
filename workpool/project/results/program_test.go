package results

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ipfs/go-cid"
	"github.com/multiformats/go-multihash"
	"github.com/parquet-go/parquet-go"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/jsonl"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

func program(t testing.TB, order ...string) *project.Manifest {
	m := manifest(t, "i={from=0,to=99999999}", mixed)
	m.Outputs, m.Program = nil, &project.Program{Order: order}
	return m
}

// blocks returns a program's answers as a node reads them back, in blocks of that size.
func blocks(t testing.TB, size int, lines ...string) (chunks []Chunk) {
	for block := range slices.Chunk(lines, size) {
		o := jsonl.NewOutputs(len(block))
		for _, line := range block {
			if err := o.Add([]byte(line)); err != nil {
				t.Fatal(err)
			}
		}
		outputs, err := kernels.Unpack(o.Table().Canonical().Pack(nil))
		if err != nil {
			t.Fatal(err)
		}
		chunks = append(chunks, Chunk{First: uint64(len(chunks) * size), Outputs: outputs})
	}
	return chunks
}

func file(name string) string { return fmt.Sprintf(`{"name":%q,"base64":"aGk="}`, name) }

func TestAProgramsExactText(t *testing.T) {
	lines := []string{
		`{"z":3,"i":[1,2.5],"task":"=1","out_i":true}`,
		`{"z":2e15,"i":[NaN],"b":{"k": "a;=b"}}`,
		`{"error":"no"}`,
		`{"z":-Infinity,"i":[],"b":` + file("a;=b.png") + `,"task":null}`,
		`{}`,
	}
	for f, want := range map[Format]string{
		CSV: `task,i,z,out_task,b,out_out_i,out_i,error
0,0,3,'=1,,"[1,2.5]",true,
1,1,2000000000000000,,"{""k"":""a;'=b""}","[""NaN""]",,
2,2,,,,,,no
3,3,-Infinity,,files/3-a_=b.png,[],,
4,4,,,,,,
`,
		JSONL: `{"task":0,"input":{"i":0},"output":{"z":3,"task":"=1","i":[1,2.5],"out_i":true}}
{"task":1,"input":{"i":1},"output":{"z":2000000000000000,"b":{"k":"a;=b"},"i":["NaN"]}}
{"task":2,"input":{"i":2},"error":"no"}
{"task":3,"input":{"i":3},"output":{"z":"-Infinity","b":"files/3-a_=b.png","i":[]}}
{"task":4,"input":{"i":4},"output":{}}
`} {
		for _, size := range []int{1, 2, 5} {
			if got := string(write(t, f, program(t, "z", "never", "task"), blocks(t, size, lines...)...)); got != want {
				t.Errorf("in blocks of %d, got\n%swant\n%s", size, got, want)
			}
		}
	}
}

func programDigest(t testing.TB, chunks []Chunk) string {
	d := NewDigest(program(t))
	for _, c := range chunks {
		d.Add(c.Outputs)
	}
	return d.Sum()
}

func TestNothingDependsOnTheBlockSize(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	values := []string{"3", "3.0", "0.1", "-0.0", "2000000000000000", "9007199254740993", "1e300", "NaN", `"NaN"`, "-Infinity", `"-Infinity"`,
		"true", `"=a,\n"`, `""`, "[]", "[1,2.0]", `[NaN]`, `["NaN"]`, `[9007199254740993]`, `{"a":[1]}`, file("a.png"), "null"}
	long := `"` + strings.Repeat("x", 40_000) + `"`
	var lines []string
	for range 6000 {
		pick := func(from, to int) string { return values[from+random.IntN(to-from)] }
		line := fmt.Sprintf(`{"any":%s,"number":%s,"array":%s,"file":%s,"text":%s}`,
			pick(0, len(values)), pick(0, 5), pick(14, 17), pick(20, 22), []string{long, `"a"`}[min(1, random.IntN(60))])
		lines = append(lines, []string{`{"error":"no"}`, `{"rare":1}`, line}[min(2, random.IntN(30))])
	}
	m, want := program(t, "text"), map[Format]string{}
	for _, size := range []int{6000, 1, 3, 1000} {
		chunks := blocks(t, size, lines...)
		got := map[Format]string{"digest": programDigest(t, chunks)}
		for f := range readers {
			got[f] = string(write(t, f, m, chunks...))
		}
		for f := range got {
			if size == 6000 {
				want[f] = got[f]
			} else if got[f] != want[f] {
				t.Errorf("the %s changes with blocks of %d", f, size)
			}
		}
	}
}

func TestAProgramsDigestFollowsItsDefinition(t *testing.T) {
	const hashed = "\x00" + "\x01at\x02hi" + "\x01bi\x03\x00\x00\x00\x00\x00\x00\x00" + "\x00\x00" + "\x00\x02no" + "\x01bn\x00\x00\x00\x00\x00\x00\xe0\x3f" + "\x00\x00"
	want, err := cid.V1Builder{Codec: cid.Raw, MhType: multihash.SHA2_256}.Sum([]byte(hashed))
	if got := programDigest(t, blocks(t, 2, `{"b":3.0,"a":"hi"}`, `{"error":"no"}`, `{"a":null,"b":0.5}`)); err != nil || got != want.String() {
		t.Errorf("got %s, want %s (%v)", got, want, err)
	}
}

func TestParquetHasListsAndNulls(t *testing.T) {
	type row struct {
		A     []float64 `parquet:"a,list,optional"`
		N     *float64  `parquet:"n,optional"`
		File  *string   `parquet:"f,optional"`
		Error *string   `parquet:"error,optional"`
	}
	data := write(t, Parquet, program(t), blocks(t, 1, `{"a":[1,2],"n":1}`, `{"a":[],"f":`+file("x")+`}`, `{"error":"no"}`, `{"a":[3],"n":0.5}`)...)
	rows, err := parquet.Read[row](bytes.NewReader(data), int64(len(data)))
	if err != nil || len(rows) != 4 {
		t.Fatal(rows, err)
	}
	got := fmt.Sprintln(rows[0].A, *rows[0].N, rows[1].A, rows[1].N, *rows[1].File, *rows[2].Error, rows[3].A, *rows[3].N, rows[3].Error)
	if got != "[1 2] 1 [] <nil> files/1-x no [3] 0.5 <nil>\n" {
		t.Error(got)
	}
}

func TestTooManyColumnsPointToJSONL(t *testing.T) {
	var lines []string
	for i := range kernels.MaxColumns + 1 {
		lines = append(lines, fmt.Sprintf(`{"v%d":1}`, i))
	}
	m, chunks := program(t), blocks(t, 1, lines...)
	var out bytes.Buffer
	if refusal, _ := errors.AsType[Refusal](Write(&out, CSV, setOf(m, stream(chunks...)), &Files{})); !strings.Contains(string(refusal), "JSONL") || out.Len() > 0 {
		t.Errorf("got %q after %d bytes", refusal, out.Len())
	}
	if got := bytes.Count(write(t, JSONL, m, chunks...), []byte("\n")); got != len(lines) {
		t.Errorf("JSONL has %d lines", got)
	}
}

func TestInputsComeFromATable(t *testing.T) {
	dir, blobs, long := t.TempDir(), map[record.ID][]byte{}, strings.Repeat("y", 3000)
	if err := os.WriteFile(filepath.Join(dir, "t.csv"), []byte("n,text\n1,\"a,b\"\n,"+long+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	m, err := project.Parse([]byte("command=['model']\ntable='t.csv'\n[params]\nk=5"), nil, project.Env{Files: project.Dir(dir), Put: func(r io.Reader) (record.Blob, error) {
		data, err := io.ReadAll(r)
		blobs[record.Sum(data)] = data
		return record.BlobOf(data), err
	}})
	if err != nil {
		t.Fatal(err)
	}
	chunks := blocks(t, 2, `{"n":7}`, `{"error":"no"}`)
	chunks[0].Logs = []kernels.Log{{Row: 1, Text: "why"}}
	set := Set{Map: project.NewMap(m, func(b record.Blob) ([]byte, error) { return blobs[b.ID], nil }), Chunks: stream(chunks...)}
	lost := errors.New("lost")
	for f, want := range map[Format]string{
		CSV:     "task,n,text,k,out_n,error\n0,1,\"a,b\",5,7,\n1,," + long + ",5,,no\n",
		JSONL:   `{"task":1,"input":{"text":"` + long + `","k":5},"error":"no"}`,
		Parquet: "out_n",
	} {
		var out strings.Builder
		if err := Write(&out, f, set, &Files{}); err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("%s: %v, %q", f, err, &out)
		}
		out.Reset()
		without := Set{Map: project.NewMap(m, func(record.Blob) ([]byte, error) { return nil, lost }), Chunks: set.Chunks}
		if err := Write(&out, f, without, &Files{}); !errors.Is(err, lost) || out.Len() > 0 {
			t.Errorf("%s without the table: %v, %q", f, err, &out)
		}
	}
	failures, err := FirstFailures(set, 1, 5)
	if got := fmt.Sprintf("%s %s", failures.First[0].Input, failures.First[0].Stderr); err != nil || got != `{"text":"`+long[:maxShownInput]+`…","k":5} why` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestLongRowsEndABatch(t *testing.T) {
	set := setOf(program(t), stream(blocks(t, 7, slices.Repeat([]string{`{"a":"` + strings.Repeat("x", batchBytes/3+1) + `"}`}, 10)...)...))
	s, err := shapeOf(set, JSONL)
	var rows []int
	for b := range s.batches(set, &Files{}, false) {
		rows = append(rows, b.rows)
	}
	if err != nil || !slices.Equal(rows, []int{3, 3, 3, 1}) {
		t.Errorf("got %v, %v", rows, err)
	}
}
