package workpool

import (
	"testing"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

func TestPublisherWaitsOnlyOnceForAMemberThatNeverSpeaks(t *testing.T) {
	s := newStage(t, "publisher", 1, 2)
	ann := s.as("ann")
	s.Joined(ann.Credential.Node, ann.Voter().Key)
	s.compute(1)
	s.wait(shortestLease)
	s.compute(1)
	s.expect(project.Complete, 4, 4, 0, 0)

	addRound := func() {
		if _, err := s.Add(s.id, moreTasks(7)); err != nil {
			t.Fatal(err)
		}
		s.step()
		s.compute(1)
	}
	addRound()
	s.expect(project.Complete, 5, 5, 0, 0)

	// Any word, even on a round that is over, shows that it takes part after all.
	s.give(record.Accepted, s.lease("ann", 1, nil))
	addRound()
	s.expect(project.Running, 5, 5, 0, 0)
}

func TestDisputedRoundsDoNotHoldUpLaterOnes(t *testing.T) {
	s := newStage(t, "ann", 1, 1)
	s.compute(1)
	data := moreTasks(7).Pack(nil)
	for number := uint32(1); number <= maxLive+1; number++ {
		round := record.Round{Number: number, Basis: record.Sum(data), Tasks: 1}
		for value := int64(1); value <= 2 && number <= maxLive; value++ {
			reveal := outputs(record.Span(0, 1), value).Revealed(record.Reveal, s.id)
			reveal.Round = round
			s.give(record.Accepted, s.as("bob").Sign(reveal))
		}
		s.give(record.Accepted, s.as("publisher").Sign(record.Body{Kind: record.Tasks, Project: s.id, Round: round, Data: data}))
	}
	s.compute(1)
	s.expect(project.Running, 5, 0, maxLive, maxLive)
}
