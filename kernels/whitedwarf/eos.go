package whitedwarf

import (
	_ "embed"
	"encoding/binary"
	"math"
	"sync"
)

// The range of the equation of state. Below the least density, the Coulomb
// term of cold matter would soon outweigh the electrons' pressure.
const (
	minDensity, maxDensity         = 1e2, 1e11
	minTemperature, maxTemperature = 1e3, 1e11
	lightSpeed                     = 2.99792458e10
)

// electronBytes is described in formulas/table.go.
//
//go:embed electrons.bin
var electronBytes []byte

var electronTable = sync.OnceValue(func() []float64 {
	table := make([]float64, len(electronBytes)/8)
	for i := range table {
		table[i] = math.Float64frombits(binary.LittleEndian.Uint64(electronBytes[8*i:]))
	}
	return table
})

// A point is a density and a temperature, as logarithms.
type point struct{ lnRho, lnT float64 }

// A mixture is what the equation of state needs to know of a composition.
type mixture struct {
	ions    float64 // mol/g
	coulomb float64 // 1 with the Coulomb term, else 0
}

// A state is what the equation of state says of a point. Slopes are with
// respect to ln ρ and ln T.
type state struct{ rho, p, e, pByRho, pByT, eByT float64 }

// gruneisen is dlnT/dlnρ at constant entropy.
func (s *state) gruneisen() float64 { return s.pByT / (s.rho * s.eByT) }

// stiffness is dP/dlnρ at constant entropy.
func (s *state) stiffness() float64 { return s.pByRho + float64(s.pByT*s.gruneisen()) }

func (s *state) soundSpeed() float64 { return math.Sqrt(s.stiffness() / s.rho) }

// eos evaluates the equation of state at many points together.
type eos struct{ equationOfStateArgs }

func newEOS(lanes int) *eos {
	c := columns{lanes: lanes}
	return &eos{equationOfStateArgs{
		table: electronTable(), lnRho: c.next(), lnT: c.next(), ions: c.next(), coulomb: c.next(),
		rho: c.next(), p: c.next(), e: c.next(), pByRho: c.next(), pByT: c.next(), eByT: c.next(),
	}}
}

func (a *eos) ask(lane int, at point, m mixture) {
	a.lnRho[lane], a.lnT[lane], a.ions[lane], a.coulomb[lane] = at.lnRho, at.lnT, m.ions, m.coulomb
}

func (a *eos) evaluate(lanes int) { equationOfState(lanes, &a.equationOfStateArgs) }

func (a *eos) answer(lane int) state {
	return state{a.rho[lane], a.p[lane], a.e[lane], a.pByRho[lane], a.pByT[lane], a.eByT[lane]}
}
