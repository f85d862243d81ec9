package whitedwarf

// columns hands out the formulas' columns, several from each allocation.
type columns struct {
	lanes int
	free  []float64
}

func (c *columns) next() (column []float64) {
	if len(c.free) == 0 {
		c.free = make([]float64, 10*c.lanes)
	}
	column, c.free = c.free[:c.lanes:c.lanes], c.free[c.lanes:]
	return column
}

func (c *columns) fill(group [][]float64) {
	for i := range group {
		group[i] = c.next()
	}
}
