package project

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// SearchStatus is how far a search has come.
type SearchStatus struct {
	Method   string    `json:"method" enum:"minimize,maximize,fit,refine"`
	Outputs  []string  `json:"outputs" doc:"The outputs that steer it."`
	Best     *BestTask `json:"best,omitempty" doc:"Absent in a refinement, and until a task gives the outputs."`
	Boundary *Boundary `json:"boundary,omitempty" doc:"Only in a refinement."`
	Ended    string    `json:"ended" doc:"Why it ended. Empty until then."`
}

// BestTask is the best that an evolution has found.
type BestTask struct {
	Task      uint64         `json:"task"`
	Input     map[string]any `json:"input"`
	Objective float64        `json:"objective" doc:"The output or, in a fit, the root mean square of the residuals."`
}

// Boundary is what a refinement has found.
type Boundary struct {
	Tasks     int    `json:"tasks" doc:"Tasks that differ from a neighbour, at the finest level at which any do."`
	Level     int    `json:"level" doc:"That level. The first grid is level 0."`
	Levels    int    `json:"levels"`
	GridTasks uint64 `json:"grid_tasks" doc:"The tasks of the equal full grid."`
}

// String gives one line.
func (s *SearchStatus) String() string {
	line := s.Method + " " + strings.Join(s.Outputs, ", ") + ": "
	switch b := s.Boundary; {
	case s.Best != nil:
		var inputs []string
		for _, name := range slices.Sorted(maps.Keys(s.Best.Input)) {
			inputs = append(inputs, fmt.Sprintf("%s = %v", name, s.Best.Input[name]))
		}
		objective := fmt.Sprint(s.Best.Objective)
		if s.Method == "fit" {
			objective = fmt.Sprintf("a residual of %.3g", s.Best.Objective)
		}
		line += fmt.Sprintf("task %d is best, with %s at %s", s.Best.Task, objective, strings.Join(inputs, ", "))
	case b != nil && b.Tasks > 0:
		line += fmt.Sprintf("%d tasks are next to the boundary at level %d of %d, in a grid of %d", b.Tasks, b.Level, b.Levels, b.GridTasks)
	default:
		line += "nothing found"
	}
	if s.Ended != "" {
		line += "; " + s.Ended
	}
	return line
}
