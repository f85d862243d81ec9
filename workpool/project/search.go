package project

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/covey-mesh/covey/kernels"
)

const (
	maxSearchTasks  = 1_000_000
	maxSearchRounds = 2000
	minPopulation   = 6
	maxRefined      = 6
	maxLevels       = 40
	maxThresholds   = 100
	// Every node derives the first round from the manifest alone, whenever it starts.
	maxPopulation, maxFirstGrid = 10_000, 100_000
)

// Search says how each round's tasks follow from the results before. It has
// either an Evolution or a Refinement. docs/search.md defines both.
type Search struct {
	Params     []Varied    `cbor:"1,keyasint"`
	Rounds     int         `cbor:"2,keyasint"`
	MaxTasks   int         `cbor:"3,keyasint"`
	Evolution  *Evolution  `cbor:"4,keyasint,omitempty"`
	Refinement *Refinement `cbor:"5,keyasint,omitempty"`
}

// Varied is a parameter that a search varies, between two bounds.
type Varied struct {
	Name string       `cbor:"1,keyasint"`
	Type kernels.Type `cbor:"2,keyasint"`
	From float64      `cbor:"3,keyasint"`
	To   float64      `cbor:"4,keyasint"`
	Log  bool         `cbor:"5,keyasint,omitempty"`
	// Whole is set for every Int, and for a Float that takes whole numbers only.
	Whole bool `cbor:"6,keyasint,omitempty"`
	// Count is the values in a refinement's first grid.
	Count uint64 `cbor:"7,keyasint,omitempty"`
}

// Evolution is differential evolution toward the one goal that is set.
type Evolution struct {
	Minimize   string     `cbor:"1,keyasint,omitempty"`
	Maximize   string     `cbor:"2,keyasint,omitempty"`
	Fit        []Observed `cbor:"3,keyasint,omitempty"`
	Population int        `cbor:"4,keyasint"`
	Tolerance  float64    `cbor:"5,keyasint"`
	Seed       int64      `cbor:"6,keyasint"`
}

// Observed is what an output is fitted to.
type Observed struct {
	Output string    `cbor:"1,keyasint"`
	Values []float64 `cbor:"2,keyasint"`
	// Sigmas has one entry for each value, or one for all.
	Sigmas []float64 `cbor:"3,keyasint"`
}

// Refinement halves the cells of a grid where neighbouring outputs differ: by
// lying across a threshold, by more than Difference, or with neither at all.
type Refinement struct {
	Output     string    `cbor:"1,keyasint"`
	Levels     int       `cbor:"2,keyasint"`
	Thresholds []float64 `cbor:"3,keyasint,omitempty"`
	Difference float64   `cbor:"4,keyasint,omitempty"`
}

// Fields describes the parameters that the search varies: none, if s is nil.
func (s *Search) Fields() (fields []kernels.Field) {
	if s != nil {
		for _, p := range s.Params {
			fields = append(fields, kernels.Field{Name: p.Name, Type: p.Type})
		}
	}
	return fields
}

// Full returns the parameter's range in the full grid of a refinement.
func (p *Varied) Full(levels int) *Axis {
	a := &Axis{Name: p.Name, Type: kernels.Float, Kind: Linear, Count: p.fullCount(levels), Floats: []float64{p.From, p.To}}
	if p.Log {
		a.Kind = Logarithmic
	}
	if p.Type == kernels.Int {
		a.Type, a.Floats, a.Ints = kernels.Int, nil, []int64{int64(p.From), int64(p.To)}
	}
	a.prepare()
	return a
}

// Pick returns a column of some of a numeric axis's values, given the index of each row's.
func (a *Axis) Pick(rows int, index func(row int) uint64) kernels.Column {
	c := kernels.NewTable([]kernels.Field{a.Field()}, rows).Columns[0]
	for row := range c.Floats {
		c.Floats[row] = a.float(index(row))
	}
	for row := range c.Ints {
		c.Ints[row] = a.int(index(row))
	}
	return c
}

func (p *Varied) fullCount(levels int) uint64 {
	if p.Whole {
		return uint64(p.To-p.From) + 1
	}
	return (p.Count-1)<<levels + 1
}

// CheckOutputs reports whether outputs with these columns can steer the search.
// With no search or no columns, there is nothing to judge.
func (s *Search) CheckOutputs(fields []kernels.Field) error {
	if s == nil || len(fields) == 0 {
		return nil
	}
	if err := s.checkOutputs(fields); err != nil {
		return fmt.Errorf("[search] %w", err)
	}
	return nil
}

func (s *Search) checkOutputs(fields []kernels.Field) error {
	if r := s.Refinement; r != nil {
		if len(r.Thresholds) > 0 || r.Difference > 0 {
			return needOutput(fields, r.Output, "a number, to go with a threshold or a difference", kernels.Float, kernels.Int)
		}
		return needOutput(fields, r.Output, `text, a boolean or an integer; to refine a float, give a "threshold" or a "difference"`,
			kernels.Text, kernels.Bool, kernels.Int)
	}
	e := s.Evolution
	for _, o := range e.Fit {
		wanted, types := "a number", []kernels.Type{kernels.Array, kernels.Float, kernels.Int}
		if len(o.Values) > 1 {
			wanted, types = fmt.Sprintf("an array of %d numbers", len(o.Values)), types[:1]
		}
		if err := needOutput(fields, o.Output, wanted, types...); err != nil {
			return err
		}
	}
	if e.Fit != nil {
		return nil
	}
	return needOutput(fields, cmp.Or(e.Minimize, e.Maximize), "a number", kernels.Float, kernels.Int)
}

func needOutput(fields []kernels.Field, name, wanted string, types ...kernels.Type) error {
	names := outputNames(fields)
	i := slices.Index(names, name)
	switch {
	case i < 0:
		return fmt.Errorf("names %s, which is not an output of the kernel%s", quote(name), Advice(name, names))
	// A column of mixed types may hold what is wanted.
	case fields[i].Type != kernels.JSON && !slices.Contains(types, fields[i].Type):
		return fmt.Errorf("names the %s output %s, but needs %s", fields[i].Type, quote(name), wanted)
	}
	return nil
}

func outputNames(fields []kernels.Field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return names
}

func (s *Search) check(m *Manifest) error {
	if s == nil {
		return nil
	}
	if err := s.sound(m); err != nil {
		return fmt.Errorf("its search %w", err)
	}
	return nil
}

// sound's errors also finish a sentence about [search] in a project file.
func (s *Search) sound(m *Manifest) error {
	switch {
	case m.Table != nil:
		return errors.New("cannot go with a table or a folder of tasks: a search makes its own")
	case m.combinations() != 1:
		return errors.New("needs single values under [params]")
	case len(s.Params) == 0 || len(s.Params)+len(m.Params) > maxParams:
		return fmt.Errorf("must vary a parameter, and have at most %d with those under [params]", maxParams)
	case s.Rounds < 1 || s.Rounds > maxSearchRounds || s.MaxTasks < 1 || s.MaxTasks > maxSearchTasks:
		return fmt.Errorf("is not within %d rounds and %d tasks", maxSearchRounds, maxSearchTasks)
	case (s.Evolution == nil) == (s.Refinement == nil):
		return errors.New("does not have one method")
	}
	for _, p := range s.Params {
		if !p.sound() || (p.Count == 0) != (s.Evolution != nil) {
			return fmt.Errorf("has unsound bounds for %s", quote(p.Name))
		}
	}
	if s.Evolution != nil {
		return s.Evolution.sound(s)
	}
	return s.Refinement.sound(s)
}

func finite(v float64) bool   { return math.Abs(v) <= math.MaxFloat64 }
func positive(v float64) bool { return v > 0 && finite(v) }

// searchable reports whether a value can bound a search over whole numbers.
func searchable(v float64) bool { return v == math.Trunc(v) && math.Abs(v) <= maxTasks }

func (p *Varied) sound() bool {
	return (p.Type == kernels.Float || p.Type == kernels.Int && p.Whole) && positive(p.To-p.From) &&
		(!p.Log || p.From > 0 || p.To < 0) && (!p.Whole || searchable(p.From) && searchable(p.To))
}

func (e *Evolution) sound(s *Search) error {
	if most := min(s.MaxTasks, maxPopulation); e.Population < minPopulation || e.Population > most {
		return fmt.Errorf("has a population of %d, which is not from %d to its limit of %d tasks", e.Population, minPopulation, most)
	}
	if !(e.Tolerance >= 0 && e.Tolerance < 1) {
		return errors.New("has a tolerance that is not from 0 up to 1")
	}
	if len(e.Fit) == 0 && (e.Minimize == "" || e.Maximize == "") && kernels.ValidName(e.Minimize+e.Maximize) {
		return nil
	}
	if len(e.Fit) == 0 || len(e.Fit) > maxOutputs || e.Minimize+e.Maximize != "" {
		return fmt.Errorf("does not have one goal, with at most %d outputs", maxOutputs)
	}
	for _, o := range e.Fit {
		if !kernels.ValidName(o.Output) || len(o.Values) == 0 || len(o.Sigmas) != 1 && len(o.Sigmas) != len(o.Values) ||
			!every(o.Values, finite) || !every(o.Sigmas, positive) {
			return fmt.Errorf("has unsound observed values for %s", quote(o.Output))
		}
	}
	return nil
}

func every(values []float64, holds func(float64) bool) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return !holds(v) })
}

func (r *Refinement) sound(s *Search) error {
	switch {
	case len(s.Params) > maxRefined:
		return fmt.Errorf("varies %d parameters, but a refinement takes at most %d", len(s.Params), maxRefined)
	case !kernels.ValidName(r.Output) || r.Levels < 1 || r.Levels > maxLevels:
		return fmt.Errorf("does not have an output and from 1 to %d levels", maxLevels)
	case len(r.Thresholds) > maxThresholds || !every(r.Thresholds, finite) || !slices.IsSorted(r.Thresholds):
		return fmt.Errorf("does not have at most %d thresholds, in order", maxThresholds)
	case r.Difference != 0 && (!positive(r.Difference) || len(r.Thresholds) > 0):
		return errors.New("has an unsound difference")
	}
	first, full := uint64(1), uint64(1)
	for _, p := range s.Params {
		if p.Count < 2 || p.Whole && (p.Log || p.Count > p.fullCount(0)) {
			return fmt.Errorf("has an unsound grid for %s", quote(p.Name))
		}
		if p.Count > maxFirstGrid/first {
			return fmt.Errorf(`has a first grid of over %d points; lower a "count"`, maxFirstGrid)
		}
		if p.Count > uint64(s.MaxTasks)/first {
			return fmt.Errorf(`has a first grid that is over its limit of %d tasks; lower a "count" or raise "max_tasks"`, s.MaxTasks)
		}
		count := p.fullCount(r.Levels)
		if count > maxTasks/full {
			return errors.New(`has a full grid of over 10^15 points; lower "levels" or narrow the bounds`)
		}
		first, full = first*p.Count, full*count
	}
	return nil
}
