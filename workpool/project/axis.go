package project

import (
	"errors"
	"fmt"
	"math"

	"github.com/covey-mesh/covey/kernels"
)

// Kind says how an axis gives its values. Manifests store the numbers.
type Kind uint64

const (
	// List holds every value.
	List Kind = 1
	// Linear holds two ends, with even steps between them.
	Linear Kind = 2
	// Logarithmic holds two float ends, with even ratios between them.
	Logarithmic Kind = 3
)

// Axis is one parameter with its Count values. The slice that Type selects
// holds them all, or the two ends of a range.
type Axis struct {
	Name   string       `cbor:"1,keyasint"`
	Type   kernels.Type `cbor:"2,keyasint"`
	Kind   Kind         `cbor:"3,keyasint"`
	Count  uint64       `cbor:"4,keyasint"`
	Floats []float64    `cbor:"5,keyasint,omitempty"`
	Ints   []int64      `cbor:"6,keyasint,omitempty"`
	Bools  []bool       `cbor:"7,keyasint,omitempty"`
	Texts  []string     `cbor:"8,keyasint,omitempty"`

	// prepare sets these: step for a range of integers, scale for one of floats.
	step  uint64
	scale interface{ at(i uint64) float64 }
}

// Field describes the axis's column.
func (a *Axis) Field() kernels.Field {
	return kernels.Field{Name: a.Name, Type: a.Type}
}

func (a *Axis) float(i uint64) float64 {
	switch {
	case a.Kind == List:
		return a.Floats[i]
	case i == 0:
		return a.Floats[0]
	case i == a.Count-1:
		return a.Floats[1]
	}
	return a.scale.at(i)
}

func (a *Axis) int(i uint64) int64 {
	if a.Kind == List {
		return a.Ints[i]
	}
	return a.Ints[0] + int64(i*a.step)
}

// span is the distance between integer ends, which may not fit an int64.
func (a *Axis) span() uint64 {
	return uint64(a.Ints[1] - a.Ints[0])
}

// prepare readies an axis that passed check.
func (a *Axis) prepare() {
	switch {
	case a.Kind == List:
	case a.Type == kernels.Int:
		a.step = a.span() / (a.Count - 1)
	case a.Kind == Linear:
		a.scale = newLinearScale(a.Floats[0], a.Floats[1], a.Count-1)
	default:
		a.scale = newLogScale(a.Floats[0], a.Floats[1], a.Count-1)
	}
}

func (a *Axis) check(program bool) error {
	held := map[kernels.Type]int{
		kernels.Float: len(a.Floats), kernels.Int: len(a.Ints), kernels.Bool: len(a.Bools), kernels.Text: len(a.Texts),
	}[a.Type]
	var sound bool
	switch a.Kind {
	case List:
		sound = held > 0 && a.Count == uint64(held)
	case Linear, Logarithmic:
		sound = held == 2 && a.Count >= 2 && a.soundRange()
	default:
		return fmt.Errorf("its values are of an unknown kind: %w", ErrTooNew)
	}
	if !sound || held != len(a.Floats)+len(a.Ints)+len(a.Bools)+len(a.Texts) {
		return errors.New("its values do not fit its type, kind and count")
	}
	for _, v := range a.Floats {
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return errors.New("a value is not finite")
		}
	}
	for _, v := range a.Texts {
		if err := checkValue(v, program); err != nil {
			return fmt.Errorf("a value %w", err)
		}
	}
	return nil
}

func (a *Axis) soundRange() bool {
	switch a.Type {
	case kernels.Int:
		return a.Kind == Linear && a.Ints[0] < a.Ints[1] && a.span()%(a.Count-1) == 0
	case kernels.Float:
		return a.Floats[0] < a.Floats[1] && (a.Kind == Linear || a.Floats[0] > 0 || a.Floats[1] < 0)
	}
	return false
}
