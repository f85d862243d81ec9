package search

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/workpool/project"
)

const (
	// learning is the weight of one round's successes in the means of scale and crossover.
	learning = 0.3
	// One member in elite is among those that the others move toward.
	elite = 10
	// flatRounds in a row, with nothing to tell members apart, end a search.
	flatRounds = 10
)

// member is a point, with each parameter's position from 0 to 1.
type member struct {
	at   []float64
	cost float64
	// scale and crossover are the settings that bred it.
	scale, crossover float64
}

// evolution is adaptive differential evolution, after Zhang and Sanderson's JADE.
// To save rounds, a trial competes with all members and not just with its own.
type evolution struct {
	*project.Evolution
	fields []kernels.Field
	bounds []bounds
	random random
	// members are in order of cost. Each has a trial in the current round.
	members, trials  []member
	scale, crossover float64
	flat             int
	best             *project.BestTask
}

func newEvolution(s *project.Search) *evolution {
	e := &evolution{Evolution: s.Evolution, fields: s.Fields(), random: random{seed: uint64(s.Evolution.Seed)}, scale: 0.5, crossover: 0.9}
	for _, p := range s.Params {
		e.bounds = append(e.bounds, newBounds(p))
	}
	e.members = slices.Repeat([]member{{cost: math.Inf(1)}}, e.Population)
	e.trials = make([]member, e.Population)
	return e
}

// first is a Latin hypercube.
func (e *evolution) first() *kernels.Table {
	for i := range e.trials {
		e.trials[i] = member{at: make([]float64, len(e.bounds))}
	}
	for d := range e.bounds {
		for i := range e.trials {
			position, j := (float64(i)+e.random.uniform())/float64(e.Population), e.random.below(i+1)
			e.trials[i].at[d] = e.trials[j].at[d]
			e.trials[j].at[d] = position
		}
	}
	return e.table()
}

func (e *evolution) table() *kernels.Table {
	t := kernels.NewTable(e.fields, len(e.trials))
	for d := range e.bounds {
		c := &t.Columns[d]
		for row, trial := range e.trials {
			if v := e.bounds[d].at(trial.at[d]); c.Type == kernels.Int {
				c.Ints[row] = int64(v)
			} else {
				c.Floats[row] = v
			}
		}
	}
	return t
}

func (e *evolution) next(r round, _ int) (*kernels.Table, string) {
	costs := r.scores
	if least := slices.Min(costs); least < e.members[0].cost {
		row := slices.Index(costs, least)
		e.best = &project.BestTask{Task: uint64(r.first + row), Input: inputsOf(r.inputs, row), Objective: signed(e.Evolution, costs[row])}
	}
	e.compete(costs)
	if ended := e.ended(); ended != "" {
		return nil, ended
	}
	if e.best == nil {
		return e.first(), ""
	}
	for i := range e.trials {
		e.trials[i] = e.breed(i)
	}
	return e.table(), ""
}

// compete keeps the best of members and trials, and learns from the trials that beat their own member.
func (e *evolution) compete(costs []float64) {
	var wins, scales, squares, crossovers float64
	for i, cost := range costs {
		trial := &e.trials[i]
		if trial.cost = cost; cost < e.members[i].cost && !math.IsInf(e.members[i].cost, 1) {
			wins, scales, squares, crossovers = wins+1, scales+trial.scale, squares+float64(trial.scale*trial.scale), crossovers+trial.crossover
		}
	}
	if wins > 0 {
		e.scale += float64(learning * (squares/scales - e.scale))
		e.crossover += float64(learning * (crossovers/wins - e.crossover))
	}
	// Trials win ties, so that members can cross a plateau.
	all := slices.Concat(e.trials, e.members)
	slices.SortStableFunc(all, func(a, b member) int { return cmp.Compare(a.cost, b.cost) })
	copy(e.members, all)
}

// breed returns a trial for a member: a step toward one of the best, plus the difference of two others.
func (e *evolution) breed(i int) member {
	r, own := &e.random, e.members[i].at
	trial := member{at: slices.Clone(own)}
	for trial.scale <= 0 {
		trial.scale = min(e.scale+float64(0.1*r.cauchy()), 1)
	}
	trial.crossover = min(max(e.crossover+float64(0.1*r.bell()), 0), 1)
	leader := e.members[r.below(max(2, e.Population/elite))].at
	a, b := i, i
	for a == i {
		a = r.below(e.Population)
	}
	for b == i || b == a {
		b = r.below(e.Population)
	}
	always := r.below(len(own))
	for d, x := range own {
		if r.uniform() >= trial.crossover && d != always {
			continue
		}
		v := x + float64(trial.scale*((leader[d]-x)+(e.members[a].at[d]-e.members[b].at[d])))
		if v < 0 || v > 1 {
			v = (x + min(max(v, 0), 1)) / 2
		}
		trial.at[d] = v
	}
	return trial
}

func (e *evolution) ended() string {
	least, most := e.members[0].cost, e.members[e.Population-1].cost
	if e.flat++; least != most {
		e.flat = 0
	}
	switch {
	case !math.IsInf(most, 1) && e.gathered():
		return "converged: the best points agree within the tolerance"
	case e.flat < flatRounds:
		return ""
	case e.best == nil:
		return noValues
	}
	return "converged: other points are just as good"
}

// gathered reports whether the members agree on every parameter.
func (e *evolution) gathered() bool {
	for d := range e.bounds {
		low, high := 1.0, 0.0
		for _, m := range e.members {
			low, high = min(low, m.at[d]), max(high, m.at[d])
		}
		b := &e.bounds[d]
		if b.at(low) != b.at(high) && (b.Whole || high-low > e.Tolerance) {
			return false
		}
	}
	return true
}

func inputsOf(t *kernels.Table, row int) map[string]any {
	inputs := make(map[string]any)
	for _, c := range t.Columns {
		switch c.Type {
		case kernels.Float:
			inputs[c.Name] = c.Floats[row]
		case kernels.Int:
			inputs[c.Name] = c.Ints[row]
		case kernels.Bool:
			inputs[c.Name] = c.Bools[row]
		default:
			inputs[c.Name] = c.Texts[row]
		}
	}
	return inputs
}

func (e *evolution) describe(s *project.SearchStatus) {
	switch {
	case e.Minimize != "":
		s.Method, s.Outputs = "minimize", []string{e.Minimize}
	case e.Maximize != "":
		s.Method, s.Outputs = "maximize", []string{e.Maximize}
	default:
		s.Method = "fit"
		for _, o := range e.Fit {
			s.Outputs = append(s.Outputs, o.Output)
		}
	}
	if e.best != nil {
		s.Best = &project.BestTask{Task: e.best.Task, Input: maps.Clone(e.best.Input), Objective: e.best.Objective}
	}
}

func (e *evolution) answer() []uint64 {
	if e.best == nil {
		return nil
	}
	return []uint64{e.best.Task}
}
