package jsonl

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/kernels"
)

// shown returns the first row's error, or its columns' types and its line.
func shown(t *kernels.Table) string {
	if t.Error(0) != "" {
		return "failed: " + t.Error(0)
	}
	var s string
	for _, c := range t.Columns {
		s += string(c.Type) + " "
	}
	return s + strings.TrimSpace(string(Lines(t, true)))
}

func read(t testing.TB, lines []byte) *kernels.Table {
	o := NewOutputs(bytes.Count(lines, []byte("\n")))
	for line := range bytes.Lines(lines) {
		if err := o.Add(Trim(line)); err != nil {
			t.Fatal(err)
		}
	}
	return o.Table()
}

func TestAnswers(t *testing.T) {
	for line, wanted := range map[string]string{
		"\ufeff { \"b\" : 3 , \"a\":3.0,\"task\":true,\"n\":null}\r\n":        `int float bool {"b":3,"a":3.0,"task":true}`,
		`{"a":NaN,"b":-nan,"c":inf,"d":-Infinity,"e":-0.0}`:                   `{"a":NaN,"b":NaN,"c":Infinity,"d":-Infinity,"e":-0.0}`,
		`{"a":  .5,"b":5.,"c":+1.5E+002,"d":1e300}`:                           `{"a":0.5,"b":5.0,"c":150.0,"d":1e+300}`,
		`{"a":9223372036854775808,"b":[9007199254740993],"c":[1,nan],"d":[]}`: `json json array array {"a":9223372036854775808,"b":[9007199254740993],"c":[1,NaN],"d":[]}`,
		`{"a":{"z":1,"b":[null, 2.0,nan],"z":"\u00e9\n"}}`:                    `json {"a":{"b":[null,2,"NaN"],"z":"é\u000a"}}`,
		`{"f":{"name":"a.png","base64":"AAE="},"g":{"file":"x"}}`:             `file json {"f":{"base64":"AAE=","name":"a.png"},"g":{"file":"x"}}`,
		`{"f":{"name":"../a","base64":""}}`:                                   `failed: output "f" has the file name "../a"`,
		`{"f":{"name":"a","base64":"?"}}`:                                     `failed: output "f" is not valid base64`,

		`{"error":"no","a":1}`: "failed: no",
		`{"error":{"code":2}}`: `failed: {"code":2}`,
		`{"error":null,"a":1}`: `int {"a":1}`,
		`{"error":"","a":1}`:   `int {"a":1}`,
		`{"error":0.01}`:       `float {"error":0.01}`,
		`{"":1}`:               `failed: the task's output has the name ""`,
		`{"a\u001b":1}`:        `failed: the task's output has the name "a\x1b"`,
		`{"a":1,"a":2}`:        `failed: the task's output has the name "a" twice`,
		`{"a":1e999}`:          "too large for a float",
		"{\"a\":\"\xff\"}":     "is not UTF-8",
		`{"a":` + nested(63):   "json {",
		`{"a":` + nested(64):   "nests more than 64",
		`{"a":` + nested(1e6):  "nests more than 64",
		wide(0, 1024):          "int int",
		wide(0, 1025):          "different names above 1024",
		wide(0, 5000):          "more than 1024 keys",
	} {
		o := NewOutputs(1)
		err := o.Add(Trim([]byte(line)))
		if got := fmt.Sprint(err, shown(o.Table())); !strings.Contains(got, wanted) {
			t.Errorf("%.80s gave %.200s, wanted %s", line, got, wanted)
		}
	}
	for _, line := range []string{``, `3`, `{`, `{'a':1}`, `{"a":1,}`, `{"a":None}`, `{"a":007}`, `{"a":-}`, `{"a":[1,]}`, `{"a":1}{}`, `{"a":"\x"}`, `{"a":"\`, `{"a" 1}`} {
		if err := NewOutputs(1).Add([]byte(line)); err != ErrSyntax {
			t.Errorf("%s gave %v", line, err)
		}
	}
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) + "}" }

func wide(from, to int) string {
	var keys []string
	for i := from; i < to; i++ {
		keys = append(keys, fmt.Sprintf(`"k%d":1`, i))
	}
	return "{" + strings.Join(keys, ",") + "}"
}

func TestPlainOutput(t *testing.T) {
	for written, wanted := range map[string]string{
		"  2.50000000    \n":     `float {"output":2.5}`,
		"[1, 2]":                 `array {"output":[1,2]}`,
		"two\r\nlines\r\n":       `text {"output":"two\u000alines"}`,
		"007":                    `text {"output":"007"}`,
		"3 apples":               `text {"output":"3 apples"}`,
		"\x89PNG\n":              `file {"output":{"base64":"iVBORwo=","name":"output"}}`,
		"{\n  \"a\": 1\n}\n":     `int {"a":1}`,
		"":                       `{}`,
		"loading\n{\"a\": 1}\n":  ErrSyntax.Error(),
		"{\"a\": 1}\nfinished\n": ErrSyntax.Error(),
	} {
		o := NewOutputs(1)
		err := o.AddAll([]byte(written))
		if got := shown(o.Table()); err == nil && got != wanted || err != nil && err.Error() != wanted {
			t.Errorf("%q gave %s, %v", written, got, err)
		}
	}
}

func TestNumbersRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	in := kernels.NewTable([]kernels.Field{{Name: "x", Type: kernels.Float}, {Name: "n", Type: kernels.Int}}, 50_000)
	for row := 0; row < in.Rows; row += 2 {
		n := int64(random.Uint64()) >> random.IntN(64)
		x := []float64{float64(n) / math.Pow10(random.IntN(20)), math.Float64frombits(random.Uint64()), math.Copysign(0, -1)}[random.IntN(3)]
		for at := row; at < min(row+2, in.Rows); at++ {
			in.Columns[0].Floats[at], in.Columns[1].Ints[at] = x, n
		}
	}
	if !bytes.Equal(read(t, Lines(in, true)).Pack(nil), in.Pack(nil)) {
		t.Error("the table changed")
	}
}

func TestDigits(t *testing.T) {
	o := NewOutputs(1)
	o.Digits = 3
	err := o.Add([]byte(`{"a":0.30000000000000004,"b":123456,"c":[9.996,-1.23456e-300],"d":{"x":[1234.5,"s"]},"e":nan,"f":1.7976931348623157e308}`))
	if got := shown(o.Table()); err != nil || !strings.HasSuffix(got, `{"a":0.3,"b":123456,"c":[10,-1.23e-300],"d":{"x":[1230,"s"]},"e":NaN,"f":1.7976931348623157e+308}`) {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestSplittingChangesNothing(t *testing.T) {
	values := []string{"1", "2.5", "3.0", "9007199254740993", "1e20", "nan", "true", `"s"`, "[1]", "null", `{"name":"f","base64":"AA=="}`}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		rows := 1 + random.IntN(5)
		whole, joined := NewOutputs(rows), NewOutputs(rows)
		var singles []*kernels.Table
		for range rows {
			line := fmt.Appendf(nil, `{"a":%s,%q:%s}`, values[random.IntN(4)], []string{"b", "c", "error"}[random.IntN(3)], values[random.IntN(len(values))])
			single := NewOutputs(1)
			if whole.Add(line) != nil || single.Add(line) != nil {
				t.Fatalf("%s was refused", line)
			}
			singles = append(singles, single.Table())
			joined.AddTable(single.Table())
		}
		wanted := kernels.Join(singles...).Pack(nil)
		if !bytes.Equal(whole.Table().Pack(nil), wanted) || !bytes.Equal(joined.Table().Pack(nil), wanted) {
			t.Fatalf("the tables differ for\n%s", Lines(whole.Table(), true))
		}
	}
}

func TestOutputsStayWithinTheirRoom(t *testing.T) {
	// Names, texts, errors and a change of type each take room.
	const rows, room = 400, 20_000
	for _, line := range []func(row int) string{
		func(row int) string { return wide(row, row+1) },
		func(int) string { return `{"a":"` + strings.Repeat("x", 500) + `"}` },
		func(int) string { return `{"error":"` + strings.Repeat("x", 500) + `"}` },
		func(row int) string {
			return []string{`{"a":"` + strings.Repeat(`\n`, 100) + `"}`, `{"a":1}`}[min(row/100, 1)]
		},
	} {
		o := NewOutputs(rows)
		o.room = room
		for row := range rows {
			if err := o.Add([]byte(line(row))); err != nil {
				t.Fatal(err)
			}
		}
		out := o.Table()
		packed := out.Pack(nil)
		if _, err := kernels.Unpack(packed); err != nil || len(packed) > room+rows*(len(fullError)+textRoom) || out.Error(0) == fullError || out.Error(rows-1) != fullError {
			t.Errorf("%.40s gave %d bytes, and last %q (%v)", line(0), len(packed), out.Error(rows-1), err)
		}
	}
}

// FuzzAdd holds that whatever is accepted can be packed, and read by a peer.
func FuzzAdd(f *testing.F) {
	f.Add([]byte(`{"a":[1,{"b":nan}],"c":"\ud800","f":{"name":"a","base64":"AA=="},"d":12345678901234567890}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		o := NewOutputs(2)
		err := o.Add(line)
		if err == ErrSyntax && json.Valid(line) && line[0] == '{' {
			t.Errorf("valid JSON was refused")
		}
		_ = o.AddAll(line)
		if _, err := kernels.Unpack(o.Table().Pack(nil)); err != nil {
			t.Error(err)
		}
	})
}

func BenchmarkRoundTrip(b *testing.B) {
	const rows = 10_000
	in := read(b, bytes.Repeat([]byte(`{"a":1234,"b":0.625,"c":12345.678}`+"\n"+`{"a":7,"b":0.625,"c":0.30000000000000004}`+"\n"), rows/2))
	for b.Loop() {
		read(b, Lines(in, true))
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/task")
}
