package sim

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/covey-mesh/covey/workpool/project"
)

// confidence counts how often the bound that audits give is false.
type confidence struct{ runs, fooled, exceeded int }

func (c *confidence) add(r Result) {
	if a := r.Status.Audits; a != nil && a.Cleared > 0 {
		c.runs++
		c.fooled += int(one(r.Wrong > 0))
		c.exceeded += int(one(r.Wrong > a.WrongAtMost))
	}
}

// check allows 5% of runs, and three standard deviations.
func (c *confidence) check(t *testing.T) {
	t.Logf("of %d audited runs with cheats, wrong blocks passed in %d, and more than the stated bound in %d", c.runs, c.fooled, c.exceeded)
	if expected := 0.05 * float64(c.runs); float64(c.exceeded) > expected+3*math.Sqrt(0.95*expected) {
		t.Error("that is not 95% confidence")
	}
}

func TestAuditsCostTheirShare(t *testing.T) {
	t.Parallel()
	for _, volunteers := range []int{2, 5, 12} {
		s := calm(volunteers, 1, 50*time.Millisecond)
		s.Audit, s.Devices[0].Cores = 0.05, 1
		r := run(t, s)
		cost := float64(r.Computations) / float64(s.Blocks)
		if t.Logf("%d volunteers: %.3f computations a block", volunteers, cost); r.Status.State != project.Complete || cost < 1.03 || cost > 1.07 {
			t.Errorf("%+v", r)
		}
	}
}

// The cheats lie about as much as the bound allows, which is when it is most often false.
func TestAuditsBoundWhatCheatsGetPast(t *testing.T) {
	for _, c := range []struct {
		cheats, quorum int
		cheating       float64
	}{{1, 1, 0.12}, {2, 2, 0.12}, {6, 1, 0.1}} {
		t.Run(fmt.Sprintf("%d at quorum %d", c.cheats, c.quorum), func(t *testing.T) {
			var bound confidence
			runAll(t, *firstSeed, *seeds/2, func(seed uint64) Scenario {
				s := calm(c.cheats+c.quorum, c.quorum, 200*time.Millisecond)
				s.Seed, s.Blocks, s.Audit, s.Cheating, s.Devices[0].Cores = seed, 120, 0.2, c.cheating, 1
				for i := range c.cheats {
					s.Devices[1+i].Conduct, s.Devices[1+i].Slowdown = Cheat, 0.01
				}
				return s
			}, bound.add)
			if bound.check(t); bound.fooled == 0 && bound.runs >= 100 {
				t.Error("the cheats never got a block past, so the bound was not tried")
			}
		})
	}
}
