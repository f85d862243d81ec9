package project

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/kernels"
)

const (
	reducedSum     = "kernel = 'sum'\n[params]\nseed = [1, 2]\ntrials = 10\n[reduce]\n"
	reducedCommand = "command = ['model']\n[params]\nx = [1, 2]\nlabel = 'a'\n[reduce]\n"
)

func TestReduceIsRead(t *testing.T) {
	m := parse(t, reducedCommand+`Group_By = "label"
		sum = ["a", "b"]
		mean = { of = "a" }
		std = "b"
		maximum = "out_x"
		top = "a"
		bottom = { of = ["a", "b"], k = 3 }
		histogram = { of = "b", from = 0 }
		stitch = { of = "tile", x = "x", y = "row" }`)
	zero := 0.0
	want, _ := json.Marshal(Reduce{By: []string{"label"}, Stitch: &Stitch{"tile", "x", "row"}, Measures: []Measure{
		{Of: "a", Sum: true, Mean: true, Top: 10, Bottom: 3},
		{Of: "b", Sum: true, Deviation: true, Bottom: 3, Histogram: &Histogram{Bins: 20, From: &zero}},
		{Of: "out_x", Max: true},
	}})
	if got, _ := json.Marshal(m.Reduce); string(got) != string(want) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestMistakesUnderReduce(t *testing.T) {
	for text, want := range map[string]string{
		"mean = 'sums'":                             `did you mean "sum"`,
		"meen = 'sum'":                              `did you mean "mean"`,
		"mean = 3":                                  "must be text",
		"sum = []":                                  "from 1 to 32 names",
		"by = ['seed', 'seed']":                     `"seed" twice`,
		"top = { k = 3 }":                           `lacks "of"`,
		"top = { of = 'sum', k = 0 }":               "from 1 to 10000",
		"mean = { of = 'sum', k = 1 }":              "unknown key",
		"histogram = { of = 'sum', bins = 1e9 }":    "from 1 to 10000",
		"histogram = { of = 'sum', from=1, to=1 }":  `"from" below "to"`,
		"histogram = { of = 'sum', to = inf }":      "finite",
		"stitch = 'sum'":                            "a table like",
		"stitch = { of = 'sum', x = 'a', y = 'b' }": "needs a PNG file",
	} {
		wantMistake(t, reducedSum+text, nil, 6, want)
	}
	wantMistake(t, reducedSum, nil, 5, "is empty")
	wantMistake(t, reducedSum+"max = 'sum'\nmaximum = 'sum'", nil, 7, "twice")
	wantMistake(t, reducedCommand+"mean = 'label'", nil, 6, `an output of that name is "out_label"`)
	wantMistake(t, reducedCommand+"stitch = { of = 'tile', x = 'x' }", nil, 6, `lacks "y"`)
}

func TestReduceIsHeldAgainstATrial(t *testing.T) {
	outputs := []kernels.Field{{Name: "x", Type: kernels.Int}, {Name: "score", Type: kernels.Float}, {Name: "curve", Type: kernels.Array}, {Name: "mixed", Type: kernels.JSON}}
	for text, want := range map[string]string{
		"mean = ['out_x', 'curve', 'mixed']\nby = 'x'": "",
		"mean = 'scor'": `did you mean "score"`,
		"mean = 'x'":    "",
		"max = 'curve'": "needs single numbers",
	} {
		m := parse(t, reducedCommand+text)
		if err := m.CheckReduce(outputs); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
		if err := m.CheckReduce(nil); err != nil {
			t.Errorf("%s, with no outputs: %v", text, err)
		}
	}
}

func TestAPeersReduceIsChecked(t *testing.T) {
	nan := math.NaN()
	for _, r := range []Reduce{
		{By: []string{"\x1b"}},
		{By: slices.Repeat([]string{"a"}, maxGroupBy+1)},
		{Measures: []Measure{{Of: "a", Top: -1}}},
		{Measures: []Measure{{Of: "a", Bottom: maxRanks + 1}}},
		{Measures: []Measure{{Of: "a", Histogram: &Histogram{}}}},
		{Measures: []Measure{{Of: "a", Histogram: &Histogram{Bins: 1, To: &nan}}}},
		{Stitch: &Stitch{}},
	} {
		m := parse(t, reducedSum+"sum = 'sum'")
		m.Reduce = &r
		if _, err := DecodeManifest(m.Encode()); err == nil {
			t.Errorf("%+v was accepted", r)
		}
	}
}

func TestEdgesAreTheDecimalsMeant(t *testing.T) {
	if got := (&Histogram{Bins: 4}).Edges(-0.1, 0.3); !slices.Equal(got, []float64{-0.1, 0, 0.1, 0.2, 0.3}) {
		t.Errorf("got %v", got)
	}
	if got := (&Histogram{Bins: 2}).Edges(-math.MaxFloat64, math.MaxFloat64); !slices.Equal(got, []float64{-math.MaxFloat64, 0, math.MaxFloat64}) {
		t.Errorf("got %v", got)
	}
}
