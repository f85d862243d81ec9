package whitedwarf

import (
	"cmp"
	"math"
	"slices"

	"github.com/covey-mesh/covey/kernels/detmath"
)

const (
	// maxPressure is above that of any state in range.
	maxPressure = 2e30
	// maxTrials bounds the pressures tried for one collision.
	maxTrials = 100
)

// Task errors for a collision that leaves the range.
const (
	tooThin          = "a rarefaction thins the matter below 1e2 g/cm^3, toward a vacuum: the stars part too fast or differ too much in pressure"
	tooCold          = "a rarefaction cools the matter below 1e3 K, where the equation of state ends"
	tooViolent       = "a shock takes the matter beyond 1e11 g/cm^3 or 1e11 K, where the equation of state ends"
	tooRelativistic  = "a sound speed or the contact's speed reaches that of light, and the model is not relativistic"
	failedToConverge = "the Riemann solver did not converge"
)

// A star is one side of a collision.
type star struct{ density, temperature, velocity float64 }

// A collision is a Riemann problem, and then its solution.
type collision struct {
	stars [2]star
	mixture

	pressure, velocity float64 // at the contact
	after              [2]star // on each side of the contact
	failure            string

	// waves has one wave if the stars differ only in velocity, and else two.
	waves   []wave
	storage [2]wave
}

// wave returns the wave that runs into star 0, on the left, or star 1.
func (c *collision) wave(side int) *wave { return &c.waves[min(side, len(c.waves)-1)] }

// solveRiemann solves those collisions that have not already failed.
func solveRiemann(collisions []collision) {
	e := newEOS(2 * len(collisions))
	open, waves := make([]*collision, 0, len(collisions)), make([]*wave, 0, 2*len(collisions))
	for i := range collisions {
		if c := &collisions[i]; c.failure == "" {
			c.begin()
			open = append(open, c)
			for side := range c.waves {
				waves = append(waves, c.wave(side))
			}
		}
	}
	evaluate(e, waves)
	for lane, w := range waves {
		w.ahead, w.behind = e.answer(lane), e.answer(lane)
	}
	for _, c := range open {
		c.pressure = max(c.wave(0).ahead.p, c.wave(1).ahead.p)
	}
	for trial := 0; len(open) > 0 && trial < maxTrials; trial++ {
		waves = waves[:0]
		for _, c := range open {
			for side := range c.waves {
				if w := c.wave(side); w.aim(c.pressure) {
					waves = append(waves, w)
				}
			}
		}
		follow(e, waves)
		open = slices.DeleteFunc(open, (*collision).settle)
	}
	for _, c := range open {
		c.failure = failedToConverge
	}
}

func evaluate(e *eos, waves []*wave) {
	for lane, w := range waves {
		e.ask(lane, w.at, w.mixture)
	}
	e.evaluate(len(waves))
}

// follow takes waves to their trial pressures.
func follow(e *eos, waves []*wave) {
	for len(waves) > 0 {
		evaluate(e, waves)
		unfinished := waves[:0]
		for lane, w := range waves {
			if w.advance(e.answer(lane)) {
				unfinished = append(unfinished, w)
			}
		}
		waves = unfinished
	}
}

func (c *collision) begin() {
	c.waves = c.storage[:]
	if left, right := c.stars[0], c.stars[1]; left.density == right.density && left.temperature == right.temperature {
		c.waves = c.storage[:1]
	}
	for side := range c.waves {
		origin := point{detmath.Log(c.stars[side].density), detmath.Log(c.stars[side].temperature)}
		c.waves[side] = wave{mixture: c.mixture, origin: origin, at: origin}
	}
}

// settle reports whether the collision is solved or has failed, and otherwise
// picks the next trial pressure. The jumps are convex in ln P and concave in
// √P. So Newton's method, in the first going down and the second going up,
// does not overshoot, and a trial out of range shows that the solution is too.
func (c *collision) settle() bool {
	left, right := c.wave(0), c.wave(1)
	if c.failure = cmp.Or(left.failure, right.failure); c.failure != "" {
		return true
	}
	closing := c.stars[0].velocity - c.stars[1].velocity
	step := (closing - (left.jump + right.jump)) / (left.slope + right.slope)
	switch {
	case math.Abs(step) < 1e-9:
		c.finish()
		return true
	case step < 0:
		c.pressure *= detmath.Exp(max(step, -8))
	default:
		root := 1 + float64(step/2)
		c.pressure *= root * root
	}
	if c.pressure > maxPressure {
		c.failure = tooViolent
	}
	return c.failure != ""
}

func (c *collision) finish() {
	left, right := c.wave(0), c.wave(1)
	// What mismatch remains goes mostly to the side that yields more easily.
	fromLeft, fromRight := c.stars[0].velocity-left.jump, c.stars[1].velocity+right.jump
	c.velocity = (float64(fromLeft*right.slope) + float64(fromRight*left.slope)) / (left.slope + right.slope)
	fastest := math.Abs(c.velocity)
	for side, before := range c.stars {
		w := c.wave(side)
		c.after[side] = star{
			density:     before.density * detmath.Exp(w.at.lnRho-w.origin.lnRho),
			temperature: before.temperature * detmath.Exp(w.at.lnT-w.origin.lnT),
		}
		if c.after[side].density > maxDensity || c.after[side].temperature > maxTemperature {
			c.failure = tooViolent
		}
		fastest = max(fastest, w.ahead.soundSpeed(), w.behind.soundSpeed())
	}
	if fastest >= lightSpeed {
		c.failure = cmp.Or(c.failure, tooRelativistic)
	}
}
