package whitedwarf

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/covey-mesh/covey/kernels"
)

const maxBurnTime = 1e4

// The stars are given by one set of names or the other.
var (
	equalNames = []string{"density", "temperature", "velocity"}
	sideNames  = []string{"left_density", "left_temperature", "left_velocity", "right_density", "right_temperature", "right_velocity"}
)

var params = []kernels.Param{
	{Field: number("density", "g/cm^3", "density of two equal stars, from 1e2 to 1e11")},
	{Field: number("temperature", "K", "their temperature, from 1e3 to 1e11")},
	{Field: number("velocity", "cm/s", "the speed of each toward the other")},
	{Field: number("left_density", "g/cm^3", "for unequal stars, give all six left_ and right_ parameters instead")},
	{Field: number("left_temperature", "K", "the left star's temperature")},
	{Field: number("left_velocity", "cm/s", "the left star's velocity, positive to the right")},
	{Field: number("right_density", "g/cm^3", "the right star's density")},
	{Field: number("right_temperature", "K", "the right star's temperature")},
	{Field: number("right_velocity", "cm/s", "the right star's velocity, positive to the right")},
	{Field: number("carbon", "", "mass fraction of carbon-12; the rest is oxygen-16"), Default: 0.5},
	{Field: kernels.Field{Name: "coulomb", Type: kernels.Bool, Doc: "include the Coulomb term in the equation of state"}, Default: true},
	{Field: kernels.Field{Name: "screening", Type: kernels.Bool, Doc: "let the plasma screen the reactions"}, Default: true},
	{Field: number("burn_time", "s", "how long each side burns, up to 1e4; 446/sqrt(its density) if left out; 0 skips burning")},
}

func number(name, unit, doc string) kernels.Field {
	return kernels.Field{Name: name, Type: kernels.Float, Unit: unit, Doc: doc}
}

func check(given []string) error {
	const advice = "give density, temperature and velocity for equal stars, or all three with left_ and with right_"
	isGiven := func(name string) bool { return slices.Contains(given, name) }
	needed := equalNames
	if side := slices.IndexFunc(sideNames, isGiven); side >= 0 {
		if equal := slices.IndexFunc(equalNames, isGiven); equal >= 0 {
			return fmt.Errorf("%q cannot be used with %q: %s", equalNames[equal], sideNames[side], advice)
		}
		needed = sideNames
	}
	for _, name := range needed {
		if !isGiven(name) {
			return fmt.Errorf("%q is missing: %s", name, advice)
		}
	}
	return nil
}

// A reader turns rows of parameters into tasks.
type reader struct {
	stars                                []*kernels.Column // in the order of equalNames or sideNames
	carbon, coulomb, screening, burnTime *kernels.Column
}

func newReader(in *kernels.Table) *reader {
	r := &reader{carbon: in.Column("carbon"), coulomb: in.Column("coulomb"), screening: in.Column("screening"), burnTime: in.Column("burn_time")}
	names := sideNames
	if in.Column(equalNames[0]) != nil {
		names = equalNames
	}
	for _, name := range names {
		r.stars = append(r.stars, in.Column(name))
	}
	return r
}

// read sets up a task, which has failed if a parameter is out of range.
func (r *reader) read(row int, t *task) {
	t.failure = ""
	within := func(c *kernels.Column, least, most float64, rule string) float64 {
		v := c.Floats[row]
		if !(least <= v && v <= most) {
			t.failure = cmp.Or(t.failure, fmt.Sprintf("%s is %g, but must be %s", c.Name, v, rule))
		}
		return v
	}
	slowerThanLight := math.Nextafter(lightSpeed, 0)
	for side := range len(r.stars) / 3 {
		c := r.stars[3*side:]
		t.stars[side] = star{
			within(c[0], minDensity, maxDensity, "from 1e2 to 1e11 g/cm^3, the range of the equation of state"),
			within(c[1], minTemperature, maxTemperature, "from 1e3 to 1e11 K, the range of the equation of state"),
			within(c[2], -slowerThanLight, slowerThanLight, "slower than light, in cm/s"),
		}
	}
	if len(r.stars) == len(equalNames) {
		t.stars[1] = t.stars[0]
		t.stars[1].velocity = -t.stars[0].velocity
	}
	share := within(r.carbon, 0, 1, "a mass fraction from 0 to 1")
	t.fuel = [isotopes]float64{carbon: share, oxygen: 1 - share}
	t.ions, _ = totals(t.fuel)
	t.coulomb, t.screening, t.burnTime = factor(r.coulomb.Bools[row]), factor(r.screening.Bools[row]), -1
	if r.burnTime != nil {
		t.burnTime = within(r.burnTime, 0, maxBurnTime, "from 0 to 1e4 s")
	}
}

func factor(on bool) float64 {
	if on {
		return 1
	}
	return 0
}
