package whitedwarf

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/covey-mesh/covey/kernels"
)

var (
	carbonOxygen = [isotopes]float64{carbon: 0.5, oxygen: 0.5}
	pureCarbon   = [isotopes]float64{carbon: 1}
	pureHelium   = [isotopes]float64{helium: 1}
)

// near fails the test unless got is within a relative error of want.
func near(t *testing.T, what string, got, want, relative float64) {
	t.Helper()
	if !(math.Abs(got-want) <= relative*math.Abs(want)) {
		t.Errorf("%s is %.7g, want %.7g within %g", what, got, want, relative)
	}
}

func logUniform(r *rand.Rand, from, to float64) float64 { return from * math.Pow(to/from, r.Float64()) }

func stateAt(rho, temperature float64, x [isotopes]float64, coulomb bool) *state {
	e := newEOS(1)
	ions, _ := totals(x)
	e.ask(0, point{math.Log(rho), math.Log(temperature)}, mixture{ions, factor(coulomb)})
	e.evaluate(1)
	s := e.answer(0)
	return &s
}

// A row is one task's parameters.
type row map[string]any

func equal(density, temperature, velocity float64) row {
	return row{"density": density, "temperature": temperature, "velocity": velocity}
}

func unequal(left, right star) row {
	r := row{}
	for i, v := range []float64{left.density, left.temperature, left.velocity, right.density, right.temperature, right.velocity} {
		r[sideNames[i]] = v
	}
	return r
}

func (r row) with(name string, value any) row {
	r[name] = value
	return r
}

func table(rows ...row) *kernels.Table {
	var fields []kernels.Field
	for _, p := range params {
		if rows[0][p.Name] != nil {
			fields = append(fields, p.Field)
		}
	}
	in := kernels.NewTable(fields, len(rows))
	for _, c := range in.Columns {
		for i, r := range rows {
			if c.Type == kernels.Bool {
				c.Bools[i] = r[c.Name].(bool)
			} else {
				c.Floats[i] = r[c.Name].(float64)
			}
		}
	}
	return in
}

// A result is one task's outputs.
type result struct {
	p, u, rhoLeft, rhoRight, tLeft, tRight, peak, carbonBurned, nickel float64
	outcome, failure                                                   string
}

func compute(rows ...row) (results []result) {
	out := Kernel.Compute(table(rows...))
	for i := range rows {
		f := func(name string) float64 { return out.Column(name).Floats[i] }
		results = append(results, result{
			f("p_star"), f("u_star"), f("rho_left"), f("rho_right"), f("t_left"), f("t_right"), f("peak_temperature"),
			f("carbon_burned"), f("nickel"), out.Column("outcome").Texts[i], out.Error(i),
		})
	}
	return results
}

func (r row) compute() result { return compute(r)[0] }
