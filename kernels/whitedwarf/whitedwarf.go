// Package whitedwarf is a kernel that collides two white dwarfs head on: it
// solves the Riemann problem exactly, then burns the matter beside the contact.
package whitedwarf

//go:generate go run ./formulas

import (
	"math"

	"github.com/covey-mesh/covey/kernels"
)

// Kernel is described in docs/whitedwarf.md.
var Kernel = &kernels.Kernel{
	Name:     "whitedwarf",
	Revision: 1,
	Doc:      "Collides two carbon-oxygen white dwarfs head on, and burns the shocked matter. Units are cgs.",
	Params:   params,
	Outputs: []kernels.Field{
		number("p_star", "dyn/cm^2", "pressure at the contact"),
		number("u_star", "cm/s", "velocity of the contact"),
		number("rho_left", "g/cm^3", "density left of the contact"),
		number("rho_right", "g/cm^3", "density right of the contact"),
		number("t_left", "K", "temperature left of the contact, before burning"),
		number("t_right", "K", "temperature right of the contact, before burning"),
		number("peak_temperature", "K", "the higher of t_left and t_right"),
		number("carbon_burned", "", "share of the carbon that is gone after burn_time, from 0 to 1"),
		number("nickel", "", "mass fraction of nickel-56 after burn_time"),
		{Name: "outcome", Type: kernels.Text, Doc: noIgnition + ", " + iaxLike + " or " + iaLike + ", by Covey's own rule"},
	},
	// Nine numbers, then an outcome or an error with its row and length.
	TaskBytes: 9*8 + kernels.MaxText + 16,
	Check:     check,
	Run:       run,
}

// The outcomes, and the mass fractions that divide them.
const (
	noIgnition = "no ignition"
	iaxLike    = "Iax-like"
	iaLike     = "Ia-like"

	ignitedAsh    = 0.1
	iaFullyBurned = 0.25
)

const (
	// Below coldest, no density in range burns 1e-15 of its carbon in maxBurnTime.
	coldest = 3e7
	// Nothing burns in less than briefest, and a step so short would underflow.
	briefest = 1e-100
	// chunk is how many tasks are in memory at once.
	chunk = 1024

	burnFailed = "the reaction network did not converge"
)

func run(in, out *kernels.Table) {
	size := min(in.Rows, chunk)
	r, collisions, tasks := newReader(in), make([]collision, size), make([]task, size)
	burning := make([]*zone, 0, 2*size)
	for first := 0; first < in.Rows; first += chunk {
		n := min(chunk, in.Rows-first)
		for i := range n {
			tasks[i].collision = &collisions[i]
			r.read(first+i, &tasks[i])
		}
		solveRiemann(collisions[:n])
		burning = burning[:0]
		for i := range n {
			burning = tasks[i].prepareZones(burning)
		}
		burn(burning, tolerance)
		for i := range n {
			tasks[i].report(out, first+i)
		}
	}
}

// A task is a collision, and a zone behind each of its waves.
type task struct {
	*collision
	fuel      [isotopes]float64
	screening float64
	burnTime  float64 // negative for the hydrodynamic time
	zones     [2]zone
}

// prepareZones appends the zones that have some burning to do.
func (t *task) prepareZones(burning []*zone) []*zone {
	if t.failure != "" {
		return burning
	}
	for side := range t.waves {
		w, z, after := t.wave(side), &t.zones[side], t.after[side]
		*z = zone{point: w.at, rho: after.density, x: t.fuel, energy: w.energy, coulomb: t.coulomb, screening: t.screening, duration: t.burnTime}
		if z.duration < 0 {
			z.duration = 446 / math.Sqrt(z.rho)
		}
		if z.finished = z.duration < briefest || after.temperature < coldest; !z.finished {
			burning = append(burning, z)
		}
	}
	return burning
}

// ashes averages the zones by the mass that each wave leaves behind.
func (t *task) ashes() (carbonBurned, nickelMade float64, outcome string) {
	var mass, carbonGone, freeHelium float64
	outcome = noIgnition
	for side := range t.waves {
		flux, x := t.wave(side).flux, &t.zones[side].x
		mass += flux
		carbonGone += float64(flux * max(t.fuel[carbon]-x[carbon], 0))
		nickelMade += float64(flux * x[nickel])
		freeHelium += float64(flux * x[helium])
		if 1-x[carbon]-x[oxygen] >= ignitedAsh {
			outcome = iaxLike
		}
	}
	if carbonGone > 0 {
		carbonBurned = min(carbonGone/mass/t.fuel[carbon], 1)
	}
	// The hottest ash is nickel broken up into helium, which rejoins as it cools.
	if (nickelMade+freeHelium)/mass >= iaFullyBurned {
		outcome = iaLike
	}
	return carbonBurned, nickelMade / mass, outcome
}

func (t *task) report(out *kernels.Table, row int) {
	if t.failure == "" && !(t.zones[0].finished && t.zones[len(t.waves)-1].finished) {
		t.failure = burnFailed
	}
	if t.failure != "" {
		out.Fail(row, t.failure)
		return
	}
	left, right := t.after[0], t.after[1]
	carbonBurned, nickelMade, outcome := t.ashes()
	numbers := [...]float64{
		t.pressure, t.velocity, left.density, right.density, left.temperature, right.temperature,
		max(left.temperature, right.temperature), carbonBurned, nickelMade,
	}
	for i, v := range numbers {
		out.Columns[i].Floats[row] = v
	}
	out.Columns[len(numbers)].Texts[row] = outcome
}
