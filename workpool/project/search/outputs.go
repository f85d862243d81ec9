package search

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/workpool/project"
)

// output reads one output of a round. A column's type depends on what the
// other rows hold, so a value must read the same from any that can hold it.
type output struct {
	table   *kernels.Table
	column  *kernels.Column
	numbers []float64
	text    []byte
}

func outputOf(t *kernels.Table, name string) *output {
	return &output{table: t, column: t.Column(name)}
}

func (o *output) has(row int) bool { return o.column != nil && o.table.Has(o.column, row) }

// array returns a row's numbers until the next call: one for a plain number,
// and none if the row holds anything but finite numbers.
func (o *output) array(row int) []float64 {
	if !o.has(row) {
		return nil
	}
	o.numbers = o.numbers[:0]
	switch c := o.column; c.Type {
	case kernels.Float:
		o.numbers = append(o.numbers, c.Floats[row])
	case kernels.Int:
		o.numbers = append(o.numbers, float64(c.Ints[row]))
	case kernels.Array:
		o.numbers = kernels.AppendNumbers(o.numbers, c.Texts[row])
	case kernels.JSON:
		for item := range strings.SplitSeq(strings.TrimSuffix(strings.TrimPrefix(c.Texts[row], "["), "]"), ",") {
			v, err := strconv.ParseFloat(item, 64)
			if err != nil {
				return nil
			}
			o.numbers = append(o.numbers, v)
		}
	}
	for _, v := range o.numbers {
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil
		}
	}
	return o.numbers
}

// number returns NaN unless the row holds one finite number.
func (o *output) number(row int) float64 {
	if numbers := o.array(row); len(numbers) == 1 {
		return numbers[0]
	}
	return math.NaN()
}

// label returns a number that stands for the row's value, or NaN if it has none.
func (o *output) label(row int) float64 {
	if !o.has(row) {
		return math.NaN()
	}
	o.text = o.column.AppendJSON(o.text[:0], row)
	sum := sha256.Sum256(o.text)
	return float64(binary.BigEndian.Uint64(sum[:]) >> 11)
}

// costs returns what an evolution minimises, for each row: +Inf if it failed.
func costs(e *project.Evolution, outputs *kernels.Table) []float64 {
	costs := make([]float64, outputs.Rows)
	if len(e.Fit) > 0 {
		misfits(costs, e.Fit, outputs)
	} else {
		o := outputOf(outputs, e.Minimize+e.Maximize)
		for row := range costs {
			costs[row] = signed(e, o.number(row))
		}
	}
	for row, cost := range costs {
		if math.IsNaN(cost) {
			costs[row] = math.Inf(1)
		}
	}
	return costs
}

// signed turns an objective into a cost, and back.
func signed(e *project.Evolution, v float64) float64 {
	if e.Maximize != "" {
		return -v
	}
	return v
}

// misfits fills zeroed costs with the root mean square of each row's residuals, or NaN.
func misfits(costs []float64, fit []project.Observed, outputs *kernels.Table) {
	count := 0
	for _, observed := range fit {
		count += len(observed.Values)
		o := outputOf(outputs, observed.Output)
		for row := range costs {
			values := o.array(row)
			if len(values) != len(observed.Values) {
				costs[row] = math.NaN()
				continue
			}
			for i, v := range values {
				residual := (v - observed.Values[i]) / observed.Sigmas[min(i, len(observed.Sigmas)-1)]
				costs[row] += float64(residual * residual)
			}
		}
	}
	for row, sum := range costs {
		costs[row] = math.Sqrt(min(sum, math.MaxFloat64) / float64(count))
	}
}
