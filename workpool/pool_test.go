package workpool

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

func TestOnlyAQuorumOfVotersReveals(t *testing.T) {
	s := newStage(t, "me", 0, 2)
	ann := s.seal("ann", 1)
	s.give(record.Pending, s.reveal(record.Reveal, "bob", 1, ann))
	copied := s.as("bob").Sign(ann.Body)
	s.give(record.Accepted, ann, copied)
	s.give(record.Invalid,
		s.reveal(record.Reveal, "bob", 1),
		s.reveal(record.Reveal, "bob", 2, ann),
		s.reveal(record.Reveal, "ann/2", 1, ann, ann),
		s.reveal(record.Reveal, "ann", 1, copied),
		s.reveal(record.Reveal, "bob", 1, s.manifest),
		s.reveal(record.Ruling, "bob", 1),
		s.reveal(record.Ruling, "publisher/2", 1),
	)
	s.expect(project.Running, 0, 0, 0, 0)
	s.give(record.Invalid, s.reveal(record.Reveal, "cat", 1, ann, ann))
	good := s.reveal(record.Reveal, "cat", 1, ann)
	s.give(record.Accepted, good)
	s.give(record.Ignored, good)
	s.expect(project.Complete, 4, 0, 0, 4)
}

func TestOutputsMustFitTheProject(t *testing.T) {
	s := newStage(t, "me", 0, 1)
	garbage := record.Outputs{{Block: 0, Data: []byte("not a table")}}
	s.give(record.Invalid, s.as("ann").Sign(garbage.Revealed(record.Reveal, s.id)))
	s.give(record.Invalid, s.as("ann").Sign(outputs(record.Span(3, 5), 1).Revealed(record.Reveal, s.id)))
	s.give(record.Invalid, s.as("ann").Sign(record.Body{Kind: record.Manifest, Data: []byte("not a manifest")}))
	s.expect(project.Running, 0, 0, 0, 0)
}

func TestDisputeWaitsForARuling(t *testing.T) {
	s := newStage(t, "me", 0, 1)
	s.give(record.Accepted, s.reveal(record.Reveal, "ann", 1))
	s.expect(project.Complete, 4, 0, 0, 0)
	s.give(record.Accepted, s.reveal(record.Reveal, "bob", 2))
	s.expect(project.Running, 0, 0, 4, 4)
	s.expectWaiting("4 blocks are disputed: the publisher's node is needed, with a core, to rule")
	ruling := s.reveal(record.Ruling, "publisher", 2)
	s.give(record.Accepted, ruling, s.reveal(record.Reveal, "cat", 3))
	s.expect(project.Complete, 4, 4, 0, 4)
	if got := s.Sources(s.id)[0].Record; got != ruling.ID {
		t.Error("the ruling is not what is served")
	}
	s.give(record.Accepted, s.reveal(record.Ruling, "publisher", 1))
	s.expect(project.Halted, 0, 0, 0, 4)
}

func TestPublisherRulesOnADisputeAfterTheEnd(t *testing.T) {
	s := newStage(t, "publisher", 1, 1)
	s.compute(1)
	s.give(record.Accepted, s.reveal(record.Reveal, "ann", 2))
	s.expect(project.Running, 0, 0, 4, 4)
	s.compute(1)
	s.expect(project.Complete, 4, 4, 0, 4)
}

func TestPublishersOwnRunsDiffer(t *testing.T) {
	s := newStage(t, "publisher", 1, 2)
	for value := int64(0); len(s.jobs) > 0; value++ {
		s.computeOne(value)
	}
	s.expect(project.Halted, 0, 0, 0, 0)
	if got := s.Project(s.id).Status.WaitingFor; !strings.Contains(got, "not deterministic") {
		t.Errorf("waiting for %q", got)
	}
}

func TestCancelWinsInAnyOrder(t *testing.T) {
	for _, who := range []string{"publisher", "founder"} {
		for _, first := range []bool{true, false} {
			s := newStage(t, "me", 1, 1)
			cancel := record.Body{Kind: record.Cancel, Project: s.id}
			s.give(record.Invalid, s.as("ann").Sign(cancel), s.as("publisher/2").Sign(cancel))
			records := []*record.Record{s.reveal(record.Reveal, "ann", 1), s.as(who).Sign(cancel)}
			if first {
				slices.Reverse(records)
			}
			s.give(record.Accepted, records[0])
			if !slices.Equal(s.last.Stop, []JobID{s.jobs[0].ID}) {
				t.Errorf("stopped %v", s.last.Stop)
			}
			s.give(record.Accepted, records[1])
			s.expect(project.Cancelled, 4, 0, 0, 0)
		}
	}
}

func TestSealsThatCrossAreRevealedByOneNodeAtOnce(t *testing.T) {
	atOnce := 0
	for _, pair := range [][2]string{{"ann", "bob"}, {"bob", "ann"}} {
		s := newStage(t, pair[0], 1, 2)
		s.compute(1)
		s.give(record.Accepted, s.seal(pair[1], 1))
		if s.State(s.id) == project.Complete {
			atOnce++
		}
		s.wait(2 * patience)
		s.expect(project.Complete, 4, 0, 0, 0)
		for _, held := range s.held {
			if held != nil {
				t.Error("outputs are still held after their reveal")
			}
		}
	}
	if atOnce != 1 {
		t.Errorf("%d of the two revealed at once", atOnce)
	}
}

func TestOwnVotersSealIsRedoneOnlyIfThatCanReveal(t *testing.T) {
	s := newStage(t, "ann", 1, 2)
	s.give(record.Accepted, s.seal("ann/2", 1))
	s.compute(1) // the block taken before the seal came
	s.wait(time.Minute)
	if len(s.jobs) > 0 {
		t.Fatal("recomputed what no second voter has sealed")
	}
	s.give(record.Accepted, s.seal("bob", 1))
	s.wait(3 * patience)
	s.compute(1)
	s.expect(project.Complete, 4, 0, 0, 0)
}

func TestLostConnectionFreesLeasesAtOnce(t *testing.T) {
	s := newStage(t, "me", 1, 1)
	s.give(record.Accepted, s.lease("ann", 2, everyBlock))
	s.give(record.Ignored, s.lease("ann", 1, nil))
	if s.compute(1); s.State(s.id) != project.Running {
		t.Fatal("took leased blocks")
	}
	s.Left(s.as("ann").Credential.Node)
	s.step()
	s.give(record.Ignored, s.lease("ann", 2, everyBlock))
	s.compute(1)
	s.expect(project.Complete, 4, 0, 0, 0)
}

func TestWaitingForNamesWhatIsMissing(t *testing.T) {
	s := newStage(t, "me", 0, 2)
	s.expectWaiting("a device to compute it (1 device stays out: started with --cores 0)")
	s.give(record.Accepted, s.lease("ann", 1, nil))
	s.expectWaiting("only 1 voter is computing: a second voter is needed")
	s.give(record.Accepted, s.lease("ann/2", 1, nil))
	s.expectWaiting("2 devices share one invite: a second voter is needed")
	s.give(record.Accepted, s.lease("bob", 1, nil), s.seal("ann", 1), s.seal("bob", 2))
	s.expectWaiting("")
	s.wait(5 * patience)
	s.expectWaiting("the voters disagree on 4 blocks: another voter is needed, or the publisher's node, with a core, to rule")
}

func TestFaultIsNoVoteAndBacksOff(t *testing.T) {
	s := newStage(t, "me", 1, 1)
	for range 5 {
		s.wait(2 * time.Second)
		s.Failed(s.jobs[0].ID, "out of\x1b memory")
		s.jobs = nil
		s.step()
	}
	if got := s.Project(s.id).Status; len(s.jobs) > 0 || got.Computed > 0 || !strings.Contains(got.WaitingFor, "memory") {
		t.Fatalf("jobs %v, status %+v", s.jobs, got)
	}
	if lease := s.last.Leases[0]; lease.Terms.Cores != 0 || len(lease.Blocks) > 0 || lease.Reason != "out of  memory" {
		t.Errorf("told the others %+v", lease.Body)
	}
	s.wait(2 * time.Second)
	s.compute(1)
	s.expect(project.Complete, 4, 0, 0, 0)
}

func TestRemovedProjectStaysRemoved(t *testing.T) {
	s := newStage(t, "me", 1, 1)
	s.Remove(s.id)
	s.compute(1)
	s.give(record.Ignored, s.manifest, s.seal("ann", 1))
	if len(s.records) != 1 || s.Project(s.id) != nil || s.Running() {
		t.Errorf("%d records, project %v", len(s.records), s.Project(s.id))
	}
}

func TestSealFromAnotherProjectIsNoVote(t *testing.T) {
	s := newStage(t, "me", 0, 2)
	other := s.as("liar").Sign(s.manifest.Body)
	s.give(record.Accepted, other)
	ann := s.as("ann")
	seal := ann.Sign(outputs(everyBlock, 666).Sealed(other.ID, record.Round{}, ann.Credential.Node))
	s.Receive(seal) // with no step, so it is not stored yet
	s.give(record.Pending, s.reveal(record.Reveal, "liar", 666, seal), s.reveal(record.Reveal, "liar", 666, seal))
	s.expect(project.Running, 0, 0, 0, 0)
}

func TestClashStopsOnlyAYoungJob(t *testing.T) {
	for age, stopped := range map[time.Duration]int{patience / 2: 1, 10 * time.Minute: 0} {
		s := newStage(t, "me", 1, 1)
		s.wait(age)
		senior := "a"
		for !s.projects[s.id].chain[0].outranks(s.as(senior).Credential.Node, s.me) {
			senior += "a"
		}
		if s.give(record.Accepted, s.lease(senior, 1, everyBlock)); len(s.last.Stop) != stopped {
			t.Errorf("after %v, stopped %v", age, s.last.Stop)
		}
	}
}

func TestRestartReadsHeldOutputsOnlyToMatchThem(t *testing.T) {
	s := newStage(t, "ann", 1, 2)
	s.compute(1)
	restart := func() {
		s.Pool = New(s.Config)
		for _, e := range s.stored {
			if err := s.Restore(s.id, e.Header, e.Held != nil); err != nil {
				t.Fatal(err)
			}
		}
		s.wait(patience)
	}
	if restart(); s.heldReads > 0 || len(s.jobs) > 0 {
		t.Errorf("%d reads and %d jobs, with no other voter", s.heldReads, len(s.jobs))
	}
	bob := s.seal("bob", 1)
	s.records[bob.ID] = bob
	s.stored = append(s.stored, record.Entry{Record: bob, Header: s.projects[s.id].header(bob)})
	restart()
	s.expect(project.Complete, 4, 0, 0, 0)
}

func TestLeaseOfAnEarlierRunStaysLapsed(t *testing.T) {
	s := newStage(t, "me", 0, 1)
	old := s.lease("ann", 9, everyBlock)
	restarted := old.Body
	restarted.Terms.Boot, restarted.Terms.Serial = 2, 1
	s.give(record.Accepted, old, s.as("ann").Sign(restarted))
	s.give(record.Ignored, old)
	if devices := s.Project(s.id).Status.Devices; devices != 1 {
		t.Errorf("%d devices", devices)
	}
}

func TestNewcomerIsToldTwice(t *testing.T) {
	s := newStage(t, "me", 0, 1)
	s.wait(patience)
	s.Joined(s.as("ann").Credential.Node, s.as("ann").Voter().Key)
	s.step()
	first := len(s.last.Leases)
	if s.wait(patience); first != 1 || len(s.last.Leases) != 1 {
		t.Errorf("%d leases at once, and %d later", first, len(s.last.Leases))
	}
}
