package workpool

import (
	"testing"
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
