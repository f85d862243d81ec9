package sim

import (
	"fmt"
	"testing"
	"time"

	"github.com/covey-mesh/covey/workpool/project"
)

func run(t *testing.T, s Scenario) Result {
	t.Helper()
	r, err := Run(s)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// calm is a publisher without cores, and equal one-core volunteers that have
// half a minute of work each.
func calm(volunteers, quorum int, blockTime time.Duration) Scenario {
	s := Scenario{
		Blocks: uint64(30*time.Second/blockTime) * uint64(volunteers) / uint64(quorum), BlockTime: blockTime, Quorum: quorum,
		Devices: []Device{{}}, Network: Network{Latency: 50 * time.Millisecond, Jitter: 50 * time.Millisecond},
	}
	for i := range volunteers {
		s.Devices = append(s.Devices, Device{Voter: 1 + i, Cores: 1})
	}
	return s
}

func TestLittleWorkIsWasted(t *testing.T) {
	t.Parallel()
	for _, quorum := range []int{1, 2, 3} {
		for _, volunteers := range []int{2, 3, 5, 12} {
			for _, blockTime := range []time.Duration{50 * time.Millisecond, 500 * time.Millisecond} {
				if volunteers < quorum {
					continue
				}
				s := calm(volunteers, quorum, blockTime)
				r := run(t, s)
				cost := float64(r.Computations) / float64(s.Blocks) / float64(quorum)
				use := float64(30*time.Second) / float64(r.Elapsed)
				name := fmt.Sprintf("quorum %d, %d volunteers, %v blocks: %.3f times the least work, %.2f of the cores' time, %d leases", quorum, volunteers, blockTime, cost, use, r.Leases)
				if t.Log(name); cost > 1.05 || use < 0.88 {
					t.Error("that is wasteful")
				}
			}
		}
	}
}

func TestOthersTakeOver(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*Device)
		most   time.Duration
	}{
		"killed":    {func(d *Device) { d.Outages = []Outage{{At: 20 * time.Second}} }, 41 * time.Second},
		"frozen":    {func(d *Device) { d.Outages = []Outage{{At: 29 * time.Second, Cause: Unplugged}} }, 36 * time.Second},
		"very slow": {func(d *Device) { d.Slowdown = 1000 }, 63 * time.Second},
		"hoarding":  {func(d *Device) { d.Conduct = Hoarder }, 63 * time.Second},
	} {
		s := calm(2, 1, 100*time.Millisecond)
		c.change(&s.Devices[2])
		if r := run(t, s); r.Elapsed > c.most {
			t.Errorf("with one of two volunteers %s, the project took %v", name, r.Elapsed)
		}
	}
}

func TestLoneNodeRules(t *testing.T) {
	t.Parallel()
	for quorum := 1; quorum <= 3; quorum++ {
		r := run(t, Scenario{Blocks: 500, BlockTime: 20 * time.Millisecond, Quorum: quorum, Devices: []Device{{Cores: 2}}})
		ruled := uint64(min(quorum-1, 1) * 500)
		if s := r.Status; s.State != project.Complete || s.Ruled != ruled || r.Computations != 500*quorum || s.Computed != uint64(r.Computations) {
			t.Errorf("quorum %d: %+v", quorum, r)
		}
	}
}

func TestPublisherLeavesBlocksToAQuorum(t *testing.T) {
	t.Parallel()
	s := calm(1, 2, 100*time.Millisecond)
	s.Devices[0].Cores = 8
	if r := run(t, s); r.Status.Ruled > 0 {
		t.Errorf("the publisher ruled on %d blocks that a slower voter could verify", r.Status.Ruled)
	}
}

func TestPublisherSettlesMismatches(t *testing.T) {
	t.Parallel()
	s := calm(1, 2, 100*time.Millisecond)
	s.Devices[0].Cores, s.Devices[1].Conduct = 1, Liar
	if r := run(t, s); r.Status.Ruled != s.Blocks || r.Status.Mismatched != s.Blocks {
		t.Errorf("%+v", r)
	}
}
