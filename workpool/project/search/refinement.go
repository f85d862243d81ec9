package search

import (
	"math"
	"slices"
	"sort"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/workpool/project"
)

// refinement halves the cells that a boundary crosses, and follows it into their neighbours.
type refinement struct {
	*project.Refinement
	lattice
	// tasks has every point asked for: its task, or unknown until it has an output.
	tasks map[point]int32
	// values has what is compared of each task's output: NaN if it has none.
	values []float64
	// reached has every cell that has been looked at, or is waiting for its corners.
	reached map[uint64]struct{}
	// asked is the points of the current round, for the cells that are waiting.
	asked   []point
	waiting []cell
	// full says that the round is too large to be used, so nothing more is to be added.
	full bool
	// boundary is the tasks that differ from a neighbour at level, the finest at which any do.
	boundary map[int32]struct{}
	level    int

	cornerBuffer, halfBuffer []point
}

const unknown = -1

func newRefinement(s *project.Search) *refinement {
	return &refinement{
		Refinement: s.Refinement, lattice: newLattice(s),
		tasks: map[point]int32{}, reached: map[uint64]struct{}{}, boundary: map[int32]struct{}{},
	}
}

func (r *refinement) first() *kernels.Table {
	var cells []cell
	for _, low := range r.coarse() {
		cells = r.reach(cells, cell{low, 0})
	}
	return r.explore(cells, math.MaxInt)
}

func (r *refinement) next(last round, room int) (*kernels.Table, string) {
	for row, p := range r.asked {
		r.tasks[p], r.values = int32(last.first+row), append(r.values, last.scores[row])
	}
	if next := r.explore(r.waiting, room); next.Rows > 0 {
		return next, ""
	}
	switch {
	case !slices.ContainsFunc(r.values, func(v float64) bool { return !math.IsNaN(v) }):
		return nil, noValues
	case len(r.boundary) == 0:
		return nil, "no neighbours in the first grid differ"
	case r.level < r.levels:
		return nil, "no neighbours differ at the finer levels"
	}
	return nil, "the boundary is traced"
}

// compared returns what a refinement compares of a row: NaN if it has no value.
func compared(r *project.Refinement, o *output, row int) float64 {
	if len(r.Thresholds) == 0 && r.Difference == 0 {
		return o.label(row)
	}
	v := o.number(row)
	if r.Difference > 0 || math.IsNaN(v) {
		return v
	}
	return float64(sort.Search(len(r.Thresholds), func(i int) bool { return r.Thresholds[i] > v }))
}

func (r *refinement) differ(a, b int32) bool {
	x, y := r.values[a], r.values[b]
	return math.IsNaN(x) != math.IsNaN(y) || math.Abs(x-y) > r.Difference
}

// reach adds a cell to a list, unless it was reached before.
func (r *refinement) reach(cells []cell, c cell) []cell {
	if _, ok := r.reached[c.key()]; ok || r.full {
		return cells
	}
	r.reached[c.key()] = struct{}{}
	return append(cells, c)
}

// explore goes from some cells as far as the outputs in hand allow, and returns the points that it lacks.
func (r *refinement) explore(cells []cell, room int) *kernels.Table {
	r.asked, r.waiting = nil, nil
	tasks := make([]int32, 1<<len(r.axes))
	for len(cells) > 0 {
		c := cells[len(cells)-1]
		cells = cells[:len(cells)-1]
		r.cornerBuffer = r.corners(c, r.cornerBuffer)
		for i, p := range r.cornerBuffer {
			task, asked := r.tasks[p]
			if !asked {
				task = unknown
				if !r.full {
					r.tasks[p], r.asked = unknown, append(r.asked, p)
					r.full = len(r.asked) > room
				}
			}
			tasks[i] = task
		}
		if slices.Contains(tasks, unknown) {
			r.waiting = append(r.waiting, c)
		} else {
			cells = r.follow(cells, c, tasks)
		}
	}
	slices.Sort(r.asked)
	return r.table(r.asked)
}

// follow adds the cells that a cell leads to, given the tasks at its corners:
// if the ends of an edge differ, those that share a face with that edge in it, and its halves.
func (r *refinement) follow(cells []cell, c cell, tasks []int32) []cell {
	// Each has a bit for each axis whose face at that end has such an edge.
	var lowFaces, highFaces int
	crossed := false
	for corner, task := range tasks {
		for along := 1; along < len(tasks); along *= 2 {
			if corner&along == 0 && r.differ(task, tasks[corner|along]) {
				lowFaces, highFaces, crossed = lowFaces|^(corner|along), highFaces|corner, true
				r.mark(c.level, task, tasks[corner|along])
			}
		}
	}
	if !crossed {
		return cells
	}
	for d := range r.axes {
		for end, faces := range [2]int{lowFaces, highFaces} {
			if faces>>d&1 == 0 {
				continue
			}
			if next, ok := r.beside(c, d, end == 1); ok {
				cells = r.reach(cells, next)
			}
		}
	}
	if c.level < r.levels {
		r.halfBuffer = r.halves(c, r.halfBuffer)
		for _, low := range r.halfBuffer {
			cells = r.reach(cells, cell{low, c.level + 1})
		}
	}
	return cells
}

func (r *refinement) mark(level int, a, b int32) {
	if level > r.level {
		r.level = level
		clear(r.boundary)
	}
	if level == r.level {
		r.boundary[a], r.boundary[b] = struct{}{}, struct{}{}
	}
}

func (r *refinement) describe(s *project.SearchStatus) {
	s.Method, s.Outputs = "refine", []string{r.Output}
	s.Boundary = &project.Boundary{Tasks: len(r.boundary), Level: r.level, Levels: r.levels, GridTasks: r.points}
}

func (r *refinement) answer() (tasks []uint64) {
	for task := range r.boundary {
		tasks = append(tasks, uint64(task))
	}
	slices.Sort(tasks)
	return tasks
}
