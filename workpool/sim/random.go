package sim

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
)

// The voters of a random scenario. Those from 1 to the quorum are honest, stay, and are never revoked.
const (
	founder = 0
	// A publisher that is not the founder.
	publisher = 50
	// The steward invited the deputy, who is one too.
	steward, deputy = 60, 61
	// Honest devices join on the one open invite, and liars on the other.
	openInvite, sybilInvite = 70, 71
	firstLiar               = 100
	firstPest               = 200
)

// mixer builds a scenario.
type mixer struct {
	Scenario
	rng *rand.Rand
}

func (x *mixer) oneIn(n int) bool { return x.rng.IntN(n) == 0 }

func (x *mixer) upTo(d time.Duration) time.Duration { return 1 + time.Duration(x.rng.Int64N(int64(d))) }

func pick[T any](x *mixer, from ...T) T { return from[x.rng.IntN(len(from))] }

// Random returns a scenario with a random mix of faults, in which enough honest
// voters stay on, and within reach of each other, for promise 1 to apply.
func Random(seed uint64) Scenario {
	x := &mixer{Scenario{Seed: seed}, rand.New(rand.NewPCG(seed, 2))}
	x.mixProject()
	x.mixHonest()
	x.mixDishonest()
	x.mixRevocations()
	x.mixCopies()
	x.mixOutages()
	x.mixNetwork()
	return x.Scenario
}

func (x *mixer) mixProject() {
	x.Blocks, x.BlockTime, x.Quorum = 1+x.rng.Uint64N(100), x.upTo(300*time.Millisecond), 1+x.rng.IntN(3)
	if x.oneIn(4) {
		x.Blocks, x.Rounds = 6+x.Blocks/12, 2+x.rng.IntN(3)
	} else if x.oneIn(4) {
		x.Additions = []time.Duration{x.upTo(5 * time.Second), x.upTo(20 * time.Second)}
	}
	if x.oneIn(3) {
		x.SideBlocks = 1 + x.rng.Uint64N(6)
	}
	if x.oneIn(2) {
		x.Audit, x.Crowd = pick(x, 0.01, 0.05, 0.05, 0.3, 1), x.oneIn(3)
		x.Sabotage = x.Rounds == 0 && x.oneIn(3)
	}
	x.Large, x.Failing, x.Cheating = x.oneIn(3), !x.oneIn(3), pick(x, 0.03, 0.1, 0.5)
	x.Invites = map[int]Invite{
		steward: {record.Steward, founder}, deputy: {record.Steward, steward},
		openInvite: {record.Open, founder}, sybilInvite: {record.Open, pick(x, founder, steward)},
	}
}

func (x *mixer) add(voter, cores int, conduct Conduct) {
	d := Device{Voter: voter, Cores: cores, Conduct: conduct, Slowdown: 0.25 + 3*x.rng.Float64(), Drift: 0.25 + 3*x.rng.Float64()}
	if x.oneIn(8) {
		d.Flaky = 0.1
	}
	// The first two hold the project from the start.
	if len(x.Devices) >= 2 && x.oneIn(6) {
		d.Joins = x.upTo(5 * time.Second)
	}
	if _, known := x.Invites[voter]; !known && voter > x.Quorum {
		x.Invites[voter] = Invite{By: pick(x, founder, steward, deputy)}
	}
	x.Devices = append(x.Devices, d)
}

// needed reports whether promise 1 rests on a device.
func (x *mixer) needed(device int) bool { return 1 <= device && device <= x.Quorum }

func (x *mixer) mixHonest() {
	x.add(pick(x, founder, publisher), pick(x, 0, 1, 1, 2, 2), Honest)
	for voter := 1; voter <= x.Quorum; voter++ {
		if x.Crowd && !x.oneIn(3) {
			x.add(openInvite, 1+x.rng.IntN(2), Honest)
		} else {
			x.add(voter, 1+x.rng.IntN(2), Honest)
		}
	}
	for range x.rng.IntN(3) {
		x.add(pick(x, 1, x.Quorum+1, x.Quorum+2, openInvite), x.rng.IntN(3), Honest)
	}
	if x.oneIn(10) {
		voter := pick(x, 1, x.Quorum+1)
		for range 4 {
			x.add(voter, 1, Honest)
		}
	}
}

func (x *mixer) mixDishonest() {
	// Usually too few liars for a quorum, on any number of devices. Enough bring disputes, rulings and exclusions.
	liars := x.Quorum - 1
	if x.oneIn(3) || x.Audit > 0 && x.oneIn(2) {
		liars += pick(x, 1, 1, 2)
	}
	conducts := pick(x, []Conduct{Liar, Liar, Forger}, []Conduct{Cheat}, []Conduct{Liar, Cheat, Forger})
	for i := range liars {
		voter := firstLiar + i
		if x.Crowd && !x.oneIn(3) {
			voter = sybilInvite
		} else if i == 0 && x.Devices[0].Voter == publisher && x.oneIn(10) {
			voter = publisher
		}
		for range pick(x, 1, 1, 1, 2) {
			x.add(voter, 1+x.rng.IntN(2), pick(x, conducts...))
		}
	}
	if !x.Crowd && x.oneIn(8) {
		for range min(x.Quorum, 2) {
			x.add(sybilInvite, 1, Forger)
		}
	}
	for i, conduct := range []Conduct{Hoarder, Hoarder, Replayer, Flooder} {
		if x.oneIn(7) {
			x.add(pick(x, 1, firstPest+i), 1, conduct)
		}
	}
	if x.Large && x.oneIn(2) {
		x.add(firstPest+9, 2, Withholder)
	}
}

func (x *mixer) mixRevocations() {
	if x.rng.IntN(5) >= 2 {
		return
	}
	revokers := []int{0}
	if x.Devices[0].Voter != founder {
		revokers[0] = len(x.Devices)
		x.add(founder, x.rng.IntN(2), Honest)
	}
	for _, voter := range []int{steward, deputy} {
		if x.rng.IntN(5) < 2 {
			revokers = append(revokers, len(x.Devices))
			x.add(voter, 1, pick(x, Honest, Cheat))
		}
	}
	for range 1 + x.rng.IntN(3) {
		v := Revocation{By: pick(x, revokers...), At: x.upTo(8 * time.Second), Patient: x.oneIn(3), Careless: x.oneIn(6)}
		by := x.Devices[v.By]
		if v.Voter = x.below(by.Voter); v.Voter == founder {
			continue
		}
		if by.Conduct != Honest {
			// It takes revenge for its own revocation, on what is finished.
			v.Patient, v.Careless = true, true
			x.Revocations = append(x.Revocations, Revocation{By: revokers[0], Voter: pick(x, steward, by.Voter), At: x.upTo(v.At), Patient: true})
		}
		if x.Revocations = append(x.Revocations, v); x.oneIn(3) {
			x.Revocations = append(x.Revocations, Revocation{By: revokers[0], Voter: v.Voter, At: x.upTo(12 * time.Second), Patient: x.oneIn(2)})
		}
	}
	if len(revokers) > 1 && x.oneIn(3) {
		d, at := &x.Devices[revokers[1]], x.upTo(4*time.Second)
		d.Conduct, d.Cancels = Cheat, at+x.upTo(2*time.Second)
		x.Revocations = append(x.Revocations, Revocation{By: revokers[0], Voter: d.Voter, At: at})
	}
	if len(revokers) > 1 && x.oneIn(3) {
		x.Revocations = append(x.Revocations, Revocation{By: revokers[1], Voter: 1, At: x.upTo(3 * time.Second)}) // which is not below it
	}
}

// below picks a voter that an ancestor may revoke and promise 1 can spare, or else returns the founder.
func (x *mixer) below(ancestor int) int {
	var voters []int
	for _, d := range x.Devices {
		for v := d.Voter; v > x.Quorum && v != openInvite; v = x.Invites[v].By {
			if x.Invites[v].By == ancestor {
				voters = append(voters, d.Voter)
			}
		}
	}
	if voters == nil {
		return founder
	}
	return pick(x, voters...)
}

// mixCopies never copies the second device, which all can reach in the end: copies of one node cannot connect.
func (x *mixer) mixCopies() {
	if of := pick(x, 0, x.rng.IntN(len(x.Devices))); of != 1 && x.oneIn(3) {
		d := x.Devices[of]
		d.Copy, d.Of, d.Joins, d.Cores = true, of, d.Joins+x.upTo(3*time.Second), max(1, d.Cores)
		x.Devices = append(x.Devices, d)
	}
}

func (x *mixer) mixOutages() {
	rolling, turn := x.oneIn(6), time.Duration(0)
	for i := range x.Devices {
		d := &x.Devices[i]
		free := d.Joins
		add := func(cause Cause, wait, length time.Duration) {
			o := Outage{cause, free + 2*lastBreath + wait, length}
			d.Outages, free = append(d.Outages, o), o.At+o.For
		}
		if rolling {
			add(Killed, max(0, turn-free), x.upTo(time.Second/2))
			turn = free
		}
		for range x.rng.IntN(3) {
			add(pick(x, Killed, Killed, Unplugged, Frozen, Asleep, DiskFull), x.upTo(3*time.Second), x.upTo(pick[time.Duration](x, 2, 5, 12)*time.Second))
		}
		revokes := slices.ContainsFunc(x.Revocations, func(v Revocation) bool { return v.By == i })
		if !x.needed(i) && x.oneIn(3) && (!revokes || x.oneIn(2)) {
			add(pick(x, Killed, Unplugged), x.upTo(3*time.Second), 0)
		}
	}
}

func (x *mixer) mixNetwork() {
	x.Network = Network{Latency: x.upTo(200 * time.Millisecond), Jitter: x.upTo(500 * time.Millisecond), Loss: 0.4 * x.rng.Float64(), Repeat: 0.2 * x.rng.Float64()}
	for range pick(x, 0, 0, 1, 1, 2) {
		x.Network.Partitions = append(x.Network.Partitions, Partition{x.upTo(5 * time.Second), x.upTo(15 * time.Second), x.rng.Uint64()})
	}
	if x.oneIn(3) {
		reachable := x.rng.IntN(len(x.Devices))
		for i := range x.Devices {
			x.Devices[i].NAT = i != 1 && i != reachable
		}
	}
}
