package whitedwarf

import (
	"math"
	"math/rand/v2"
	"testing"
)

// The one-zone references are a separate integration of the same equations,
// unscreened and without the Coulomb term.

func TestBurnsAtAFixedTemperature(t *testing.T) {
	// Electrons with a vast heat capacity hold the temperature.
	thermostat := make([]float64, len(electronTable()))
	for i := range thermostat {
		thermostat[i] = 1e26 * float64(i)
	}
	for _, c := range []struct {
		temperature, released float64
		x                     [isotopes]float64
	}{
		{2e9, 3.32532e16, [isotopes]float64{carbon: 0.423452, oxygen: 0.465746, neon: 0.086944, magnesium: 0.022866, silicon: 0.000958}},
		{3e9, 3.00235e17, [isotopes]float64{carbon: 0.000834, oxygen: 0.538099, neon: 0.000735, magnesium: 0.287041, silicon: 0.173290}},
	} {
		z, e, s := newZone(1e7, c.temperature, carbonOxygen, false, false, 1e-3), newEOS(1), newStepper(1, tolerance)
		e.table, s.isochore.table = thermostat, thermostat
		e.ask(0, z.point, mixture{ions: 7. / 96})
		e.evaluate(1)
		z.energy = e.answer(0).e
		s.load(0, z)
		for i := 0; i < maxSteps && s.left[0] > 0; i++ {
			s.step(1)
		}
		s.unload(0, z)
		near(t, "the temperature", math.Exp(z.lnT), c.temperature, 1e-8)
		for i, want := range c.x {
			if want > 0 && !(math.Abs(z.x[i]-want) < 1e-5) {
				t.Errorf("at %g, mass fraction %d is %.6f, want %.6f", c.temperature, i, z.x[i], want)
			}
		}
		_, before := totals(carbonOxygen)
		_, after := totals(z.x)
		near(t, "the energy released", after-before, c.released, 1e-4)
	}
}

func TestSelfHeatingBurnsNineTenthsOfTheCarbonOnTime(t *testing.T) {
	for _, c := range []struct{ rho, temperature, time, then float64 }{
		{1e7, 1.5e9, 8.345e-2, 3.285e9}, {1e7, 2e9, 3.470e-4, 3.484e9}, {1e8, 1.5e9, 4.035e-3, 4.678e9},
	} {
		var z *zone
		early, late := 0.0, 1.0
		for range 45 {
			z = newZone(c.rho, c.temperature, carbonOxygen, false, false, (early+late)/2)
			if burn([]*zone{z}, tolerance); z.x[carbon] > 0.05 {
				early = z.duration
			} else {
				late = z.duration
			}
		}
		near(t, "the time", late, c.time, 1e-3)
		near(t, "the temperature then", math.Exp(z.lnT), c.then, 1e-3)
	}
}

func TestNothingBurnsBelowTheColdestTemperature(t *testing.T) {
	for rho := minDensity; rho <= maxDensity; rho *= 10 {
		if _, rates := network(rho, coldest, pureCarbon, true); !(-rates[carbon]*maxBurnTime < 1e-15) {
			t.Errorf("at %g, carbon burns at %g a second", rho, -rates[carbon])
		}
	}
}

// burnRandom burns the same zones whatever the tolerance, and returns them before and after.
func burnRandom(count int, tolerance float64, draw func(*rand.Rand) (rho, temperature, duration float64)) (before []zone, after []*zone) {
	r := rand.New(rand.NewPCG(2, 2))
	for range count {
		rho, temperature, duration := draw(r)
		share := randomCarbon(r)
		z := newZone(rho, temperature, [isotopes]float64{carbon: share, oxygen: 1 - share}, r.IntN(2) == 0, r.IntN(2) == 0, duration)
		before, after = append(before, *z), append(after, z)
	}
	burn(after, tolerance)
	return before, after
}

func TestEveryBurnInRangeEndsAndConservesMassAndEnergy(t *testing.T) {
	before, after := burnRandom(10_000, tolerance, func(r *rand.Rand) (float64, float64, float64) {
		return logUniform(r, minDensity, maxDensity), logUniform(r, coldest, maxTemperature), logUniform(r, 1e-12, maxBurnTime)
	})
	for i, z := range after {
		mass, least := 0.0, 0.0
		for _, x := range z.x {
			mass, least = mass+x, min(least, x)
		}
		if !z.finished || z.steps > maxSteps/10 || least < 0 || !(math.Abs(mass-1) < 1e-14) {
			t.Fatalf("%+v became %+v", before[i], z)
		}
		_, fuel := totals(before[i].x)
		_, ash := totals(z.x)
		s := stateAt(z.rho, math.Exp(z.lnT), z.x, z.coulomb == 1)
		if wrong := (s.e - before[i].energy - (ash - fuel)) / s.eByT; !(math.Abs(wrong) < 1e-4) {
			t.Errorf("ln T is %g from conserving energy: %+v became %+v", wrong, before[i], z)
		}
	}
}

func TestBurnsConvergeAsTheToleranceTightens(t *testing.T) {
	const count = 1000
	draw := func(r *rand.Rand) (float64, float64, float64) {
		rho := logUniform(r, 1e5, 5e9)
		return rho, logUniform(r, 1e9, 1e10), 446 / math.Sqrt(rho)
	}
	_, exact := burnRandom(count, 1e-6, draw)
	for _, tolerance := range []float64{tolerance, tolerance / 10, tolerance / 100} {
		_, zones := burnRandom(count, tolerance, draw)
		worst := 0.0
		for i, z := range zones {
			for j := range z.x {
				worst = max(worst, math.Abs(z.x[j]-exact[i].x[j]))
			}
		}
		if !(worst < 2*tolerance) {
			t.Errorf("at a tolerance of %g, a mass fraction is %g off", tolerance, worst)
		}
	}
}
