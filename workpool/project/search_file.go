package project

import (
	"cmp"
	"math"
	"slices"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/covey-mesh/covey/kernels"
)

const (
	defaultSearchTasks  = 200_000
	defaultSearchRounds = 500
	defaultTolerance    = 1e-6

	aboveBounds = "belongs under [search], above [search.params]"
)

var (
	searchGoals    = []string{"minimize", "maximize", "fit", "refine"}
	evolutionKeys  = []string{"population", "tolerance", "seed"}
	refinementKeys = []string{"levels", "threshold", "difference"}
	searchKeys     = keys{known: slices.Concat(searchGoals, []string{"params", "rounds", "max_tasks"}, evolutionKeys, refinementKeys)}
	observedKeys   = keys{known: []string{"value", "sigma"}}
)

// readSearch reads [search], once the parameters are read. declared is nil if the kernel takes any.
func readSearch(v *value, m *Manifest, declared []kernels.Param) (*Search, error) {
	goal, err := readGoal(v)
	if err != nil {
		return nil, err
	}
	if err := checkFixed(v, m); err != nil {
		return nil, err
	}
	s := &Search{Rounds: defaultSearchRounds, MaxTasks: defaultSearchTasks}
	if s.Params, err = readVaried(v, m, declared); err != nil {
		return nil, err
	}
	if goal.name == "refine" {
		s.Refinement, err = readRefinement(v, s.Params, m.Outputs)
	} else {
		s.Evolution, err = readEvolution(goal, len(s.Params), m.Outputs)
	}
	// Whoever asks for a count of rounds means to have them.
	if v.child("rounds") != nil {
		s.MaxTasks = maxSearchTasks
	}
	if err := cmp.Or(err, readSetting(v, "rounds", &s.Rounds, maxSearchRounds), readSetting(v, "max_tasks", &s.MaxTasks, maxSearchTasks)); err != nil {
		return nil, err
	}
	if err := s.sound(m); err != nil {
		return nil, v.errorf("%v", err)
	}
	if m.Outputs != nil {
		if err := s.checkOutputs(m.Outputs); err != nil {
			return nil, goal.errorf("%v", err)
		}
	}
	return s, nil
}

// readGoal checks the table's keys, and returns the one that names the method.
func readGoal(v *value) (goal *value, err error) {
	for _, c := range v.children {
		if c.find("from") != nil && Suggest(c.name, searchKeys.known) == "" {
			return nil, c.errorf("is a range, which belongs under [search.params]")
		}
	}
	if err := searchKeys.check(v); err != nil {
		return nil, err
	}
	for _, c := range v.children {
		if slices.Contains(searchGoals, c.name) {
			if goal != nil {
				return nil, c.errorf("cannot go with %q: a search has one goal", goal.name)
			}
			goal = c
		}
	}
	if params := v.child("params"); goal == nil && params != nil {
		for _, c := range params.children {
			if slices.Contains(searchGoals, c.name) {
				return nil, c.errorf(aboveBounds)
			}
		}
	}
	if goal == nil {
		return nil, v.errorf(`needs a goal: "minimize", "maximize", "fit" or "refine"`)
	}
	foreign := refinementKeys
	if goal.name == "refine" {
		foreign = evolutionKeys
	}
	for _, c := range v.children {
		if slices.Contains(foreign, c.name) {
			return nil, c.errorf("does not go with %q", goal.name)
		}
	}
	return goal, nil
}

// checkFixed refuses a parameter with several values outside the search.
func checkFixed(search *value, m *Manifest) error {
	for _, a := range m.Params {
		if a.Count > 1 {
			return search.parent.child("params").child(a.Name).errorf(
				"has %d values, but a search needs a single one; to vary it, give its bounds under [search.params]", a.Count)
		}
	}
	return nil
}

// readSetting reads a count, if the table has it.
func readSetting(table *value, key string, count *int, limit uint64) error {
	if table.child(key) == nil {
		return nil
	}
	n, err := table.child(key).asCount(limit)
	*count = int(n)
	return err
}

func readOutputName(v *value, outputs []kernels.Field) (string, error) {
	name, err := readText(v, func(s string) error { return checkName(s, kernels.MaxName) })
	return spelled(name, outputNames(outputs)), err
}

// readNumbers reads a list of numbers, or a single one as a list of one.
func readNumbers(v *value) ([]float64, error) {
	if v.kind != unstable.Array {
		return readEach([]*value{v}, (*value).asFloat)
	}
	if len(v.children) == 0 {
		return nil, v.errorf("is an empty list")
	}
	return readEach(v.children, (*value).asFloat)
}

func readEvolution(goal *value, dimensions int, outputs []kernels.Field) (e *Evolution, err error) {
	v := goal.parent
	e = &Evolution{Population: max(40, 30*dimensions), Tolerance: defaultTolerance}
	switch goal.name {
	case "minimize":
		e.Minimize, err = readOutputName(goal, outputs)
	case "maximize":
		e.Maximize, err = readOutputName(goal, outputs)
	default:
		e.Fit, err = readFit(goal, outputs)
	}
	if err := cmp.Or(err, readSetting(v, "population", &e.Population, maxPopulation)); err != nil {
		return nil, err
	}
	if e.Population < minPopulation {
		return nil, v.child("population").errorf("must be at least %d, not %d", minPopulation, e.Population)
	}
	if c := v.child("tolerance"); c != nil {
		if e.Tolerance, err = c.asFloat(); err != nil || e.Tolerance < 0 || e.Tolerance >= 1 {
			return nil, c.wrongType("a share from 0 up to 1, such as 1e-4")
		}
	}
	if c := v.child("seed"); c != nil {
		e.Seed, err = c.asInt()
	}
	return e, err
}

func readFit(fit *value, outputs []kernels.Field) ([]Observed, error) {
	if fit.kind != unstable.Table || len(fit.children) == 0 {
		return nil, fit.errorf("must give outputs their observed values, as in fit = { NAME = 2.5 }")
	}
	if err := fit.spell(outputNames(outputs)); err != nil {
		return nil, err
	}
	return readEach(fit.children, readObserved)
}

func readObserved(v *value) (o Observed, err error) {
	if err := checkName(v.name, kernels.MaxName); err != nil {
		return o, v.errorf("cannot name an output: it %v", err)
	}
	values := v
	if v.kind == unstable.Table {
		if err := observedKeys.check(v); err != nil {
			return o, err
		}
		if values = v.child("value"); values == nil {
			return o, v.errorf(`has no "value"`)
		}
	}
	o.Output = v.name
	if o.Values, err = readNumbers(values); err != nil {
		return o, err
	}
	sigma := v.child("sigma")
	if v.kind != unstable.Table || sigma == nil {
		size := math.Abs(max(slices.Max(o.Values), -slices.Min(o.Values)))
		if size == 0 {
			return o, v.errorf("is zero, so its residual cannot be relative; give its scale, as in { value = 0, sigma = 0.1 }")
		}
		o.Sigmas = []float64{size}
		return o, nil
	}
	switch o.Sigmas, err = readNumbers(sigma); {
	case err != nil:
	case len(o.Sigmas) != 1 && len(o.Sigmas) != len(o.Values):
		err = sigma.errorf("has %d numbers for %d values; give one for each, or one for all", len(o.Sigmas), len(o.Values))
	case !every(o.Sigmas, positive):
		err = sigma.errorf("must be above zero")
	}
	return o, err
}

func readRefinement(v *value, params []Varied, outputs []kernels.Field) (r *Refinement, err error) {
	r = &Refinement{Levels: byDimensions(len(params), 10, 5, 3, 2, 1)}
	r.Output, err = readOutputName(v.child("refine"), outputs)
	if err := cmp.Or(err, readSetting(v, "levels", &r.Levels, maxLevels)); err != nil {
		return nil, err
	}
	switch threshold, difference := v.child("threshold"), v.child("difference"); {
	case threshold != nil && difference != nil:
		return nil, v.errorf(`has both "threshold" and "difference"; keep one`)
	case threshold != nil:
		if r.Thresholds, err = readNumbers(threshold); err != nil {
			return nil, err
		}
		slices.Sort(r.Thresholds)
	case difference != nil:
		if r.Difference, err = difference.asFloat(); err != nil || r.Difference <= 0 {
			return nil, difference.wrongType("a number above zero")
		}
	}
	for i, p := range params {
		// The full grid must be one that [params] would take.
		full := sweep{value: v.child("params").children[i], log: p.Log, from: decimal(p.From), to: decimal(p.To), steps: p.fullCount(r.Levels) - 1}
		if err := full.fillFloats(&Axis{Kind: Linear, Count: full.steps + 1}); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// byDimensions picks the default for 1, 2 or more dimensions.
func byDimensions(dimensions int, defaults ...int) int {
	return defaults[min(dimensions, len(defaults))-1]
}
