package whitedwarf

const (
	// unknowns counts the mass fractions that a step solves for: all but silicon's.
	unknowns = silicon
	stages   = 6
	// nudge is the change in ln T over which the rates are differenced.
	nudge = 1e-7
)

// RODAS (Hairer & Wanner, Solving Ordinary Differential Equations II) is an
// L-stable Rosenbrock method of order 4, with an error estimate of order 3.
// Each stage evaluates the network at a mix of the earlier stages' changes, and
// feeds another mix of them into its linear system.
const rodasGamma = 0.25

var rodas = [stages]struct{ at, feed [stages - 1]float64 }{
	{},
	{[5]float64{1.544}, [5]float64{-5.6688}},
	{[5]float64{0.9466785280815826, 0.2557011698983284}, [5]float64{-2.430093356833875, -0.2063599157091915}},
	{
		[5]float64{3.314825187068521, 2.896124015972201, 0.9986419139977817},
		[5]float64{-0.1073529058151375, -9.594562251023355, -20.47028614809616},
	},
	{
		[5]float64{1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950},
		[5]float64{7.496443313967647, -10.24680431464352, -33.99990352819905, 11.70890893206160},
	},
	{
		[5]float64{1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950, 1},
		[5]float64{8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136, -6.058818238834054},
	},
}

// A stepper takes Rosenbrock steps for a zone in each lane. It is the formulas'
// arguments, wired so that one's outputs are the next one's inputs.
type stepper struct {
	carried
	isochore  isochoreArgs
	nudged    reactionRatesArgs
	linearize linearizeArgs
	stages    [stages]stage
	judge     judgeStepArgs
}

type stage struct {
	heat  heatArgs
	rates reactionRatesArgs
	solve solveStageArgs
}

// carried has the columns that last from one step to the next.
type carried struct {
	x                                   [isotopes][]float64
	rho, lnRho, lnT, coulomb, screening []float64
	budget                              []float64 // thermal less binding energy
	duration, left                      []float64
	length, ideal                       []float64 // of the next step, and in hindsight of the last one taken
	wasOpen                             []float64 // whether the link to nickel was open, or -1 before the first step
	all                                 [][]float64
}

func newStepper(lanes int, tolerance float64) *stepper {
	s, c := &stepper{}, &columns{lanes: lanes}
	c.fill(s.x[:])
	s.all = append(s.all, s.x[:]...)
	for _, column := range []*[]float64{
		&s.rho, &s.lnRho, &s.lnT, &s.budget, &s.coulomb, &s.screening, &s.duration, &s.left, &s.length, &s.ideal, &s.wasOpen,
	} {
		*column = c.next()
		s.all = append(s.all, *column)
	}
	s.wireFirstStage(c)
	s.wireLaterStages(c)
	last := &s.stages[stages-1]
	s.judge = judgeStepArgs{
		x: s.x, lnT: s.lnT, last: last.solve.change, stageX: last.heat.x, stageLnT: last.heat.lnT, warming: last.heat.warming,
		open: s.stages[0].heat.open, tolerance: tolerance, step: s.length, left: s.left, duration: s.duration, ideal: s.ideal,
	}
	return s
}

// The first stage is at the start of the step, whose temperature it refines.
func (s *stepper) wireFirstStage(c *columns) {
	s.isochore = isochoreArgs{lnT: s.lnT, lnRho: s.lnRho, table: electronTable(), cell: c.next()}
	c.fill(s.isochore.electrons[:])
	first, zeros := &s.stages[0], c.next()
	first.heat = heatArgs{
		start: s.x, startLnT: s.lnT, lnRho: s.lnRho, coulomb: s.coulomb, budget: s.budget,
		electrons: s.isochore.electrons, cell: s.isochore.cell, x: s.x, lnT: s.lnT, charges: c.next(), open: c.next(),
	}
	c.fill(first.heat.warming[:])
	for i := range first.heat.changes {
		first.heat.changes[i], first.heat.startWarming[i%unknowns] = zeros, zeros
	}
	first.rates = reactionRatesArgs{
		rho: s.rho, lnRho: s.lnRho, lnT: s.lnT, charges: first.heat.charges, screening: s.screening, open: first.heat.open,
	}
	c.fill(first.rates.k[:])
	c.fill(first.rates.byCharges[:])
	s.nudged = first.rates
	s.nudged.nudge = nudge
	c.fill(s.nudged.k[:])
	s.linearize = linearizeArgs{
		x: s.x, k: first.rates.k, nudged: s.nudged.k, warming: first.heat.warming, byCharges: first.rates.byCharges,
		nudge: nudge, gamma: rodasGamma, step: s.length, open: first.heat.open, wasOpen: s.wasOpen,
	}
	c.fill(s.linearize.factors[:])
	first.solve = solveStageArgs{x: s.x, k: first.rates.k, factors: s.linearize.factors, changes: first.heat.changes, step: s.length}
	c.fill(first.solve.change[:])
}

// Later stages share columns for their state, and each adds to the changes.
func (s *stepper) wireLaterStages(c *columns) {
	later := s.stages[0]
	h, v := &later.heat, &later.solve
	h.startWarming, h.lnT, h.open = h.warming, c.next(), c.next()
	c.fill(h.x[:])
	c.fill(h.warming[:])
	later.rates.lnT, v.x = h.lnT, h.x
	for i := 1; i < stages; i++ {
		copy(h.changes[(i-1)*unknowns:], v.change[:])
		v.changes = h.changes
		c.fill(v.change[:])
		at, feed := rodas[i].at, rodas[i].feed
		h.w0, h.w1, h.w2, h.w3, h.w4 = at[0], at[1], at[2], at[3], at[4]
		v.w0, v.w1, v.w2, v.w3, v.w4 = feed[0], feed[1], feed[2], feed[3], feed[4]
		s.stages[i] = later
	}
}

// step tries one step in each of the first n lanes.
func (s *stepper) step(n int) {
	isochore(n, &s.isochore)
	for i := range s.stages {
		stage := &s.stages[i]
		heat(n, &stage.heat)
		reactionRates(n, &stage.rates)
		if i == 0 {
			reactionRates(n, &s.nudged)
			linearize(n, &s.linearize)
		}
		solveStage(n, &stage.solve)
	}
	judgeStep(n, &s.judge)
}

func (c *carried) load(lane int, z *zone) {
	for i, x := range z.x {
		c.x[i][lane] = x
	}
	c.rho[lane], c.lnRho[lane], c.lnT[lane] = z.rho, z.lnRho, z.lnT
	_, bound := totals(z.x)
	c.budget[lane], c.coulomb[lane], c.screening[lane] = z.energy-bound, z.coulomb, z.screening
	c.duration[lane], c.left[lane], c.length[lane] = z.duration, z.duration, z.duration
	c.ideal[lane], c.wasOpen[lane] = 0, -1
}

func (c *carried) unload(lane int, z *zone) {
	for i := range z.x {
		z.x[i] = c.x[i][lane]
	}
	z.lnT = c.lnT[lane]
}

func (c *carried) move(to, from int) {
	for _, column := range c.all {
		column[to] = column[from]
	}
}
