package whitedwarf

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/lanes"
)

func TestCheckNamesTheOffendingKey(t *testing.T) {
	for _, given := range [][]string{equalNames, sideNames, append([]string{"carbon", "burn_time"}, equalNames...)} {
		if err := Kernel.Check(given); err != nil {
			t.Errorf("%q: %v", given, err)
		}
	}
	for want, given := range map[string][]string{
		`"density" is missing`:                              {"carbon"},
		`"velocity" is missing`:                             {"density", "temperature"},
		`"right_velocity" is missing`:                       sideNames[:5],
		`"left_density" is missing`:                         {"right_density"},
		`"density" cannot be used with "right_temperature"`: append([]string{"right_temperature"}, equalNames...),
		`"velocity" cannot be used with "left_density"`:     append([]string{"velocity"}, sideNames...),
	} {
		if err := Kernel.Check(given); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", given, err, want)
		}
	}
}

func TestAParameterOutOfRangeIsATaskErrorThatNamesIt(t *testing.T) {
	for name, values := range map[string][]float64{
		"density": {0, -1e7, 99, 1.1e11}, "temperature": {0, -1, 999, 1.1e11}, "velocity": {lightSpeed, -lightSpeed, 1e300},
		"left_density": {0}, "right_temperature": {1e12}, "right_velocity": {-4e10},
		"carbon": {-0.01, 1.01}, "burn_time": {-1, 1.1e4},
	} {
		for _, v := range append(values, math.NaN(), math.Inf(1), math.Inf(-1)) {
			r := equal(1e7, 1e8, 1e8)
			if slices.Contains(sideNames, name) {
				r = unequal(star{1e7, 1e8, 0}, star{1e6, 1e8, 0})
			}
			if got := r.with(name, v).compute(); !strings.HasPrefix(got.failure, name+" is ") {
				t.Errorf("%s = %g gives %+v", name, v, got)
			}
		}
	}
}

func TestASolutionOutOfRangeIsATaskError(t *testing.T) {
	for _, c := range []struct {
		row
		want string
	}{
		{equal(1e7, 1e9, -2e9), tooThin},
		{equal(1e9, 2e3, -2e9), tooCold},
		{equal(9e10, 1e8, 1e9), tooViolent},
		{equal(1e10, 1e8, 2.9e10), tooViolent},
		{equal(1e3, 1e10, 0), tooRelativistic},
		{unequal(star{1e9, 1e9, 2.99e10}, star{1e6, 1e9, 2.99e10}), tooRelativistic},
	} {
		if got := c.compute(); got.failure != c.want {
			t.Errorf("%v gives %+v, want %q", c.row, got, c.want)
		}
	}
}

func TestOutcomes(t *testing.T) {
	for _, c := range []struct {
		row
		outcome              string
		carbonBurned, nickel [2]float64
	}{
		{equal(1e6, 1e8, 3e8), noIgnition, [2]float64{0, 1e-6}, [2]float64{0, 0}},
		{equal(1e6, 1e8, 6e8), iaxLike, [2]float64{0.99, 1}, [2]float64{0, 0.01}},
		{equal(1e7, 1e8, 6e8), iaLike, [2]float64{0.99, 1}, [2]float64{0.8, 1}},
		{equal(1e7, 1e8, 2e9), iaLike, [2]float64{0.99, 1}, [2]float64{0, 0.1}}, // the nickel is broken up
		{equal(1e7, 1e8, 1e9).with("carbon", 0.0), iaLike, [2]float64{0, 0}, [2]float64{0.5, 1}},
		{equal(1e7, 1e8, 1e9).with("burn_time", 0.0), noIgnition, [2]float64{0, 0}, [2]float64{0, 0}},
		{equal(1e7, 1e8, 1e9).with("burn_time", 5e-324), noIgnition, [2]float64{0, 0}, [2]float64{0, 0}},
		// Only the light star ignites, and its wave sweeps up little of the mass.
		{unequal(star{1e8, 1e7, 0}, star{1e6, 1e7, 0}), iaxLike, [2]float64{0.01, 0.3}, [2]float64{0, 0.1}},
	} {
		within := func(v float64, r [2]float64) bool { return r[0] <= v && v <= r[1] }
		if got := c.compute(); got.outcome != c.outcome || !within(got.carbonBurned, c.carbonBurned) || !within(got.nickel, c.nickel) {
			t.Errorf("%v gives %+v", c.row, got)
		}
	}
}

func TestSidesAreWeightedByTheMassThatTheirShocksSweepUp(t *testing.T) {
	stars := []star{{1e7, 1e8, 5e8}, {3e6, 1e7, -5e8}}
	got := unequal(stars[0], stars[1]).with("burn_time", 1e-3).compute()
	var mass, burned float64
	for side, after := range []star{{got.rhoLeft, got.tLeft, 0}, {got.rhoRight, got.tRight, 0}} {
		flux := math.Abs(got.u-stars[side].velocity) / (1/stars[side].density - 1/after.density)
		mass += flux
		burned += flux * equal(after.density, after.temperature, 0).with("burn_time", 1e-3).compute().carbonBurned
	}
	near(t, "carbon_burned", got.carbonBurned, burned/mass, 1e-5)
}

func TestBurnTimeDefaultsToTheHydrodynamicTimeAndScreeningHelps(t *testing.T) {
	smouldering := func() row { return equal(1e7, 1e7, 3.8e8) }
	got := smouldering().compute()
	if timed := smouldering().with("burn_time", 446/math.Sqrt(got.rhoLeft)).compute(); timed != got || got.carbonBurned < 1e-5 {
		t.Errorf("got %+v, but with the time given %+v", got, timed)
	}
	if bare := smouldering().with("screening", false).compute(); !(bare.carbonBurned < got.carbonBurned/2) {
		t.Errorf("%g burns with screening, and %g without", got.carbonBurned, bare.carbonBurned)
	}
}

// survey is a logarithmic grid of temperature and velocity.
func survey(density float64, side int, temperatures, velocities [2]float64) (rows []row) {
	at := func(ends [2]float64, i int) float64 {
		return ends[0] * math.Pow(ends[1]/ends[0], float64(i)/float64(side-1))
	}
	for i := range side * side {
		rows = append(rows, equal(density, at(temperatures, i/side), at(velocities, i%side)))
	}
	return rows
}

func usualSurvey(side int) []row {
	return survey(1e7, side, [2]float64{1e7, 1e9}, [2]float64{1e7, 1e9})
}

func TestSurveysHaveNoFailedTaskAndCleanRegions(t *testing.T) {
	const side = 60
	rank := map[string]int{noIgnition: 1, iaxLike: 2, iaLike: 3}
	for _, rows := range [][]row{usualSurvey(side), survey(1e6, side, [2]float64{1e8, 2e9}, [2]float64{2e8, 2e9})} {
		results := compute(rows...)
		for i, got := range results {
			if got.failure != "" || i%side > 0 && (rank[got.outcome] < rank[results[i-1].outcome] || got.peak <= results[i-1].peak) {
				t.Fatalf("%v gives %+v, after %+v", rows[i], got, results[max(i-1, 0)])
			}
		}
		if first, last := results[0].outcome, results[len(results)-1].outcome; first != noIgnition || last != iaLike {
			t.Errorf("the survey runs from %s to %s", first, last)
		}
	}
}

func TestBitsDependOnNeitherPathNorBatch(t *testing.T) {
	in := table(append(plausible.sweep(chunk), wholeRange.sweep(300)...)...)
	want := Kernel.Compute(in).Encode(nil, 0, in.Rows)
	for path := range lanes.Each {
		for _, size := range []int{1, 77} {
			out := kernels.NewTable(Kernel.Outputs, 0)
			for from := 0; from < in.Rows; from += size {
				out.Append(Kernel.Compute(in.Slice(from, min(from+size, in.Rows))))
			}
			if !bytes.Equal(out.Encode(nil, 0, out.Rows), want) {
				t.Errorf("%s, in batches of %d, gives other bits", path, size)
			}
		}
	}
}

func BenchmarkSurvey(b *testing.B) {
	in := table(usualSurvey(40)...)
	for path := range lanes.Each {
		b.Run(string(path), func(b *testing.B) {
			for b.Loop() {
				Kernel.Compute(in)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*in.Rows), "ns/task")
		})
	}
}
