package main

import (
	"encoding/binary"
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"
)

var update = flag.Bool("update", false, "write electrons.bin")

const (
	lightSpeed   = 2.99792458e10
	planck       = 6.62607015e-27
	electronMass = 9.1093837e-28
	restEnergy   = electronMass * lightSpeed * lightSpeed
	compton      = planck / (electronMass * lightSpeed)
	statesPerCC  = 8 * math.Pi / (compton * compton * compton)
)

var gaussNodes, gaussWeights = func() (nodes, weights [16]float64) {
	quad.Legendre{}.FixedLocations(nodes[:], weights[:], 0, 1)
	return
}()

// fermiGas integrates over momentum for the number density and pressure of one
// species. kT and the chemical potential mu, less rest mass, are in units of mc².
func fermiGas(mu, kT float64) (number, pressure float64) {
	momentum := func(energy float64) float64 { return math.Sqrt(energy * (energy + 2)) }
	// Panels are a few kT wide around the Fermi surface, and halve toward zero.
	var edges []float64
	for _, d := range []float64{-44, -28, -16, -8, -3, 0, 3, 8, 16, 28, 44, 60} {
		if energy := max(mu, 0) + d*kT; energy > 0 {
			edges = append(edges, momentum(energy))
		}
	}
	for edges[0] > momentum(kT)/4 && len(edges) < 24 {
		edges = slices.Insert(edges, 0, edges[0]/2)
	}
	from := 0.0
	for _, to := range edges {
		for i, node := range gaussNodes {
			p := from + node*(to-from)
			gamma := math.Sqrt(1 + p*p)
			states := gaussWeights[i] * (to - from) * p * p / (math.Exp((p*p/(1+gamma)-mu)/kT) + 1)
			number += states
			pressure += states * p * p / (3 * gamma)
		}
		from = to
	}
	return statesPerCC * number, statesPerCC * restEnergy * pressure
}

// exactFreeEnergy is what the table approximates. It is stationary in the
// chemical potential, so an error in that is squared.
func exactFreeEnergy(lnRho, lnT float64) float64 {
	rho, kT := math.Exp(lnRho), boltzmann*math.Exp(lnT)/restEnergy
	net := rho * avogadro / 2
	low, high := -1.0, math.Cbrt(3*net/statesPerCC)
	var mu, pressure float64
	for range 52 {
		mu = (low + high) / 2
		electrons, pElectrons := fermiGas(mu, kT)
		positrons, pPositrons := fermiGas(-mu-2, kT)
		pressure = pElectrons + pPositrons
		if electrons-positrons < net {
			low = mu
		} else {
			high = mu
		}
	}
	return (mu*restEnergy*net - pressure) / rho
}

// exactCoefficient turns the values at nearby nodes into the coefficient of the
// spline through them, by the series 1 - δ²/4 + 13δ⁴/240 - 11δ⁶/960.
func exactCoefficient(i, j int, node func(i, j int) float64) float64 {
	filter := func(f func(offset int) float64) float64 {
		centre := f(0)
		second := func(k int) float64 { return (f(k) - centre) + (f(-k) - centre) }
		return centre + (-613*second(1)+118*second(2)-11*second(3))/960
	}
	return filter(func(di int) float64 {
		return filter(func(dj int) float64 { return node(i+di-2, j+dj-2) })
	})
}

func (a axis) node(i int) float64 { return a.from + float64(i)/a.perUnit }

func TestTableHoldsTheFermiIntegrals(t *testing.T) {
	nodes := map[[2]int]float64{}
	node := func(i, j int) float64 {
		f, ok := nodes[[2]int{i, j}]
		if !ok {
			f = exactFreeEnergy(densityAxis.node(i), temperatureAxis.node(j))
			nodes[[2]int{i, j}] = f
		}
		return f
	}
	const path = "../electrons.bin"
	rows := densityAxis.cells + order - 1
	if *update {
		var table []byte
		for n := range rows * rowLength {
			table = binary.LittleEndian.AppendUint64(table, math.Float64bits(exactCoefficient(n/rowLength, n%rowLength, node)))
		}
		if err := os.WriteFile(path, table, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	table, err := os.ReadFile(path)
	if err != nil || len(table) != 8*rows*rowLength {
		t.Fatalf("the table has %d bytes, want %d (%v)", len(table), 8*rows*rowLength, err)
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 30 {
		i, j := random.IntN(rows), random.IntN(rowLength)
		got := math.Float64frombits(binary.LittleEndian.Uint64(table[8*(i*rowLength+j):]))
		if want := exactCoefficient(i, j, node); !(math.Abs(got/want-1) < 1e-11) {
			t.Errorf("coefficient (%d, %d) is %v, want %v", i, j, got, want)
		}
	}
}
