package main

import "github.com/covey-mesh/covey/kernels/lanes/formula"

// The isotopes of the iso7 network (Timmes, Hoffman & Woosley 2000), in the
// order of elimination. Silicon is last: it follows from conservation of mass.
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

var (
	// Each charge is half the mass number.
	massNumber = [isotopes]float64{carbon: 12, oxygen: 16, neon: 20, magnesium: 24, nickel: 56, helium: 4, silicon: 28}
	bindingMeV = [isotopes]float64{
		carbon: 92.16294, oxygen: 127.62093, neon: 160.64788, magnesium: 198.25790,
		nickel: 484.00300, helium: 28.29603, silicon: 236.53790,
	}
)

// The links of the network. Those before carbonCarbon run both ways.
const (
	tripleAlpha = iota
	carbonAlpha
	oxygenAlpha
	neonAlpha
	magnesiumAlpha
	siliconToNickel
	carbonCarbon
	carbonOxygen
	oxygenOxygen
	links
	// reverse+link is where the rate coefficients hold a link's reverse.
	reverse      = links
	coefficients = reverse + carbonCarbon
)

// network gives the powers of the abundances in each link's forward flow, the
// nuclei that it makes and uses, and the isotope whose break-up reverses it.
var network = [links]struct {
	powers  [isotopes]int
	change  [isotopes]float64
	product int
}{
	tripleAlpha:     {[isotopes]int{helium: 3}, [isotopes]float64{helium: -3, carbon: 1}, carbon},
	carbonAlpha:     {[isotopes]int{helium: 1, carbon: 1}, [isotopes]float64{helium: -1, carbon: -1, oxygen: 1}, oxygen},
	oxygenAlpha:     {[isotopes]int{helium: 1, oxygen: 1}, [isotopes]float64{helium: -1, oxygen: -1, neon: 1}, neon},
	neonAlpha:       {[isotopes]int{helium: 1, neon: 1}, [isotopes]float64{helium: -1, neon: -1, magnesium: 1}, magnesium},
	magnesiumAlpha:  {[isotopes]int{helium: 1, magnesium: 1}, [isotopes]float64{helium: -1, magnesium: -1, silicon: 1}, silicon},
	siliconToNickel: {[isotopes]int{helium: 4, silicon: 1}, [isotopes]float64{helium: -7, silicon: -1, nickel: 1}, nickel},
	carbonCarbon:    {powers: [isotopes]int{carbon: 2}, change: [isotopes]float64{carbon: -2, neon: 1, helium: 1}},
	carbonOxygen: {
		powers: [isotopes]int{carbon: 1, oxygen: 1},
		change: [isotopes]float64{carbon: -1, oxygen: -1, magnesium: 0.5, helium: 0.5, silicon: 0.5},
	},
	oxygenOxygen: {powers: [isotopes]int{oxygen: 2}, change: [isotopes]float64{oxygen: -2, silicon: 1, helium: 1}},
}

// A property is an amount per gram of each isotope.
type property func(isotope int) float64

func moles(i int) float64   { return 1 / massNumber[i] }
func binding(i int) float64 { return 9.648533e17 * bindingMeV[i] / massNumber[i] }

// charges is (Z² + Z)/A, which sets the strength of weak screening.
func charges(i int) float64 { return float64((massNumber[i] + 2) / 4) }

// of averages the property over mass fractions x.
func (p property) of(x []float) (sum float) {
	for i := range x {
		sum = sum.Add(x[i].Mul(p(i)))
	}
	return sum
}

// overSilicon is the gain when silicon turns into isotope i.
func (p property) overSilicon(i int) float64 { return p(i) - p(silicon) }

// makesNickel is where iso7 opens its link from silicon to nickel.
func makesNickel(x []float, lnT float) formula.Condition {
	const ln2500MK = 21.639556568820566
	return lnT.Greater(ln2500MK).And(property(moles).of(x[:oxygen+1]).AtMost(0.004))
}

// monomial returns the product of the molar abundances to some powers.
func monomial(x []float, powers [isotopes]int) float {
	product := formula.Const(1)
	for i, n := range powers {
		product = product.Mul(power(x[i].Mul(moles(i)), n))
	}
	return product
}

// A flow is a link's net rate in mol/g/s, with its partial derivatives.
type flow struct {
	net, byForward, byReverse float
	byFraction                [isotopes]float
}

func flowOf(link int, x, k []float) (f flow) {
	l := network[link]
	f.byForward = monomial(x, l.powers)
	f.net = k[link].Mul(f.byForward)
	for i, n := range l.powers {
		if n > 0 {
			lowered := l.powers
			lowered[i]--
			f.byFraction[i] = k[link].Mul(monomial(x, lowered)).Mul(float64(n) * moles(i))
		}
	}
	if link >= carbonCarbon {
		return f
	}
	rate, product := k[reverse+link], x[l.product].Mul(moles(l.product))
	f.byReverse = product.Neg()
	if link == siliconToNickel {
		// Nickel breaks up as the inverse cube of helium, up to a cap.
		const fastest = 1e10
		perHelium := inverse(x[helium].Max(1e-30))
		scarcity := power(perHelium.Mul(massNumber[helium]), 3)
		rate = rate.Mul(scarcity)
		f.byReverse = rate.Less(fastest).Select(f.byReverse.Mul(scarcity), 0)
		f.byFraction[helium] = f.byFraction[helium].Sub(f.byReverse.Mul(k[reverse+link]).Mul(perHelium).Mul(3))
		rate = rate.Min(fastest)
	}
	f.net = f.net.Sub(rate.Mul(product))
	f.byFraction[l.product] = rate.Mul(-moles(l.product))
	return f
}

// gains turns a flow through each link into changes of the mass fractions
// other than silicon's.
func gains(through func(link int) float) []float {
	sums := make([]float, silicon)
	for link, l := range network {
		flow := through(link)
		for i := range sums {
			if l.change[i] != 0 {
				sums[i] = sums[i].Add(flow.Mul(l.change[i] * massNumber[i]))
			}
		}
	}
	return sums
}

func totals(f *formula.Func) {
	x := f.Ins("x", isotopes)
	f.Out("ions", property(moles).of(x))
	f.Out("bound", property(binding).of(x))
}
