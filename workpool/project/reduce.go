package project

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/covey-mesh/covey/kernels"
)

const (
	maxMeasures = 32
	maxGroupBy  = 8
	maxBins     = 10_000
	maxRanks    = 10_000

	// OutputPrefix goes before the name of an output that is Shadowed.
	OutputPrefix = "out_"
)

// Reduce says how to boil a project's results down. Where an input and an
// output share a name, By and a Stitch's offsets mean the input, and all else the output.
type Reduce struct {
	// By splits the tasks into groups, which are reduced apart.
	By       []string  `cbor:"1,keyasint,omitempty"`
	Measures []Measure `cbor:"2,keyasint,omitempty"`
	Stitch   *Stitch   `cbor:"3,keyasint,omitempty"`
}

// Measure is what is wanted of one column's numbers.
type Measure struct {
	Of        string `cbor:"1,keyasint"`
	Sum       bool   `cbor:"2,keyasint,omitempty"`
	Mean      bool   `cbor:"3,keyasint,omitempty"`
	Deviation bool   `cbor:"4,keyasint,omitempty"`
	Min       bool   `cbor:"5,keyasint,omitempty"`
	Max       bool   `cbor:"6,keyasint,omitempty"`
	// Top and Bottom are how many of the greatest and of the least to keep.
	Top       int        `cbor:"7,keyasint,omitempty"`
	Bottom    int        `cbor:"8,keyasint,omitempty"`
	Histogram *Histogram `cbor:"9,keyasint,omitempty"`
}

// Histogram is bins of equal width. An end that is nil follows the values.
type Histogram struct {
	Bins int      `cbor:"1,keyasint"`
	From *float64 `cbor:"2,keyasint,omitempty"`
	To   *float64 `cbor:"3,keyasint,omitempty"`
}

// Stitch names a PNG output, and the pixel offsets of its top left corner.
type Stitch struct {
	Of string `cbor:"1,keyasint"`
	X  string `cbor:"2,keyasint"`
	Y  string `cbor:"3,keyasint"`
}

// Shadowed reports whether another column of the results has an output's name.
func Shadowed(output string, inputs []kernels.Field) bool {
	return reserved(output) || fieldNamed(inputs, output) != nil
}

// Unprefixed returns the Shadowed output that a column's name may stand for, or "".
func Unprefixed(name string, inputs []kernels.Field) string {
	if output, ok := strings.CutPrefix(name, OutputPrefix); ok && Shadowed(output, inputs) {
		return output
	}
	return ""
}

func fieldNamed(fields []kernels.Field, name string) *kernels.Field {
	if i := slices.IndexFunc(fields, func(f kernels.Field) bool { return f.Name == name }); i >= 0 {
		return &fields[i]
	}
	return nil
}

// Ranks reports whether the measure compares values, which arrays do not allow.
func (m *Measure) Ranks() bool {
	return m.Min || m.Max || m.Top > 0 || m.Bottom > 0 || m.Histogram != nil
}

// Edges returns those of the bins, for values whose finite ones go from least to greatest.
func (h *Histogram) Edges(least, greatest float64) []float64 {
	if h.From != nil {
		least, greatest = *h.From, max(greatest, *h.From)
	}
	if h.To != nil {
		least, greatest = min(least, *h.To), *h.To
	}
	from, to := decimal(least), decimal(greatest)
	width := new(big.Rat).Sub(to, from)
	width.Quo(width, whole(uint64(h.Bins)))
	edges := make([]float64, h.Bins+1)
	for i := range edges {
		edges[i], _ = from.Float64()
		from.Add(from, width)
	}
	return edges
}

func (r *Reduce) check(*Manifest) error {
	if r == nil {
		return nil
	}
	if len(r.By) > maxGroupBy || len(r.Measures) > maxMeasures {
		return fmt.Errorf("it reduces over %d columns, or groups by over %d", maxMeasures, maxGroupBy)
	}
	for _, m := range r.Measures {
		if min(m.Top, m.Bottom) < 0 || max(m.Top, m.Bottom) > maxRanks {
			return fmt.Errorf("it does not keep from 0 to %d ranks", maxRanks)
		}
		if h := m.Histogram; h != nil && (h.Bins < 1 || h.Bins > maxBins || !h.ordered()) {
			return fmt.Errorf("a histogram does not have from 1 to %d bins in a finite range", maxBins)
		}
	}
	for _, u := range r.uses() {
		if err := checkName(u.name, len(OutputPrefix)+maxColumnName); err != nil {
			return fmt.Errorf("a name that it reduces %w", err)
		}
	}
	return nil
}

func (h *Histogram) ordered() bool {
	for _, end := range []*float64{h.From, h.To} {
		if end != nil && !(math.Abs(*end) <= math.MaxFloat64) {
			return false
		}
	}
	return h.From == nil || h.To == nil || *h.From < *h.To
}
