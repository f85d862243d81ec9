package whitedwarf

import (
	"math"

	"github.com/covey-mesh/covey/kernels/detmath"
)

const (
	// A compression of under this share of the pressure is taken as isentropic.
	// The entropy that it makes is of third order, and lost in rounding.
	weakestShock = 1e-4
	// isentropeStep is the longest step along an isentrope, in ln P.
	isentropeStep = 0.5
	// maxEvaluations bounds the work to reach one pressure.
	maxEvaluations = 400
)

var (
	lowest = point{detmath.Log(minDensity), detmath.Log(minTemperature)}
	// No shock under maxPressure goes beyond highest, which is within the table.
	highest = point{27.5, 25.8}
)

// A wave is the shock or rarefaction that takes one star to a trial pressure.
// It asks for the equation of state at one point after another, so that the
// points of many waves can be evaluated together.
type wave struct {
	mixture
	origin point
	ahead  state

	pressure float64
	at       point   // where to evaluate next, and in the end the matter behind the wave
	behind   state   // at the last point evaluated
	jump     float64 // the velocity gained, in the direction that the wave runs
	slope    float64 // of jump, in ln P
	flux     float64 // the mass that the wave leaves behind, in g/cm²/s
	energy   float64 // behind the wave, in erg/g
	failure  string

	shock       bool
	evaluations int
	march       march
}

// march is the progress of the classical Runge-Kutta method along an isentrope.
type march struct {
	level, goal float64 // ln P, over that ahead of the wave
	step        float64
	stage       int
	from        point
	sum         point
}

// aim sets a trial pressure, and reports whether the wave needs an evaluation.
func (w *wave) aim(pressure float64) bool {
	wasShock := w.shock
	w.pressure, w.evaluations = pressure, 0
	if w.shock = pressure > w.ahead.p*(1+weakestShock); w.shock {
		w.stepToShock()
		return true
	}
	if wasShock {
		w.at, w.behind, w.jump, w.march = w.origin, w.ahead, 0, march{}
	}
	w.march.goal = detmath.Log(pressure / w.ahead.p)
	return w.stepAlongIsentrope()
}

// advance takes the state at w.at, and reports whether the wave needs another.
func (w *wave) advance(s state) bool {
	w.behind = s
	if w.evaluations++; w.evaluations > maxEvaluations {
		w.failure = failedToConverge
		return false
	}
	if w.shock {
		return w.stepToShock()
	}
	return w.stepAlongIsentrope()
}

// stepToShock takes a Newton step toward the point of the Hugoniot curve that
// has the trial pressure, and reports whether it was still far.
func (w *wave) stepToShock() bool {
	s := &w.behind
	volume, mean := 1/s.rho, float64((w.pressure+w.ahead.p)/2)
	squeeze := 1/w.ahead.rho - volume
	hugoniotByRho := float64((s.p - s.pByT - mean) * volume)
	inverse := 1 / (float64(s.pByRho*s.eByT) - float64(s.pByT*hugoniotByRho))
	solve := func(pressure, energy float64) point {
		return point{
			float64((float64(pressure*s.eByT) - float64(energy*s.pByT)) * inverse),
			float64((float64(energy*s.pByRho) - float64(pressure*hugoniotByRho)) * inverse),
		}
	}
	d := solve(w.pressure-s.p, float64(mean*squeeze)-(s.e-w.ahead.e))
	// A shock compresses and heats. No step may be longer than 2.
	w.at.lnRho = min(max(w.at.lnRho+d.lnRho/(1+float64(math.Abs(d.lnRho)/2)), w.origin.lnRho), highest.lnRho)
	w.at.lnT = min(max(w.at.lnT+d.lnT/(1+float64(math.Abs(d.lnT)/2)), w.origin.lnT), highest.lnT)
	// The step leaves an error of about its square.
	if !(math.Abs(d.lnRho) < 1e-7 && math.Abs(d.lnT) < 1e-4) {
		return true
	}
	rise := w.pressure - w.ahead.p
	squeeze += float64(volume * d.lnRho)
	w.jump = math.Sqrt(rise * squeeze)
	w.flux, w.energy = rise/w.jump, w.ahead.e+float64(mean*squeeze)
	squeezeByP := volume * solve(1, squeeze/2).lnRho
	w.slope = w.pressure * (squeeze + float64(rise*squeezeByP)) / (2 * w.jump)
	return false
}

// stepAlongIsentrope takes one Runge-Kutta stage, and reports whether there are more.
func (w *wave) stepAlongIsentrope() bool {
	s, m := &w.behind, &w.march
	sound, rhoByP := s.soundSpeed(), s.p/s.stiffness()
	w.flux, w.energy, w.slope = s.rho*sound, s.e, sound*rhoByP
	if m.stage == 0 {
		switch {
		case w.at.lnRho < lowest.lnRho:
			w.failure = tooThin
		case w.at.lnT < lowest.lnT:
			w.failure = tooCold
		}
		if w.failure != "" || m.level == m.goal {
			return false
		}
		next := min(max(m.goal, m.level-isentropeStep), m.level+isentropeStep)
		m.from, m.sum, m.step, m.level = w.at, point{}, next-m.level, next
	}
	direction := point{rhoByP, rhoByP * s.gruneisen()}
	weight := m.step * [...]float64{1. / 6, 1. / 3, 1. / 3, 1. / 6}[m.stage]
	m.sum = m.sum.plus(weight, direction)
	w.jump += float64(weight * w.slope)
	if m.stage == 3 {
		w.at = m.from.plus(1, m.sum)
	} else {
		w.at = m.from.plus(m.step*[...]float64{0.5, 0.5, 1}[m.stage], direction)
	}
	m.stage = (m.stage + 1) % 4
	return true
}

func (p point) plus(scale float64, q point) point {
	return point{p.lnRho + float64(scale*q.lnRho), p.lnT + float64(scale*q.lnT)}
}
