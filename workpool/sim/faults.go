package sim

import (
	"slices"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

// Fault is something that has happened in a run, and not just been planned.
type Fault string

// Faults lists all that Random mixes.
var Faults []Fault

func fault(f Fault) Fault {
	Faults = append(Faults, f)
	return f
}

// These count only while the project is unfinished.
var (
	lostGossip       = fault("gossip lost")
	partition        = fault("partition")
	relayedPastNAT   = fault("record relayed to a device behind NAT")
	relayDied        = fault("reachable member gone for good, with others behind NAT")
	sharedInvite     = fault("work by one of four or more devices on an invite")
	restart          = fault("device killed and restarted")
	rollingRestart   = fault("three or more devices restarted")
	tornWrite        = fault("kill in mid-write")
	publisherLeft    = fault("publisher gone for good")
	founderLeft      = fault("founder gone for good")
	lateJoiner       = fault("work by a late joiner")
	frozenAtWork     = fault("device frozen at work")
	skewedClock      = fault("work on a clock over twice as fast or slow")
	turnedAway       = fault("record turned away by a full disk")
	copiedFolder     = fault("work by a copied folder beside its original")
	copiedPublisher  = fault("work by a copy of the publisher beside it")
	failedJob        = fault("job failed")
	lying            = fault("work by a liar")
	cheating         = fault("work by one that lies sometimes")
	sabotage         = fault("work by a liar that fails every task")
	sybils           = fault("work by a lying open device in a crowd")
	forgery          = fault("forged records")
	hoarding         = fault("leases hoarded")
	withheldBlob     = fault("blob withheld")
	replaying        = fault("records replayed")
	flooding         = fault("flood")
	rationed         = fault("record delayed, as beyond its author's rations")
	openOutsideCrowd = fault("open device voting outside a crowd")
)

var (
	revokedLiar        = fault("liar revoked")
	revokedHonest      = fault("honest voter revoked")
	revokedSteward     = fault("steward revoked")
	revokedPublisher   = fault("publisher revoked")
	revokedEarly       = fault("revocation that voids votes")
	revokedLate        = fault("revocation that leaves a finished project's records standing")
	revokedTwice       = fault("invite revoked again with another list")
	revokedByRevoked   = fault("finished records revoked by a revoked steward")
	cancelledByRevoked = fault("cancel by a revoked steward")
	addedRound         = fault("round added")
	mismatch           = fault("ends with a mismatch")
	dispute            = fault("ends with a dispute")
	ruling             = fault("ends with a ruling")
	auditedComplete    = fault("ends complete with audits")
	auditsWaiting      = fault("ends waiting for the publisher's audits")
	excluded           = fault("ends with a voter excluded")
	excludedQuorum     = fault("ends with colluders excluded, above quorum 1")
	cancelled          = fault("ends cancelled")
)

func (w *world) mark(f Fault, happened bool) {
	if happened {
		w.Faults[f] = true
	}
}

// note marks a fault that matters only before the project is complete.
func (w *world) note(f Fault, happened bool) { w.mark(f, happened && w.Elapsed == 0) }

func (w *world) count(test func(*device) bool) (n uint64) {
	for _, d := range w.devices {
		n += one(test(d))
	}
	return n
}

func (w *world) noteWork(d *device) {
	beside := d.Copy && w.devices[d.Of].pool != nil
	w.note(copiedFolder, beside)
	w.note(copiedPublisher, beside && d.Of == 0)
	w.note(lateJoiner, d.Joins > 0 && !d.Copy)
	w.note(skewedClock, d.Drift > 2 || d.Drift < 0.5)
	w.note(sharedInvite, w.count(func(p *device) bool { return p.Voter == d.Voter }) >= 4)
	w.note(lying, d.Conduct.alwaysLies())
	w.note(sabotage, d.Conduct.alwaysLies() && w.Sabotage)
	w.note(cheating, d.Conduct == Cheat)
	w.note(sybils, d.Conduct.lies() && d.identity.Voter().Role == record.Open)
}

func (w *world) noteCrash(d *device, o Outage) {
	forGood := o.For == 0
	d.restarts = d.restarts || !forGood
	w.note(restart, !forGood)
	w.note(rollingRestart, w.count(func(p *device) bool { return p.restarts }) >= 3)
	w.note(publisherLeft, forGood && d.number == 0)
	w.note(founderLeft, forGood && d.Voter == 0)
	w.note(relayDied, forGood && !d.NAT && w.count(func(p *device) bool { return p.NAT }) >= 2)
}

func (w *world) noteRevocation(by *device, invite record.Path, list record.Blob) {
	for _, d := range w.devices {
		covered := invite.Covers(d.path())
		w.mark(revokedLiar, covered && d.Conduct.lies())
		w.mark(revokedHonest, covered && d.Conduct == Honest)
		w.mark(revokedSteward, covered && d.identity.Voter().Role == record.Steward)
		w.mark(revokedPublisher, covered && d.number == 0)
		if d.pool != nil {
			w.mark(revokedByRevoked, d.pool.Revoked(by.path()) && list.Size > 0)
			w.mark(revokedTwice, slices.ContainsFunc(d.pool.Revocations(), func(r *record.Record) bool {
				return r.Revoked.Invite.Covers(invite) && r.Revoked.Standing != list
			}))
		}
	}
	w.mark(revokedLate, list.Size > 0)
	w.mark(revokedEarly, slices.ContainsFunc(by.disk.entries, func(e record.Entry) bool {
		return len(e.Record.Blocks) > 0 && invite.Covers(e.Record.Author.Chain.Path()) && by.pool.State(e.Record.Project) == project.Running
	}))
}

func (w *world) noteEnd() {
	s := w.Status
	w.mark(mismatch, s.Mismatched > 0)
	w.mark(dispute, s.Disputed > 0)
	w.mark(ruling, s.Ruled > 0)
	w.mark(cancelled, s.State == project.Cancelled)
	if a := s.Audits; a != nil {
		w.mark(auditedComplete, s.State == project.Complete)
		w.mark(auditsWaiting, s.State == project.Running)
		w.mark(excluded, a.Excluded > 0)
		w.mark(excludedQuorum, a.Excluded > 0 && w.Quorum > 1)
	}
}
