package results

import (
	"slices"
	"strconv"

	"github.com/covey-mesh/covey/kernels"
)

// formatter turns batches into lines, reusing its memory.
type formatter struct {
	*shape
	// in is the style of inputs, and out that of outputs.
	in, out  style
	odometer *odometer
	// inSlots and outSlots are the current piece's, and lines is the batch so far.
	inSlots, outSlots []slot
	lines, task       []byte
}

func newFormatter(s *shape, in style) *formatter {
	f := &formatter{shape: s, in: in, out: style{in.json, s.Program != nil}}
	if s.grid {
		f.odometer = newOdometer(in, s.Params)
	}
	return f
}

func (f *formatter) format(b batch) {
	if first := b.pieces[0].First; f.grid {
		f.odometer.setDials(first, first+uint64(b.rows)-1)
	}
	f.lines = f.lines[:0]
	for _, p := range b.pieces {
		if !f.grid {
			f.inSlots = f.in.slots(f.inSlots[:0], p.inputs)
		}
		f.placeOutputs(p.Outputs)
		f.appendLines(p)
	}
	clear(f.inSlots)
	clear(f.outSlots)
}

func (f *formatter) placeOutputs(t *kernels.Table) {
	if f.out.json {
		f.outSlots = f.out.slots(f.outSlots[:0], t)
		slices.SortFunc(f.outSlots, func(a, b slot) int { return f.compare(a.column.Name, b.column.Name) })
		return
	}
	f.outSlots = append(f.outSlots[:0], make([]slot, len(f.outputs))...)
	for i := range t.Columns {
		if at, shown := f.place[t.Columns[i].Name]; shown {
			f.outSlots[at] = slot{",", &t.Columns[i]}
		}
	}
}

func (f *formatter) appendLines(p piece) {
	b, task, json := f.lines, f.task, f.in.json
	for row := range p.Outputs.Rows {
		if json {
			b = append(b, `{"task":`...)
		}
		// All but the last digit of a task's number serve ten tasks.
		n := p.First + uint64(row)
		if row == 0 || n%10 == 0 {
			task = strconv.AppendUint(task[:0], n, 10)
		}
		b = append(append(b, task[:len(task)-1]...), '0'+byte(n%10))
		if json {
			b = append(b, `,"input":`...)
		}
		start := len(b)
		if f.grid {
			b = append(b, f.odometer.inputs...)
			f.odometer.turnDials()
		} else {
			b = f.in.appendRow(b, f.inSlots, row)
		}
		switch message := p.Outputs.Error(row); {
		case json && message == "":
			b = append(endObject(b, start), `,"output":`...)
			b = append(endObject(f.out.appendRow(b, f.outSlots, row), len(b)), '}')
		case json:
			b = append(kernels.AppendJSONText(append(endObject(b, start), `,"error":`...), message), '}')
		case message == "":
			b = append(f.out.appendRow(b, f.outSlots, row), ',')
		default:
			for range len(f.outSlots) + 1 {
				b = append(b, ',')
			}
			b = appendCSVText(b, message)
		}
		b = append(b, '\n')
	}
	f.lines, f.task = b, task
}
