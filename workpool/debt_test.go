package workpool

import (
	"fmt"
	"testing"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
)

func (s *stage) leased() (blocks uint64) {
	for _, l := range s.projects[s.id].chain[0].leases {
		blocks += l.blocks.Count()
	}
	return blocks
}

func TestHoardersSoonStopCounting(t *testing.T) {
	s := largeStage(t, "me", 1)
	s.Pause("to let the hoarders in first")
	for i := range 60 {
		s.give(record.Accepted, s.lease(fmt.Sprintf("hoarder %d/%d", i%6, i), 1, record.Span(0, 100_000)))
	}
	s.Failed(s.jobs[0].ID, "")
	s.jobs = nil
	s.Pause("")
	if s.wait(time.Second); len(s.jobs) > 0 {
		t.Fatal("their leases never counted")
	}
	for len(s.jobs) == 0 {
		s.wait(100 * time.Millisecond)
	}
	if s.now > 2*time.Second || s.leased() > 0 {
		t.Fatalf("it began after %v, with %d blocks leased", s.now, s.leased())
	}
	s.Pause("so that no job seems a long one")
	s.computeOne(1)
	if span := s.projects[s.id].chain[0].leaseSpan(); span != time.Second {
		t.Errorf("they stretched the span to %v", span)
	}
	// Neither a renewal, a new device nor a token vote helps.
	s.give(record.Accepted, s.sealOf(s.as("hoarder 0/0"), block(5), 1), s.lease("hoarder 0/0", 2, record.Span(0, 100_000)), s.lease("hoarder 1/new", 1, block(7)))
	if s.wait(time.Second); s.leased() > 0 {
		t.Errorf("%d blocks are leased", s.leased())
	}
}

func TestAFrozenDeviceCountsAgainWithItsNextVote(t *testing.T) {
	s := largeStage(t, "me", 0)
	s.give(record.Accepted, s.lease("ann", 1, record.Span(0, 100)))
	if s.wait(10 * time.Second); s.leased() != 0 {
		t.Fatal("its lease still counts")
	}
	if s.give(record.Accepted, s.sealOf(s.as("ann"), record.Span(0, 25), 1)); s.leased() != 100 {
		t.Errorf("%d blocks are leased", s.leased())
	}
}

func TestLongBlocksAreNotHoarding(t *testing.T) {
	s := largeStage(t, "me", 0)
	s.give(record.Accepted, s.lease("ann", 1, block(3)))
	if s.wait(50 * time.Second); s.leased() != 1 {
		t.Error("its lease does not count")
	}
}

func TestPublisherRulesOnceItsOnlyVoterHasLongBeenSilent(t *testing.T) {
	s := newStage(t, "publisher", 1, 2)
	s.give(record.Accepted, s.lease("ann", 1, block(0)))
	s.compute(1)
	if s.wait(longestSilence - time.Second); len(s.jobs) > 0 {
		t.Fatal("it did not wait")
	}
	s.wait(3 * time.Second)
	s.compute(1)
	if got := s.Project(s.id).Status; got.Ruled != 4 {
		t.Errorf("status is %+v", got)
	}
}
