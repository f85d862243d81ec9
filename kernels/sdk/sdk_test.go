package sdk

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"
)

func answer[In, Out any](t *testing.T, kernel func(*Task, In) (Out, error), lines ...string) string {
	t.Helper()
	s, err := newServer(kernel)
	var out strings.Builder
	if err == nil {
		err = s.serve(strings.NewReader(strings.Join(lines, "\n")), &out)
	}
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

func echo[T any](_ *Task, in T) (T, error) { return in, nil }

type common struct {
	RMSError float32 `default:"0.5"`
}

type tree struct {
	Size     uint8
	Branches []tree `default:"[]"`
}

type rich struct {
	common
	PeakT0  *int16 `json:",omitempty"`
	Renamed string `json:"x y" default:"a,b"`
	Skipped func() `json:"-"`
	Big     *uint64
	Pair    *[2]float64
	Tree    *tree
	ByName  *map[string][]bool
}

func TestTypes(t *testing.T) {
	const plain = `{"rms_error":0.5,"peak_t0":null,"x y":"a,b","big":null,"pair":null,"tree":null,"by_name":null}`
	with := func(member string) string {
		name, _, _ := strings.Cut(member, ":")
		return strings.Replace(plain, name+":null", member, 1)
	}
	for line, want := range map[string]string{
		`{}`: plain,
		` { "rms_error" : null , "other" : [{}, "}"] } `: plain,
		`{"peak_t0":-3e2}`:                             with(`"peak_t0":-300`),
		`{"big":18446744073709551615}`:                 with(`"big":18446744073709551615`),
		`{"big":1e6}`:                                  with(`"big":1000000`),
		`{"pair":[1,"-Infinity"]}`:                     with(`"pair":[1.0,-Infinity]`),
		`{"pair":"[1, 2.5]"}`:                          with(`"pair":[1.0,2.5]`),
		`{"tree":{"size":1,"branches":[{"size":2}]}}`:  with(`"tree":{"size":1,"branches":[{"size":2,"branches":[]}]}`),
		`{"by_name":{"b":[true],"a":[],"c":null}}`:     with(`"by_name":{"a":[],"b":[true]}`),
		`{"peak_t0":1.5}`:                              `{"error":"peak_t0 must be a whole number that fits int16"}`,
		`{"peak_t0":32768}`:                            `{"error":"peak_t0 must be a whole number that fits int16"}`,
		`{"big":-1}`:                                   `{"error":"big must be a whole number that fits uint64"}`,
		`{"rms_error":1e39}`:                           `{"error":"rms_error must be a number that fits float32"}`,
		`{"pair":[1]}`:                                 `{"error":"pair must be a list of 2"}`,
		`{"pair":"[1,"}`:                               `{"error":"pair must be a list such as [1, 2]"}`,
		`{"tree":{"size":1,"branches":[{"sise":2}]}}`:  `{"error":"tree.branches[0].size is missing"}`,
		`{"by_name":{"a":[1]}}`:                        `{"error":"by_name.a[0] must be true or false"}`,
		`{"x y":1}`:                                    `{"error":"x y must be text"}`,
		`{"a":` + strings.Repeat("[", 1_000_000) + `}`: `{"error":"the input is not a JSON object"}`,
	} {
		// Nothing of the first task may be left for the second.
		_, got, _ := strings.Cut(answer(t, echo[rich], `{"peak_t0":1,"x y":"","pair":[0,0]}`, line), "\n")
		if got != want {
			t.Errorf("%.80s\n got %s\nwant %s", line, got, want)
		}
	}
}

func refusal[In, Out any]() string {
	_, err := newServer(func(*Task, In) (out Out, err error) { return })
	return fmt.Sprint(err)
}

func TestTypesThatCannotWorkAreRefused(t *testing.T) {
	type none struct{}
	type twice struct {
		AB int
		C  int `json:"ab"`
	}
	type badDefault struct {
		N int `default:"many"`
	}
	for got, want := range map[string]string{
		refusal[float64, none]():                "float64 must be a field of a struct",
		refusal[none, File]():                   "must be a field of a struct",
		refusal[struct{ F File }, none]():       "F: a File is only an output",
		refusal[none, struct{ C []chan int }](): "C: the type chan int is not supported",
		refusal[none, struct{ Error string }](): `only a float may be named "error"`,
		refusal[none, struct{ speed int }]():    "no field is exported",
		refusal[none, struct{ T time.Time }]():  "T: no field is exported",
		refusal[twice, none]():                  "C: another field is also named ab",
		refusal[badDefault, none]():             "N: the default must be a whole number",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}

func TestPanicsShowNoAddress(t *testing.T) {
	for want, cause := range map[string]any{"boom": "boom", "EOF": io.EOF, "7": 7, "a value of type *int": new(int)} {
		if got := describePanic(cause); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestDeclaration(t *testing.T) {
	type in struct {
		Cells []int   `default:"[1]"`
		Limit float64 `default:"Infinity"`
		Label *string
	}
	sh, _ := topShape(reflect.TypeFor[in](), true)
	const want = `{"covey":{"params":[{"name":"cells","type":"text","required":false,"default":"[1]"},` +
		`{"name":"limit","type":"float","required":false},{"name":"label","type":"text","required":false}],"output":10,"retries":2,"checkpoint":0.5}}`
	if got := string(declaration(sh, []Options{{Output: 10, Retries: 2, Checkpoint: time.Second / 2}})); got != want+"\n" {
		t.Errorf("got %s", got)
	}
	sh, _ = topShape(reflect.TypeFor[map[string]float64](), true)
	if got := string(declaration(sh, nil)); got != `{"covey":{}}`+"\n" {
		t.Errorf("a map gives %s", got)
	}
}

func TestShortNumbersAgreeWithStrconv(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200_000 {
		word := make([]byte, r.IntN(24))
		for i := range word {
			word[i] = "0123456789012345678901234567890123456789.-"[r.IntN(42)]
		}
		want, err := strconv.ParseFloat(string(word), 64)
		if got, ok := parseFloat(string(word)); ok != (err == nil) || ok && math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%s gives %v and %v, want %v", word, got, ok, want)
		}
	}
}

// The mean and variance of a uniform number are 1/2 and 1/12, and independent ones have no covariance.
func TestNeighbouringTasksDrawIndependently(t *testing.T) {
	const tasks = 40_000
	lines := make([]string, tasks)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"a":%d,"b":%d}`, i/200, i%200)
	}
	var sum, squares, products, last float64
	seen := map[float64]bool{}
	answer(t, func(t *Task, in struct{}) (struct{}, error) {
		x := t.Rand.Float64() - 0.5
		sum, squares, products, last, seen[x] = sum+x, squares+x*x, products+x*last, x, true
		return in, nil
	}, lines...)
	if len(seen) != tasks || math.Abs(sum/tasks) > 0.006 || math.Abs(squares/tasks-1.0/12) > 0.002 || math.Abs(products/tasks) > 0.002 {
		t.Errorf("%d distinct, mean %v, variance %v, covariance %v", len(seen), sum/tasks, squares/tasks, products/tasks)
	}
}

// FuzzLine holds the parser to encoding/json.
func FuzzLine(f *testing.F) {
	for _, seed := range []string{`{"a":"\ud83d\ude00\ud83d\u00e9\n\/"}`, `{"a":"\u12`, `{"":"","b":"\"x\""}`, `{"pair":"[1,2]"}`, `{"a":,}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if strings.ContainsAny(line, "\r\n") {
			return
		}
		answer(t, func(t *Task, in rich) (rich, error) { t.Rand.Uint64(); return in, nil }, line)
		var want, got map[string]*string
		if json.Unmarshal([]byte(line), &want) != nil || want == nil {
			return
		}
		text := answer(t, echo[map[string]string], line)
		if err := json.Unmarshal([]byte(text), &got); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		for name, value := range want {
			if value != nil && (got[name] == nil || *got[name] != *value) {
				t.Errorf("%s gives %s", line, text)
			}
		}
	})
}
