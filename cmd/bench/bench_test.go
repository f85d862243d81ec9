package main

import (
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
