package main

import (
	"math"
	"strings"
	"testing"
)

func TestOnlyRightAndCompleteResultsPass(t *testing.T) {
	for results, right := range map[string]bool{
		"task,sum\n0,10\n1,11\n":       true,
		"task,sum\n0,10\n1,12\n":       false,
		"task,sum\n0,10\n1,\n":         false,
		"task,sum\n0,10\n2,11\n":       false,
		"task,sum\n0,10\n":             false,
		"task,sum\n0,10\n1,11\n2,12\n": false,
		"":                             false,
	} {
		if err := sums(2, 1).check(strings.NewReader(results)); (err == nil) != right {
			t.Errorf("%q: got error %v", results, err)
		}
	}
}

func TestVerdicts(t *testing.T) {
	atMost, timesPeer := measure{target: 2}, measure{target: 2, higher: true, timesPeer: true}
	for _, c := range []struct {
		figure
		want string
	}{
		{figure{measure: atMost, samples: []float64{1, 2, 9}}, "yes"},
		{figure{measure: atMost, samples: []float64{1, 3, 9}}, "best only"},
		{figure{measure: atMost, samples: []float64{3}}, "NO"},
		{figure{timesPeer, []float64{21}, peerFigure{"ray", 10}}, "yes"},
		{figure{timesPeer, []float64{19}, peerFigure{"ray", 10}}, "NO"},
		{figure{measure: timesPeer, samples: []float64{19}}, "needs -peers"},
	} {
		if _, got := c.verdict(); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestInterleavingCancelsASteadyDrift(t *testing.T) {
	slowness := 1.0
	taking := func(seconds float64) func() (float64, error) {
		return func() (float64, error) { slowness += 0.01; return seconds * slowness, nil }
	}
	as, bs, _ := interleave(4, taking(10), taking(10.2))
	if more, _ := excess(as, bs); len(as) != 4 || math.Abs(more-2) > 1e-9 {
		t.Errorf("%v against %v is %v%% more", bs, as, more)
	}
	// The differences are 1 and 3, whose deviation is √2.
	if more, doubt := excess([]float64{50, 150}, []float64{51, 153}); more != 2 || doubt != 1 {
		t.Errorf("got %v%% ± %v%%", more, doubt)
	}
}

func TestACheckpointSeenHalfWrittenCountsOnce(t *testing.T) {
	var a arrivals
	for _, size := range []int64{0, 0, 60, 100, 100, 100, 101, 101, 102, 0, 0} {
		a.see(size)
	}
	if a.count != 3 || a.bytes != 102 {
		t.Errorf("got %+v", a)
	}
}
