package whitedwarf

// The isotopes, in the order of formulas/network.go.
const (
	carbon = iota
	oxygen
	neon
	magnesium
	nickel
	helium
	silicon
	isotopes
)

const (
	// tolerance is the relative error allowed in one step.
	tolerance = 1e-3
	// maxSteps bounds the steps, taken or rejected, for one zone.
	maxSteps = 20_000
	// burnLanes is how many zones burn together: whole vectors, but not a power
	// of two, so that columns spread over the cache.
	burnLanes = 56
)

// A zone is matter that burns at a fixed density, heated by its own reactions.
type zone struct {
	point
	rho                float64
	x                  [isotopes]float64 // mass fractions
	energy             float64           // thermal, in erg/g, at the start
	coulomb, screening float64           // 1 or 0
	duration           float64

	steps    int
	finished bool
}

// burn takes zones to the end of their durations. A lane whose zone is done
// gets the next, so slow zones hold up no others.
func burn(zones []*zone, tolerance float64) {
	if len(zones) == 0 {
		return
	}
	s := newStepper(min(len(zones), burnLanes), tolerance)
	active := make([]*zone, 0, burnLanes)
	for len(zones) > 0 || len(active) > 0 {
		for ; len(active) < burnLanes && len(zones) > 0; zones = zones[1:] {
			s.load(len(active), zones[0])
			active = append(active, zones[0])
		}
		s.step(len(active))
		for lane := len(active) - 1; lane >= 0; lane-- {
			z := active[lane]
			z.steps++
			if z.finished = s.left[lane] == 0; z.finished || z.steps == maxSteps {
				s.unload(lane, z)
				last := len(active) - 1
				s.move(lane, last)
				active[lane], active = active[last], active[:last]
			}
		}
	}
}
