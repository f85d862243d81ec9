package workpool

import (
	"testing"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
)

func largeStage(t *testing.T, me string, cores int) *stage {
	return stageOf(t, me, cores, parse(t, "params.i={from=1,to=100000}\nverify.quorum=2"))
}

func (s *stage) sealOf(by *record.Signer, blocks record.Ranges, value int64) *record.Record {
	return by.Sign(outputs(blocks, value).Sealed(s.id, record.Round{}, by.Credential.Node))
}

func (s *stage) revealOf(by *record.Signer, seal *record.Record, value int64) *record.Record {
	b := outputs(seal.Blocks, value).Revealed(record.Reveal, s.id)
	b.Cites = []record.ID{seal.ID}
	return by.Sign(b)
}

func (s *stage) offer(want record.Verdict, r *record.Record) {
	s.Helper()
	if got := s.Offer(r); got != want {
		s.Fatalf("a record of kind %d got verdict %d, want %d", r.Kind, got, want)
	}
	s.step()
}

// exhaust offers records until one is delayed, which must be after about so many.
func (s *stage) exhaust(about int, next func(i uint64) *record.Record) *record.Record {
	s.Helper()
	for i := range about * 11 / 10 {
		r := next(uint64(i))
		verdict := s.Offer(r)
		if s.step(); verdict == record.Delayed && i >= about*9/10 {
			return r
		} else if verdict != record.Accepted {
			s.Fatalf("record %d got verdict %d", i, verdict)
		}
	}
	s.Fatal("none was delayed")
	return nil
}

func block(i uint64) record.Ranges { return record.Span(i, i+1) }

func TestRepeatedSealsAreDelayedAndNeverRefused(t *testing.T) {
	s := largeStage(t, "me", 0)
	ann := s.as("ann")
	late := s.exhaust(32, func(i uint64) *record.Record { return s.sealOf(ann, block(0), int64(i)) })
	s.offer(record.Delayed, s.sealOf(s.as("ann/2"), block(0), 1))
	s.offer(record.Accepted, s.sealOf(ann, block(1), 1))
	s.offer(record.Accepted, s.sealOf(s.as("bob"), block(0), 1))
	s.wait(10 * time.Second)
	s.offer(record.Accepted, late)
}

func TestADelayedSealDoesNotHoldUpARevealThatCitesIt(t *testing.T) {
	s := largeStage(t, "me", 0)
	ann := s.as("ann")
	late := s.exhaust(4096, func(i uint64) *record.Record { return s.sealOf(ann, block(i), 1) })
	reveal := s.revealOf(s.as("bob"), late, 1)
	s.offer(record.Pending, reveal)
	s.offer(record.Accepted, late)
	s.offer(record.Accepted, reveal)
}

func TestDuplicateRevealsAreDelayedUnlessTheyDispute(t *testing.T) {
	s := largeStage(t, "me", 0)
	bob, right, wrong := s.as("bob"), s.sealOf(s.as("ann"), block(0), 1), s.sealOf(s.as("cat"), block(0), 2)
	fresh := s.sealOf(s.as("ann"), block(1), 1)
	s.give(record.Accepted, right, wrong, fresh)
	s.exhaust(1024, func(i uint64) *record.Record {
		b := s.revealOf(bob, right, 1).Body
		b.Computed = uint32(i)
		return bob.Sign(b)
	})
	s.offer(record.Accepted, s.revealOf(bob, wrong, 2))
	s.offer(record.Accepted, s.revealOf(bob, fresh, 1))
	if got := s.Project(s.id).Status; got.Disputed != 1 || got.Verified != 1 {
		t.Errorf("status is %+v", got)
	}
}

// No time passes here, so only the work itself restores the rations.
func TestUsefulWorkIsNeverDelayed(t *testing.T) {
	s := largeStage(t, "me", 0)
	ann, bob := s.as("ann"), s.as("bob")
	for i := range uint64(5000) {
		seal := s.sealOf(ann, block(i), 1)
		s.offer(record.Accepted, seal)
		s.offer(record.Accepted, s.revealOf(bob, seal, 1))
		if i%3 == 0 { // a backup that came late
			s.offer(record.Accepted, s.sealOf(bob, block(i), 1))
		}
	}
}

// Catch-up brings a project's rulings first, and no reveal cites these seals.
func TestALateJoinerTakesALonePublishersSeals(t *testing.T) {
	const batch, batches = 1000, 100
	s := largeStage(t, "me", 0)
	publisher := s.as("publisher")
	s.account(&publisher.Credential).spent[waste] = allowances[waste].atOnce - 1
	for i := range uint64(batches) {
		s.offer(record.Accepted, publisher.Sign(outputs(record.Span(i*batch, (i+1)*batch), 1).Revealed(record.Ruling, s.id)))
	}
	for i := range uint64(batches) {
		s.offer(record.Accepted, s.sealOf(publisher, record.Span(i*batch, (i+1)*batch), 1))
	}
}

func TestProjectsBeyondTheRunningLimitWait(t *testing.T) {
	s := newStage(t, "me", 0, 2)
	ann, m := s.as("ann"), parse(t, "params.i=1")
	var first record.ID
	publish := func(i uint64) *record.Record {
		m.Created = int64(i)
		r := ann.Sign(record.Body{Kind: record.Manifest, Data: m.Encode()})
		if i == 0 {
			first = r.ID
		}
		return r
	}
	late := s.exhaust(maxRunning, publish)
	s.offer(record.Accepted, ann.Sign(record.Body{Kind: record.Cancel, Project: first}))
	s.offer(record.Accepted, late)
	s.offer(record.Delayed, publish(1000))
	s.Advance(s.now + projectGap)
	s.offer(record.Accepted, publish(1000))
}

func TestLeasesAreRationedByInvite(t *testing.T) {
	s := newStage(t, "me", 0, 2)
	ann, heard := s.as("ann"), 0
	for serial := range uint64(3000) {
		if s.Offer(ann.Sign(record.Body{Kind: record.Lease, Project: s.id, Terms: record.Terms{Serial: serial + 1}})) == record.Accepted {
			heard++
		}
	}
	if heard != 2048 {
		t.Errorf("it heard %d", heard)
	}
	s.offer(record.Ignored, s.lease("ann/2", 1, nil))
	s.offer(record.Accepted, s.lease("bob", 1, nil))
}
