package results

import (
	"bufio"
	"io"
	"iter"
	"math"
	"runtime"
	"strconv"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/workpool/project"
)

// layout is what sets one format with a line per task apart from another.
type layout struct {
	header []byte
	// A line is start, the task, each input after its label, and then either each
	// output after its label and goodEnd, or errorLabel, the error and errorEnd.
	start                         string
	inputLabels, outputLabels     []string
	goodEnd, errorLabel, errorEnd string
	// quoteNotFinite makes text of NaN and the infinities.
	quoteNotFinite bool
	appendText     func([]byte, string) []byte
}

// maxWorkers is more than enough to outrun a disk, and bounds memory.
const maxWorkers = 8

// writeLines formats batches on several cores, and writes them in order.
func writeLines(w io.Writer, m *project.Manifest, l *layout, batches iter.Seq2[Chunk, error]) error {
	out := bufio.NewWriterSize(w, max(len(l.header), 32<<10))
	out.Write(l.header)
	busy := make(chan chan *formatter, min(runtime.GOMAXPROCS(0), maxWorkers)+1)
	defer func() {
		for len(busy) > 0 {
			<-<-busy
		}
	}()
	for batch, err := range batches {
		if err != nil {
			return err
		}
		var f *formatter
		if len(busy) < cap(busy) {
			f = &formatter{layout: l, params: m.Params, dials: make([]dial, len(m.Params))}
		} else {
			f = <-<-busy
			if _, err := out.Write(f.lines); err != nil {
				return err
			}
		}
		done := make(chan *formatter, 1)
		busy <- done
		go func() {
			f.format(batch)
			done <- f
		}()
	}
	for len(busy) > 0 {
		out.Write((<-<-busy).lines)
	}
	return out.Flush()
}

// formatter turns batches into lines, reusing its memory. It formats each
// input value once per batch, and turns through them like an odometer.
type formatter struct {
	*layout
	params []project.Axis
	dials  []dial
	// inputs is the current task's inputs, and lines the batch so far.
	inputs, lines []byte
}

// dial holds the labelled values that one parameter takes in a batch.
type dial struct {
	// Cell i is cells[bounds[i]:bounds[i+1]].
	cells  []byte
	bounds []int
	cell   int
	// left counts the turns until the parameter starts over, and turns the one before it.
	left uint64
	// offset is where the cell begins in the formatter's inputs.
	offset int
}

func (f *formatter) setDials(batch Chunk) {
	first, last := batch.First, batch.end()-1
	for i := len(f.dials) - 1; i >= 0; i-- {
		a, d := &f.params[i], &f.dials[i]
		n := int(min(last-first+1, a.Count))
		values := a.Values(first, n)
		*d = dial{cells: d.cells[:0], bounds: append(d.bounds[:0], 0), left: a.Count - first%a.Count}
		for row := range n {
			d.cells = f.appendValue(append(d.cells, f.inputLabels[i]...), &values, row)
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
		d.left = f.params[i].Count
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
		if n := batch.First + uint64(row); row == 0 || n%10 == 0 {
			task = strconv.AppendUint(append(task[:0], f.start...), n, 10)
		} else {
			task[len(task)-1]++
		}
		b = append(append(b, task...), f.inputs...)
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

func (l *layout) appendValue(b []byte, c *kernels.Column, row int) []byte {
	switch c.Type {
	case kernels.Float:
		return l.appendFloat(b, c.Floats[row])
	case kernels.Int:
		return strconv.AppendInt(b, c.Ints[row], 10)
	case kernels.Bool:
		return strconv.AppendBool(b, c.Bools[row])
	}
	return l.appendText(b, c.Texts[row])
}

// appendFloat writes the fewest digits that read back as the same float.
func (l *layout) appendFloat(b []byte, v float64) []byte {
	size := math.Abs(v)
	switch {
	case size >= 1e-4 && size < 1e15:
		if n := int64(v); float64(n) == v {
			return strconv.AppendInt(b, n, 10)
		}
		return strconv.AppendFloat(b, v, 'f', -1, 64)
	case v == 0 && math.Signbit(v):
		// Readers take -0 for an integer, which has no sign.
		return append(b, "-0.0"...)
	case v == 0:
		return append(b, '0')
	case size <= math.MaxFloat64:
		return strconv.AppendFloat(b, v, 'e', -1, 64)
	}
	word := "NaN"
	if v > 0 {
		word = "Infinity"
	} else if v < 0 {
		word = "-Infinity"
	}
	if l.quoteNotFinite {
		return l.appendText(b, word)
	}
	return append(b, word...)
}
