package workpool

import (
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
	"testing"
	"time"
)

func TestNoJobStartsForAProjectThatWasRemoved(t *testing.T) {
	s := newStage(t, "publisher", 1, 3)
	for !s.jobs[0].Ruling {
		s.computeOne(1)
	}
	// The ruling's next run and the removal fall in one turn.
	s.Computed(s.jobs[0].ID, outputs(s.jobs[0].Blocks, 1))
	s.Remove(s.id)
	if s.step(); len(s.last.Compute)+len(s.last.Stop) > 0 || s.Computing() {
		t.Errorf("it starts %d jobs and stops %d", len(s.last.Compute), len(s.last.Stop))
	}
}

func TestFaultOnManyCoresAtOnceIsOneFault(t *testing.T) {
	const cores = 16
	s := stageOf(t, "ann", cores, parse(t, "params.i={from=1,to=100}"))
	for _, wait := range []Time{firstBackoff, 2 * firstBackoff, 4 * firstBackoff} {
		if len(s.jobs) != cores {
			t.Fatalf("%d jobs before a wait of %v", len(s.jobs), wait)
		}
		for _, job := range s.jobs {
			s.Failed(job.ID, "no connected member has the module")
		}
		s.jobs = nil
		if s.wait(wait - 1); len(s.jobs) > 0 {
			t.Fatalf("it did not wait %v", wait)
		}
		s.wait(1)
	}
}

func TestManyProjectsGainAPublisherNoCores(t *testing.T) {
	s := newStage(t, "me", 1, 1)
	for i := range 20 {
		m := parse(t, "params.i={from=1,to=1000}\nverify.quorum=1")
		m.Created = int64(i)
		s.give(record.Accepted, s.as("greedy").Sign(record.Body{Kind: record.Manifest, Data: m.Encode()}))
	}
	for range 9 { // four jobs of the first publisher's at most, and one of the other's between each two
		s.computeOne(1)
	}
	s.wait(time.Second)
	s.expect(project.Complete, 4, 0, 0, 0)
}
