package results

import "github.com/covey-mesh/covey/workpool/project"

// odometer gives the inputs of a grid's tasks as text. It formats each value
// once per batch, and turns through them.
type odometer struct {
	style
	dials []dial
	// inputs is the current task's.
	inputs []byte
}

// dial holds the labelled values that one parameter takes in a batch.
type dial struct {
	axis *project.Axis
	// Each value goes between label and constants: the next parameters that never turn.
	label     string
	constants []byte
	// Cell i is cells[bounds[i]:bounds[i+1]].
	cells  []byte
	bounds []int
	cell   int
	// left counts the turns until the parameter starts over, and turns the one before it.
	left uint64
	// offset is where the cell begins in the odometer's inputs.
	offset int
}

func newOdometer(s style, params []project.Axis) *odometer {
	o := &odometer{style: s}
	for i := range params {
		if a := &params[i]; a.Count > 1 || i == 0 {
			o.dials = append(o.dials, dial{axis: a, label: s.label(a.Name)})
		} else {
			d, value := &o.dials[len(o.dials)-1], a.Values(0, 1)
			d.constants = s.appendValue(append(d.constants, s.label(a.Name)...), &value, 0)
		}
	}
	return o
}

func (o *odometer) setDials(first, last uint64) {
	for i := len(o.dials) - 1; i >= 0; i-- {
		d, a := &o.dials[i], o.dials[i].axis
		n := int(min(last-first+1, a.Count))
		values := a.Values(first, n)
		d.cells, d.bounds = d.cells[:0], append(d.bounds[:0], 0)
		d.cell, d.left = 0, a.Count-first%a.Count
		for row := range n {
			d.cells = append(o.appendValue(append(d.cells, d.label...), &values, row), d.constants...)
			d.bounds = append(d.bounds, len(d.cells))
		}
		first, last = first/a.Count, last/a.Count
	}
	o.showDials(0)
}

// turnDials moves on to the next task's inputs.
func (o *odometer) turnDials() {
	for i := len(o.dials) - 1; i >= 0; i-- {
		d := &o.dials[i]
		if d.cell++; d.cell == len(d.bounds)-1 {
			d.cell = 0
		}
		if d.left--; d.left > 0 {
			o.showDials(i)
			return
		}
		d.left = d.axis.Count
	}
}

func (o *odometer) showDials(from int) {
	for i := from; i < len(o.dials); i++ {
		d := &o.dials[i]
		if i > from {
			d.offset = len(o.inputs)
		}
		o.inputs = append(o.inputs[:d.offset], d.cells[d.bounds[d.cell]:d.bounds[d.cell+1]]...)
	}
}
