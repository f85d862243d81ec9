package search

import (
	"math/bits"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/workpool/project"
)

// A point is a task's number in the full grid.
type point = uint64

// axis is one parameter of the full grid, cut into intervals at each level.
type axis struct {
	*project.Axis
	// coarse counts the intervals at level 0.
	coarse uint64
	// stride is the distance between the points of neighbouring values.
	stride uint64
}

// intervals doubles with each level, until an integer has no more values.
func (a *axis) intervals(level int) uint64 { return min(a.coarse<<level, a.Count-1) }

// cut returns the index of the value at which interval i starts.
func (a *axis) cut(level int, i uint64) uint64 {
	high, low := bits.Mul64(i, a.Count-1)
	index, _ := bits.Div64(high, low, a.intervals(level))
	return index
}

// interval is the inverse of cut.
func (a *axis) interval(level int, index uint64) uint64 {
	high, low := bits.Mul64(index, a.intervals(level))
	i, rest := bits.Div64(high, low, a.Count-1)
	return i + min(rest, 1)
}

func (a *axis) index(p point) uint64 { return p / a.stride % a.Count }

// lattice is the full grid. Its last axis varies fastest.
type lattice struct {
	axes   []axis
	points uint64
	// levels is the finest level that has points of its own.
	levels int
}

func newLattice(s *project.Search) lattice {
	l := lattice{axes: make([]axis, len(s.Params)), points: 1}
	for d := len(s.Params) - 1; d >= 0; d-- {
		a := axis{s.Params[d].Full(s.Refinement.Levels), s.Params[d].Count - 1, l.points}
		l.axes[d], l.points = a, l.points*a.Count
		for l.levels < s.Refinement.Levels && a.intervals(l.levels) < a.Count-1 {
			l.levels++
		}
	}
	return l
}

// cell is one interval of each axis, named by its lowest corner.
type cell struct {
	low   point
	level int
}

// key fits, since a grid has under 2^50 points and 2^6 levels.
func (c cell) key() uint64 { return c.low<<6 | uint64(c.level) }

// corners lists a cell's. Bit d of a corner's place is set if it is at the high end of axis d.
func (l *lattice) corners(c cell, buffer []point) []point {
	corners := append(buffer[:0], c.low)
	for d := range l.axes {
		corners = doubled(corners, l.axes[d].width(c.level, c.low))
	}
	return corners
}

// width is the distance from a point to the next along the axis, at a level.
func (a *axis) width(level int, p point) uint64 {
	index := a.index(p)
	return (a.cut(level, a.interval(level, index)+1) - index) * a.stride
}

func doubled(points []point, offset uint64) []point {
	for _, p := range points {
		points = append(points, p+offset)
	}
	return points
}

// halves lists the lowest corners of the next level's cells within a cell.
func (l *lattice) halves(c cell, buffer []point) []point {
	lows := append(buffer[:0], c.low)
	for d := range l.axes {
		if half := l.axes[d].width(c.level+1, c.low); half < l.axes[d].width(c.level, c.low) {
			lows = doubled(lows, half)
		}
	}
	return lows
}

// beside returns the cell across the low or the high face along axis d, if there is one.
func (l *lattice) beside(c cell, d int, high bool) (cell, bool) {
	a := &l.axes[d]
	index := a.index(c.low)
	i := a.interval(c.level, index) - 1
	if high {
		i += 2
	}
	if i >= a.intervals(c.level) {
		return c, false
	}
	return cell{c.low - index*a.stride + a.cut(c.level, i)*a.stride, c.level}, true
}

// coarse lists the lowest corners of the cells of level 0.
func (l *lattice) coarse() []point {
	lows := []point{0}
	for _, a := range l.axes {
		before := lows
		for i := uint64(1); i < a.coarse; i++ {
			for _, p := range before {
				lows = append(lows, p+a.cut(0, i)*a.stride)
			}
		}
	}
	return lows
}

// table returns the inputs at some points.
func (l *lattice) table(points []point) *kernels.Table {
	t := &kernels.Table{Rows: len(points)}
	for _, a := range l.axes {
		t.Columns = append(t.Columns, a.Pick(len(points), func(row int) uint64 { return a.index(points[row]) }))
	}
	return t
}
