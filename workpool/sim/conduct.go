package sim

import (
	"time"

	"github.com/covey-mesh/covey/ledger/record"
)

// bursts is how often, in each of its runs, a device forges, replays or floods.
const bursts = 3

func (c Conduct) alwaysLies() bool { return c == Liar || c == Forger }
func (c Conduct) lies() bool       { return c == Cheat || c.alwaysLies() }
func (c Conduct) withholds() bool  { return c == Withholder || c == Forger }

// deafTo keeps from a device's pool the records that would make it give up.
func (c Conduct) deafTo(kind record.Kind) bool {
	return kind == record.Revocation && c != Honest && c != Liar || kind == record.Ruling && c == Forger
}

// misbehave starts what the device does besides running its pool.
func (d *device) misbehave() {
	if d.Conduct == Hoarder {
		d.after(time.Second/2, d.hoard)
		d.every(record.MaxLease/8, d.hoard)
	}
	if act := map[Conduct]func(){Forger: d.stuff, Replayer: d.replay, Flooder: d.flood}[d.Conduct]; act != nil {
		for range bursts {
			d.after(d.w.upTo(6*time.Second), act)
		}
	}
}

// overhear lets the device abuse a record that it has accepted.
func (d *device) overhear(r *record.Record, from *device) {
	switch {
	case d.Conduct == Replayer:
		d.overheard = append(d.overheard, r)
	case d.Conduct == Forger && r.Kind == record.Seal && from.Conduct == Honest && d.w.rng.IntN(4) == 0:
		d.forge(r)
	}
}

// send signs and gossips a record that the device's pool knows nothing of.
func (d *device) send(b record.Body) *record.Record {
	r := record.NewSigner(d.identity).Sign(b)
	if _, err := record.Decode(r.Raw); err == nil {
		d.gossip(r)
	}
	return r
}

// front returns the body of a record on all of the project's last round, if the device knows it.
func (d *device) front(kind record.Kind) (b record.Body, ok bool) {
	rounds := d.pool.Rounds(d.w.projects[0])
	if len(rounds) == 0 {
		return b, false
	}
	last := rounds[len(rounds)-1]
	return record.Body{Kind: kind, Project: d.w.projects[0], Round: last.Round, Blocks: record.Span(0, last.Manifest.Blocks())}, true
}

// forge copies an honest seal as its own, and reveals lies that cite the original.
func (d *device) forge(seal *record.Record) {
	d.w.note(forgery, true)
	d.send(seal.Body)
	reveal := d.work(seal.Round, seal.Blocks).Revealed(record.Reveal, seal.Project)
	reveal.Round, reveal.Cites = seal.Round, []record.ID{seal.ID}
	d.send(reveal)
	reveal.Kind = record.Ruling
	d.send(reveal)
}

// stuff votes on the first blocks whether it may or not, citing other forgers'
// seals, and then does what only the publisher may.
func (d *device) stuff() {
	w := d.w
	b, ok := d.front(record.Seal)
	if !ok {
		return
	}
	w.note(forgery, true)
	w.note(openOutsideCrowd, d.identity.Voter().Role == record.Open && !w.Crowd)
	lies := d.work(b.Round, b.Blocks.Slice(0, 3))
	reveal := lies.Revealed(record.Reveal, b.Project)
	reveal.Round = b.Round
	for _, other := range w.devices {
		if seal := other.stuffed; other != d && seal != nil && seal.Round == b.Round && len(reveal.Cites) < w.Quorum-1 {
			reveal.Cites = append(reveal.Cites, seal.ID)
		}
	}
	d.stuffed = d.send(lies.Sealed(b.Project, b.Round, d.node()))
	passed := []record.ID{d.send(reveal).ID}
	for _, e := range d.disk.entries {
		if e.Record.Kind == record.Reveal {
			passed = append(passed, e.Record.ID)
		}
	}
	d.send(record.Body{Kind: record.Audit, Project: b.Project, Round: b.Round, Data: record.ListIDs(passed)})
	d.send(record.Body{Kind: record.Halt, Project: b.Project, Reason: "forged"})
	if d.identity.Voter().Role != record.Steward {
		d.send(record.Body{Kind: record.Cancel, Project: b.Project})
	}
}

// hoard leases everything, and claims a great speed.
func (d *device) hoard() {
	if lease, ok := d.front(record.Lease); ok {
		d.w.note(hoarding, true)
		lease.Terms = record.Terms{Boot: 1, Serial: uint64(d.w.now), Duration: record.MaxLease, Cores: 1000, Pace: 1}
		d.send(lease)
	}
}

func (d *device) replay() {
	for range min(12, len(d.overheard)) {
		d.w.note(replaying, true)
		r := d.overheard[d.w.rng.IntN(len(d.overheard))]
		if d.gossip(r); r.Kind == record.Reveal && d.w.wrong(r.Round, r.Outputs()) == 0 {
			d.send(r.Body)
		}
	}
}

// flood sends seals that nothing opens and leases from ever new runs, some for rounds that do not exist.
func (d *device) flood() {
	w := d.w
	for range []int{10, 10, 100}[w.rng.IntN(3)] {
		b, ok := d.front(record.Lease)
		if !ok {
			return
		}
		w.note(flooding, true)
		if b.Blocks = b.Blocks.Slice(w.rng.Uint64N(w.Blocks), 1+w.rng.Uint64N(w.Blocks)); w.rng.IntN(3) == 0 {
			b.Round = record.Round{Number: 1 + w.rng.Uint32N(3), Basis: record.ID(w.secret()), Tasks: uint32(w.Blocks)}
		}
		if w.rng.IntN(2) == 0 {
			b.Terms = record.Terms{Boot: w.rng.Uint64(), Serial: 1, Duration: w.upTo(10 * time.Second), Cores: 1}
			d.send(b)
		} else {
			d.send(d.work(b.Round, b.Blocks).Sealed(b.Project, b.Round, record.Key(w.secret())))
		}
	}
}
