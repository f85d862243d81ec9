package sim

import (
	"math/rand/v2"
	"time"
)

// Random returns a scenario with a random mix of faults, in which enough honest
// voters stay on for promise 1 to apply.
func Random(seed uint64) Scenario {
	rng := rand.New(rand.NewPCG(seed, 2))
	upTo := func(d time.Duration) time.Duration { return 1 + time.Duration(rng.Int64N(int64(d))) }
	s := Scenario{
		Seed: seed, Blocks: 1 + rng.Uint64N(150), BlockTime: upTo(300 * time.Millisecond), Quorum: 1 + rng.IntN(3),
		Network: Network{
			Latency: upTo(200 * time.Millisecond), Jitter: upTo(500 * time.Millisecond),
			Loss: 0.4 * rng.Float64(), Repeat: 0.2 * rng.Float64(),
			SplitAt: upTo(5 * time.Second), SplitFor: time.Duration(rng.IntN(2)) * upTo(15*time.Second),
		},
	}
	add := func(voter, cores int, conduct Conduct, mayLeave bool) {
		d := Device{Voter: voter, Cores: cores, Conduct: conduct, Slowdown: 0.25 + 3*rng.Float64(), Drift: 0.25 + 3*rng.Float64()}
		at := 200 * time.Millisecond
		for range rng.IntN(3) {
			o := Outage{At: at + upTo(4*time.Second), For: upTo(5 * time.Second), Silent: rng.IntN(2) == 0}
			d.Outages, at = append(d.Outages, o), o.At+o.For+200*time.Millisecond
		}
		if mayLeave && rng.IntN(2) == 0 {
			d.Outages = append(d.Outages, Outage{At: at + upTo(4*time.Second), Silent: rng.IntN(2) == 0})
		}
		s.Devices = append(s.Devices, d)
	}
	add(0, rng.IntN(3), Honest, true)
	for voter := 1; voter <= s.Quorum; voter++ {
		add(voter, 1+rng.IntN(2), Honest, false)
	}
	for range rng.IntN(4) {
		add(1+rng.IntN(s.Quorum+2), rng.IntN(3), Honest, true)
	}
	// Usually too few liars for a quorum, on any number of devices; sometimes
	// enough, which brings disputes and rulings.
	liars := s.Quorum - 1
	if rng.IntN(4) == 0 {
		liars++
	}
	for voter := range liars {
		for range 1 + rng.IntN(3) {
			add(100+voter, 1+rng.IntN(2), []Conduct{Liar, Liar, Forger}[rng.IntN(3)], true)
		}
	}
	for range max(0, rng.IntN(8)-4) {
		add(1+rng.IntN(8), 1, Hoarder, true)
	}
	if rng.IntN(3) == 0 {
		s.Blocks, s.Rounds = 6+s.Blocks/8, 2+rng.IntN(5)
	}
	return s
}
