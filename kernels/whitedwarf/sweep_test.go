package whitedwarf

import (
	"maps"
	"math"
	"math/rand/v2"
	"testing"
)

func randomCarbon(r *rand.Rand) float64 { return []float64{0, 0.5, 1, r.Float64()}[r.IntN(4)] }

// A span bounds the stars of a sweep.
type span struct{ least, most star }

var (
	plausible  = span{star{1e5, 1e6, 1e-3}, star{3e9, 5e9, 2e9}}
	wholeRange = span{star{minDensity, minTemperature, 1}, star{maxDensity, maxTemperature, 0.99 * lightSpeed}}
)

func (s span) draw(r *rand.Rand) star {
	speed := []float64{0, logUniform(r, s.least.velocity, s.most.velocity), 2e9 * r.Float64(), 1e9 * r.Float64()}[r.IntN(4)]
	return star{
		logUniform(r, s.least.density, s.most.density), logUniform(r, s.least.temperature, s.most.temperature),
		speed * float64(2*r.IntN(2)-1),
	}
}

func (s span) sweep(count int) (rows []row) {
	r := rand.New(rand.NewPCG(3, 3))
	for i := range count {
		left, right := s.draw(r), s.draw(r)
		switch i % 5 {
		case 0:
			right = star{left.density, left.temperature, -left.velocity}
		case 1: // nearly equal pressures make the weakest waves
			right.density, right.temperature = left.density*(1+logUniform(r, 1e-15, 1e-2)), left.temperature
		}
		rows = append(rows, unequal(left, right).with("carbon", randomCarbon(r)).with("coulomb", r.IntN(4) > 0).with("screening", r.IntN(4) > 0))
	}
	return rows
}

func (r row) star(side int) star {
	names := sideNames[3*side:]
	return star{r[names[0]].(float64), r[names[1]].(float64), r[names[2]].(float64)}
}

// between returns a copy of the row with other stars.
func (r row) between(left, right star) row {
	other := maps.Clone(r)
	maps.Copy(other, unequal(left, right))
	return other
}

// checkWaves checks a solution against the equation of state and the shock conditions.
func checkWaves(t *testing.T, r row, got result) {
	x, coulomb := [isotopes]float64{carbon: r["carbon"].(float64), oxygen: 1 - r["carbon"].(float64)}, r["coulomb"].(bool)
	for side, after := range []star{{got.rhoLeft, got.tLeft, got.u}, {got.rhoRight, got.tRight, got.u}} {
		before := r.star(side)
		ahead, behind := stateAt(before.density, before.temperature, x, coulomb), stateAt(after.density, after.temperature, x, coulomb)
		near(t, "the pressure behind a wave", behind.p, got.p, 1e-4)
		if got.p > 1.01*ahead.p {
			squeeze := 1/before.density - 1/after.density
			near(t, "the shock's energy", behind.e-ahead.e, (got.p+ahead.p)/2*squeeze, 1e-5)
			near(t, "the shock's velocity", (after.velocity-before.velocity)*float64(2*side-1), math.Sqrt((got.p-ahead.p)*squeeze), 1e-5)
		}
	}
}

func TestEveryTaskIsSolvedOrOutOfRange(t *testing.T) {
	for s, count := range map[span]int{plausible: 30_000, wholeRange: 10_000} {
		rows, solved := s.sweep(count), 0
		for i, got := range compute(rows...) {
			switch got.failure {
			case "":
				solved++
				checkWaves(t, rows[i], got)
				if !(0 <= got.carbonBurned && got.carbonBurned <= 1 && 0 <= got.nickel && got.nickel <= 1) {
					t.Error("a share is not from 0 to 1")
				}
			case tooThin, tooCold:
			default:
				if s == plausible || got.failure == failedToConverge || got.failure == burnFailed {
					t.Error("the task failed")
				}
			}
			if t.Failed() {
				t.Fatalf("%v gives %+v", rows[i], got)
			}
		}
		if solved < count/2 {
			t.Errorf("only %d of %d tasks were solved", solved, count)
		}
	}
}

// Closing faster cures a rarefaction's error, and must first do so at the very edge of the range.
func TestRarefactionsFailOnlyBeyondTheEdgeOfTheRange(t *testing.T) {
	rows, failures := plausible.sweep(1000), map[string]int{}
	for i, got := range compute(rows...) {
		if got.failure == "" {
			continue
		}
		failures[got.failure]++
		var edge result
		left, right := rows[i].star(0), rows[i].star(1)
		for failing, passing := left.velocity, right.velocity+4e9; passing-failing > 10; {
			left.velocity = (failing + passing) / 2
			if got := rows[i].between(left, right).with("burn_time", 0.0).compute(); got.failure == "" {
				passing, edge = left.velocity, got
			} else {
				failing = left.velocity
			}
		}
		near(t, "the margin", min(edge.rhoLeft/minDensity, edge.rhoRight/minDensity, edge.tLeft/minTemperature, edge.tRight/minTemperature), 1, 1e-3)
	}
	if failures[tooThin] == 0 || failures[tooCold] == 0 {
		t.Errorf("the sweep met only %v", failures)
	}
}

func TestMirrorImagesGiveTheSameBits(t *testing.T) {
	rows := plausible.sweep(3000)
	var mirrored []row
	for _, r := range rows {
		left, right := r.star(1), r.star(0)
		left.velocity, right.velocity = -left.velocity, -right.velocity
		mirrored = append(mirrored, r.between(left, right))
	}
	want := compute(rows...)
	for i, got := range compute(mirrored...) {
		got.u, got.rhoLeft, got.rhoRight, got.tLeft, got.tRight = -got.u, got.rhoRight, got.rhoLeft, got.tRight, got.tLeft
		if got != want[i] && (got.failure == "" || want[i].failure == "") {
			t.Fatalf("%v gives %+v, but in a mirror %+v", rows[i], want[i], got)
		}
	}
}

func TestAMovingObserverSeesTheSameCollision(t *testing.T) {
	const boost = 7.3e8
	rows := plausible.sweep(3000)
	var boosted []row
	for _, r := range rows {
		left, right := r.star(0), r.star(1)
		left.velocity, right.velocity = left.velocity+boost, right.velocity+boost
		boosted = append(boosted, r.between(left, right))
	}
	still := compute(rows...)
	for i, got := range compute(boosted...) {
		want := still[i]
		if want.failure == "" {
			want.u += boost
		}
		matches(t, got, want, 1e-6)
		near(t, "1 + carbon_burned", 1+got.carbonBurned, 1+want.carbonBurned, 1e-3)
		near(t, "1 + nickel", 1+got.nickel, 1+want.nickel, 1e-3)
		if t.Failed() || got.outcome != want.outcome || got.failure != want.failure {
			t.Fatalf("%v gives %+v, but in motion %+v", rows[i], still[i], got)
		}
	}
}
