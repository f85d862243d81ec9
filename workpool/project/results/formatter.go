package results

import (
	"strconv"

	"github.com/covey-mesh/covey/workpool/project"
)

// formatter turns batches into lines, reusing its memory. It formats each
// input value once per batch, and turns through them like an odometer.
type formatter struct {
	*layout
	dials []dial
	// inputs is the current task's inputs, and lines the batch so far.
	inputs, lines []byte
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
	// offset is where the cell begins in the formatter's inputs.
	offset int
}

func newFormatter(l *layout, params []project.Axis) *formatter {
	f := &formatter{layout: l}
	for i := range params {
		if a := &params[i]; a.Count > 1 || i == 0 {
			f.dials = append(f.dials, dial{axis: a, label: l.inputLabels[i]})
		} else {
			d, value := &f.dials[len(f.dials)-1], a.Values(0, 1)
			d.constants = l.appendValue(append(d.constants, l.inputLabels[i]...), &value, 0)
		}
	}
	return f
}

func (f *formatter) setDials(batch Chunk) {
	first, last := batch.First, batch.end()-1
	for i := len(f.dials) - 1; i >= 0; i-- {
		d, a := &f.dials[i], f.dials[i].axis
		n := int(min(last-first+1, a.Count))
		values := a.Values(first, n)
		d.cells, d.bounds = d.cells[:0], append(d.bounds[:0], 0)
		d.cell, d.left = 0, a.Count-first%a.Count
		for row := range n {
			d.cells = append(f.appendValue(append(d.cells, d.label...), &values, row), d.constants...)
			d.bounds = append(d.bounds, len(d.cells))
		}
		first, last = first/a.Count, last/a.Count
	}
	f.showDials(0)
}

// turnDials moves on to the next task's inputs.
func (f *formatter) turnDials() {
	for i := len(f.dials) - 1; i >= 0; i-- {
		d := &f.dials[i]
		if d.cell++; d.cell == len(d.bounds)-1 {
			d.cell = 0
		}
		if d.left--; d.left > 0 {
			f.showDials(i)
			return
		}
		d.left = d.axis.Count
	}
}

func (f *formatter) showDials(from int) {
	for i := from; i < len(f.dials); i++ {
		d := &f.dials[i]
		if i > from {
			d.offset = len(f.inputs)
		}
		f.inputs = append(f.inputs[:d.offset], d.cells[d.bounds[d.cell]:d.bounds[d.cell+1]]...)
	}
}

func (f *formatter) format(batch Chunk) {
	f.setDials(batch)
	b, t := f.lines[:0], batch.Outputs
	var task []byte
	for row := range t.Rows {
		// All but the last digit of a task's number serve ten tasks.
		n := batch.First + uint64(row)
		if row == 0 || n%10 == 0 {
			task = strconv.AppendUint(append(task[:0], f.start...), n, 10)
		}
		b = append(append(b, task[:len(task)-1]...), '0'+byte(n%10))
		b = append(b, f.inputs...)
		if message := t.Error(row); message != "" {
			b = append(f.appendText(append(b, f.errorLabel...), message), f.errorEnd...)
		} else {
			for i := range t.Columns {
				b = f.appendValue(append(b, f.outputLabels[i]...), &t.Columns[i], row)
			}
			b = append(b, f.goodEnd...)
		}
		f.turnDials()
	}
	f.lines = b
}
