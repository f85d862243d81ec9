// Package search derives each round of a project's [search] from the outputs
// of the rounds before.
//
// Every node must derive the same bits, in every release: docs/search.md
// defines them, and a different algorithm needs a new key in the manifest.
package search

import (
	"fmt"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/workpool/project"
)

const noValues = "gave up: every task failed, or gave no usable value"

// method is a way to search. Its tables hold only the varied parameters.
type method interface {
	// first returns the first round.
	first() *kernels.Table
	// next takes in a round and returns the next, or else why there is none.
	// A round of over room tasks will be dropped, so it need not be complete.
	next(r round, room int) (tasks *kernels.Table, ended string)
	describe(*project.SearchStatus)
	answer() []uint64
}

// round is tasks with their scores.
type round struct {
	// first counts the tasks of the rounds before.
	first  int
	inputs *kernels.Table
	scores []float64
}

// Search is a search under way. It is not safe for concurrent use.
type Search struct {
	manifest *project.Manifest
	method   method
	tasks    *kernels.Table
	// rounds and done count the rounds that have their outputs, and their tasks.
	rounds, done int
	ended        string
}

// New starts the search of a manifest that has one.
func New(m *project.Manifest) *Search {
	s := &Search{manifest: m}
	if m.Search.Refinement != nil {
		s.method = newRefinement(m.Search)
	} else {
		s.method = newEvolution(m.Search)
	}
	s.begin(s.method.first())
	return s
}

func (s *Search) begin(varied *kernels.Table) {
	varied.Columns = append(varied.Columns, s.manifest.Grid(0, uint64(varied.Rows)).Columns...)
	s.tasks = varied
}

// Tasks returns the inputs of the current round, or nil once the search has
// ended. The table has at least one row, and never changes.
func (s *Search) Tasks() *kernels.Table { return s.tasks }

// Scores returns all that a search needs of some outputs: a number for each
// row, which owes nothing to the other rows.
func Scores(s *project.Search, outputs *kernels.Table) []float64 {
	if s.Evolution != nil {
		return costs(s.Evolution, outputs)
	}
	values, o := make([]float64, outputs.Rows), outputOf(outputs, s.Refinement.Output)
	for row := range values {
		values[row] = compared(s.Refinement, o, row)
	}
	return values
}

// Advance takes the Scores of the current round's tasks, and goes on to the next.
func (s *Search) Advance(scores []float64) {
	limits, last := s.manifest.Search, round{s.done, s.tasks, scores}
	s.rounds, s.done, s.tasks = s.rounds+1, s.done+s.tasks.Rows, nil
	room := limits.MaxTasks - s.done
	switch next, ended := s.method.next(last, room); {
	case next == nil:
		s.ended = ended
	case s.rounds == limits.Rounds:
		s.ended = fmt.Sprintf("stopped early, at its limit of %d rounds", limits.Rounds)
	case next.Rows > room:
		s.ended = fmt.Sprintf("stopped early: the next round would pass its limit of %d tasks", limits.MaxTasks)
	default:
		s.begin(next)
	}
}

// Status says how far the search has come.
func (s *Search) Status() *project.SearchStatus {
	status := &project.SearchStatus{Ended: s.ended}
	s.method.describe(status)
	return status
}

// Answer returns the best task so far, or those next to the boundary, in
// order. Tasks are numbered over all rounds.
func (s *Search) Answer() []uint64 { return s.method.answer() }
