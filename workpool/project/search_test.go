package project

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/kernels"
)

// The goal is on line 5, and with a goal of one line, the bounds start on line 7.
func searchFile(goal, bounds string) string {
	return starFile + "[search]\n" + goal + "\n[search.params]\n" + bounds
}

const someBounds = "velocity = { from = 1, to = 9 }"

func TestParseSearch(t *testing.T) {
	s := parse(t, searchFile("Fit.HEAT = -4", "Velocity = { from = 1e7, to = 1e9, log = true }\nseed = { from = 0, to = 9 }")).Search
	if got, want := fmt.Sprint(s.Params, s.Rounds, s.MaxTasks, *s.Evolution),
		"[{velocity float 1e+07 1e+09 true false 0} {seed int 0 9 false true 0}] 500 200000 {  [{heat [-4] [4]}] 60 1e-06 0}"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	s = parse(t, searchFile("refine = 'heat'\nthreshold = [3, 1]", "velocity = { from = 1, to = 4, integer = true }"), "search.rounds=9").Search
	if got, want := fmt.Sprint(s.Params, s.Rounds, s.MaxTasks, *s.Refinement), "[{velocity float 1 4 false true 4}] 9 1000000 {heat 10 [1 3] 0}"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	// The search alone may give a required parameter.
	parse(t, "kernel = 'star'\n[search]\nminimize = 'heat'\nparams.density = { from = 1, to = 2 }")
}

func TestSearchMistakes(t *testing.T) {
	const least, refine = "minimize = 'heat'", "refine = 'heat'\nthreshold = 1"
	for _, c := range []struct {
		goal, bounds string
		line         int
		want         string
	}{
		{"", someBounds, 4, "needs a goal"},
		{"", least, 7, "belongs under [search]"},
		{least, someBounds + "\nseed = 3", 8, "belongs under [search]"},
		{"minimise = 'heat'", someBounds, 5, `did you mean "minimize"`},
		{"minimize = 'haet'", someBounds, 5, `did you mean "heat"`},
		{least + "\nrefine = 'heat'", someBounds, 6, "one goal"},
		{least + "\nlevels = 3", someBounds, 6, `does not go with "minimize"`},
		{least + "\n" + someBounds, "", 6, "belongs under [search.params]"},
		{least + "\npopulation = 3", someBounds, 6, "at least 6"},
		{least + "\nmax_tasks = 30", someBounds, 4, "population of 40"},
		{least + "\nrounds = 2001", someBounds, 6, "from 1 to 2000"},
		{least + "\ntolerance = 5", someBounds, 6, "a share from 0 up to 1"},
		{least, "", 4, "varies nothing"},
		{least, "velocty = { from = 1, to = 9 }", 7, `did you mean "velocity"`},
		{least, "velocity = [1, 9]", 7, "must be bounds"},
		{least, "velocity = { from = 9, to = 1 }", 7, "backward"},
		{least, "velocity = { from = 1, to = 1 }", 7, "equal bounds"},
		{least, "velocity = { from = 0, to = 1, log = true }", 7, "cannot reach or cross zero"},
		{least, "velocity = { from = -1e308, to = 1e308 }", 7, "too far apart"},
		{least, "velocity = { from = 1, to = 9, count = 3 }", 7, `only with "refine"`},
		{least, "seed = { from = 0.5, to = 9 }", 7, "whole numbers"},
		{least, "density = { from = 1, to = 9 }", 7, "under [params] too"},
		{least, "grid = { from = 1, to = 9 }", 7, "not a number"},
		{"fit = 3", someBounds, 5, "observed values"},
		{"fit.heat = 0", someBounds, 5, "cannot be relative"},
		{"fit.heat = []", someBounds, 5, "empty list"},
		{"fit.heat = [1, 2]", someBounds, 5, "an array of 2 numbers"},
		{"fit.heat = { sigma = 1 }", someBounds, 5, `no "value"`},
		{"fit.heat = { value = 1, sigma = 0 }", someBounds, 5, "above zero"},
		{"fit.heat = { value = 1, sigma = [1, 2] }", someBounds, 5, "2 numbers for 1 values"},
		{"refine = 'heat'", someBounds, 5, `give a "threshold" or a "difference"`},
		{refine + "\ndifference = 1", someBounds, 4, "keep one"},
		{refine, "velocity = { from = 1, to = 9, count = 1 }", 8, "2 or more"},
		{refine, "velocity = { from = 1, to = 9, count = 300000 }", 4, "first grid"},
		{refine, "velocity = { from = 1, to = 1.000000000001 }", 8, "too close together"},
		{refine, "seed = { from = 1, to = 9, log = true }", 8, "logarithmic grid"},
		{refine + "\nlevels = 40", someBounds + "\nseed = { from = 0, to = 999 }", 4, "over 10^15 points"},
	} {
		wantMistake(t, searchFile(c.goal, c.bounds), nil, c.line, c.want)
	}
	wantMistake(t, strings.Replace(searchFile(least, someBounds), "density = 1", "density = [1, 2]", 1), nil, 3, "a search needs a single one")
	wantMistake(t, "search = 3\n"+starFile, nil, 1, "must be a table")
}

func TestCheckOutputs(t *testing.T) {
	for _, c := range []struct {
		goal string
		fits string
	}{
		{"minimize = 'y'", "float int json"},
		{"fit.y = 1", "float int array json"},
		{"fit.y = [1, 2]", "array json"},
		{"refine = 'y'", "int bool text json"},
		{"refine = 'y'\ndifference = 1", "float int json"},
	} {
		s := parse(t, "command = ['model']\n[search]\nparams.x = { from = 0, to = 1 }\n"+c.goal).Search
		var fits []string
		for _, typ := range strings.Fields("float int bool text array file json") {
			if s.CheckOutputs([]kernels.Field{{Name: "y", Type: kernels.Type(typ)}}) == nil {
				fits = append(fits, typ)
			}
		}
		if got := strings.Join(fits, " "); got != c.fits || s.CheckOutputs([]kernels.Field{{Name: "z", Type: kernels.JSON}}) == nil {
			t.Errorf("%q takes %s", c.goal, got)
		}
	}
}

func TestUnsoundSearchesAreRefused(t *testing.T) {
	for goal, lies := range map[string][]func(*Search){
		"fit.heat = 1": {
			func(s *Search) { s.Params = nil },
			func(s *Search) { s.Rounds = 0 },
			func(s *Search) { s.MaxTasks = maxSearchTasks + 1 },
			func(s *Search) { s.Evolution = nil },
			func(s *Search) { s.Params[0].Type = kernels.Text },
			func(s *Search) { s.Params[0].Type = kernels.Int },
			func(s *Search) { s.Params[0].To = math.NaN() },
			func(s *Search) { s.Params[0].From, s.Params[0].Log = -1, true },
			func(s *Search) { s.Params[0].To, s.Params[0].Whole = 1e300, true },
			func(s *Search) { s.Evolution.Population = 2 },
			func(s *Search) { s.Evolution.Population, s.MaxTasks = maxSearchTasks, maxSearchTasks },
			func(s *Search) { s.Evolution.Tolerance = math.NaN() },
			func(s *Search) { s.Evolution.Minimize = "heat" },
			func(s *Search) { s.Evolution.Fit[0].Output = "\x1b[2J" },
			func(s *Search) { s.Evolution.Fit[0].Sigmas = nil },
			func(s *Search) { s.Evolution.Fit[0].Values[0] = math.Inf(1) },
		},
		"refine = 'heat'\nthreshold = 1": {
			func(s *Search) { s.Params[0].Count = 1 },
			func(s *Search) { s.Params[0].Count, s.MaxTasks = maxSearchTasks, maxSearchTasks },
			func(s *Search) { s.Params[0].Count = 1<<54 + 1 },
			func(s *Search) { s.Params[0].Whole = true },
			func(s *Search) { s.Refinement.Levels = -1 },
			func(s *Search) { s.Refinement.Levels = 64 },
			func(s *Search) { s.Refinement.Thresholds = []float64{2, 1} },
			func(s *Search) { s.Refinement.Difference = math.NaN() },
		},
	} {
		for i, lie := range lies {
			m := parse(t, searchFile(goal, someBounds))
			lie(m.Search)
			if _, err := DecodeManifest(m.Encode()); err == nil {
				t.Errorf("lie %d about %q passes", i, goal)
			}
		}
	}
}
