package workpool

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

func (s *stage) revocation(by, whom string, standing ...*record.Record) *record.Record {
	var ids []record.ID
	for _, r := range standing {
		ids = append(ids, r.ID)
	}
	list := record.ListIDs(ids)
	s.blobs[record.Sum(list)] = list
	revoked := &record.Revoked{Invite: s.as(whom).Credential.Chain.Path(), Standing: record.BlobOf(list)}
	return s.as(by).Sign(record.Body{Kind: record.Revocation, Project: record.Members, Revoked: revoked})
}

func (s *stage) restart() {
	s.Pool, s.jobs = New(s.Config), nil
	for _, e := range s.stored {
		if err := s.Restore(e.Record.Project, e.Header, s.held[e.Header.ID] != nil); err != nil {
			s.Fatal(err)
		}
	}
	s.Restored()
	s.step()
}

// agrees checks that a restart, and other orders of the same records, give the same counts.
func (s *stage) agrees() {
	s.Helper()
	counts := func(s *stage) project.Status {
		status := s.Project(s.id).Status
		status.WaitingFor, status.Absent, status.Devices, status.Leased = "", "", 0, 0
		return status
	}
	want := counts(s)
	for seed := range uint64(20) {
		other := stageOf(s.T, "reader", 0, s.Manifest(s.id))
		other.blobs = s.blobs
		left := slices.Clone(s.stored)
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(left), func(i, j int) { left[i], left[j] = left[j], left[i] })
		for range 2 {
			left = slices.DeleteFunc(left, func(e record.Entry) bool {
				defer other.step()
				return other.Receive(e.Record) != record.Pending
			})
		}
		got := counts(other)
		if other.restart(); !reflect.DeepEqual(got, want) || !reflect.DeepEqual(counts(other), want) {
			s.Fatalf("order %d gives\n%+v, after a restart\n%+v, and not\n%+v", seed, got, counts(other), want)
		}
	}
}

func TestRevocationVoidsWhatItDoesNotList(t *testing.T) {
	for _, revoked := range []string{"ann", "bob"} {
		s := newStage(t, "reader", 0, 2)
		seal := s.seal("ann", 1)
		reveal := s.reveal(record.Reveal, "bob", 1, seal)
		s.give(record.Accepted, seal, reveal, s.revocation("founder", revoked, seal, reveal))
		s.expect(project.Complete, 4, 0, 0, 0)

		s.give(record.Accepted, s.revocation("founder", revoked))
		s.expect(project.Running, 0, 0, 0, 0)
		s.give(record.Ignored, s.lease(revoked, 1, everyBlock))
		s.agrees()

		other := s.seal("cat", 2)
		s.give(record.Accepted, other, s.reveal(record.Reveal, revoked+"/2", 2, other))
		s.expect(project.Running, 0, 0, 0, 0)
		s.give(record.Accepted, s.reveal(record.Reveal, "dan", 2, other))
		s.expect(project.Complete, 4, 0, 0, map[string]uint64{"bob": 4}[revoked])
		s.agrees()
	}
}

func TestRevocationCoversThoseBelowAndOutlastsTheirWord(t *testing.T) {
	s := newStage(t, "reader", 0, 1)
	reveal := s.reveal(record.Reveal, "steward's ann", 1)
	s.give(record.Accepted, reveal)
	if got := s.Standing(s.as("steward").Credential.Chain.Path()); string(got) != string(reveal.ID[:]) {
		t.Fatalf("%d bytes stand", len(got))
	}
	s.give(record.Accepted, s.revocation("founder", "steward", reveal),
		s.revocation("steward", "steward's ann"), s.reveal(record.Reveal, "steward's bob", 2),
		s.as("steward").Sign(record.Body{Kind: record.Cancel, Project: s.id}))
	s.expect(project.Complete, 4, 0, 0, 0)
	s.agrees()

	for _, c := range [][2]string{{"ann", "bob"}, {"steward", "ann"}, {"steward", "steward"}, {"founder", "founder"}} {
		if _, err := record.Decode(s.revocation(c[0], c[1]).Raw); err == nil {
			t.Errorf("%s can revoke %s", c[0], c[1])
		}
	}
}

func TestRevocationWaitsForItsListAndEndsAPublishersProject(t *testing.T) {
	s := newStage(t, "ann", 1, 2)
	r := s.revocation("founder", "publisher", s.seal("publisher", 1))
	list := s.blobs[r.Revoked.Standing.ID]
	clear(s.blobs)
	if s.give(record.Pending, r); len(s.last.Fetch) != 1 {
		t.Fatalf("fetches %v", s.last.Fetch)
	}
	s.blobs[r.Revoked.Standing.ID] = list
	s.give(record.Accepted, r, s.reveal(record.Ruling, "publisher", 1))
	s.expect(project.Cancelled, 0, 0, 0, 0)
	s.agrees()
}

func TestOpenDevicesVoteOnlyInACrowd(t *testing.T) {
	s := newStage(t, "public/1", 1, 2)
	s.give(record.Invalid, s.seal("public/2", 1), s.as("public/2").Sign(record.Body{Kind: record.Manifest, Data: s.manifest.Data}))
	if why := s.StaysOut(s.id); len(s.jobs) > 0 || !strings.Contains(why, "crowd = true") {
		t.Errorf("%d jobs, and it stays out because %q", len(s.jobs), why)
	}

	s = stageOf(t, "public/1", 1, parse(t, "params.i={from=1,to=4}\nverify.crowd=true"))
	seal := s.seal("ann", 1)
	s.give(record.Accepted, seal)
	s.give(record.Invalid, s.reveal(record.Reveal, "ann/2", 1, seal))
	s.give(record.Accepted, s.seal("public/2", 2))
	s.wait(5 * time.Second)
	s.compute(2)
	s.expect(project.Running, 4, 0, 0, 4)
	s.expectWaiting("the publisher's audits: its node is needed, with a core")
}

// audited is a publisher that comes back to find these records.
func audited(t *testing.T, verify string, records func(*stage) []*record.Record) *stage {
	s := stageOf(t, "publisher", 0, parse(t, "params.i={from=1,to=4}\n[verify]\n"+verify))
	s.give(record.Accepted, records(s)...)
	s.expect(project.Running, 4, 0, 0, 0)
	s.expectWaiting("audits, which only this node can do, and it stays out: " + NoCores)
	s.Cores = 1
	s.restart()
	return s
}

func TestAuditsCompleteAnHonestProject(t *testing.T) {
	s := audited(t, "quorum=1\naudit=1e-6", func(s *stage) []*record.Record { return []*record.Record{s.reveal(record.Reveal, "ann", 1)} })
	s.Failed(s.jobs[0].ID, "the runner died")
	s.jobs = nil
	s.wait(time.Second)
	s.compute(1)
	s.expect(project.Complete, 4, 0, 0, 0)
	status := s.Project(s.id).Status
	if want := (project.Audits{Share: 1e-6, Cleared: 4, Computed: 1, WrongAtMost: 4}); *status.Audits != want || status.SingleVote != 4 {
		t.Errorf("status %+v with %+v", status, status.Audits)
	}
	s.give(record.Invalid, s.as("ann").Sign(record.Body{Kind: record.Audit, Project: s.id, Data: s.id[:]}))
	s.agrees()
}

func TestAuditCatchesColluders(t *testing.T) {
	s := audited(t, "audit=0.05", func(s *stage) []*record.Record {
		seal := s.seal("ann", 666)
		return []*record.Record{seal, s.reveal(record.Reveal, "bob", 666, seal)}
	})
	s.computeOne(1)
	s.computeOne(1)
	s.expect(project.Running, 1, 1, 0, 1)
	s.agrees()
	s.compute(1)
	s.expect(project.Complete, 4, 4, 0, 4)
	if a := s.Project(s.id).Status.Audits; a.Excluded != 2 {
		t.Errorf("audits %+v", a)
	}
	s.agrees()
}

func TestAuditBlamesNobodyIfItsOwnRunsDiffer(t *testing.T) {
	s := audited(t, "quorum=1\naudit=0.05", func(s *stage) []*record.Record { return []*record.Record{s.reveal(record.Reveal, "ann", 1)} })
	s.computeOne(2)
	s.computeOne(3)
	if status := s.Project(s.id).Status; status.State != project.Halted || status.Audits.Excluded != 0 {
		t.Errorf("status %+v", status)
	}
}

func TestPublisherWhoseVoterIsCaughtRules(t *testing.T) {
	s := audited(t, "quorum=1\naudit=0.05", func(s *stage) []*record.Record { return []*record.Record{s.reveal(record.Reveal, "publisher/2", 666)} })
	s.compute(1)
	s.expect(project.Complete, 4, 4, 0, 4)
}

func TestANewerReleasesManifestIsNoFault(t *testing.T) {
	s := newStage(t, "reader", 0, 1)
	s.give(record.Ignored, s.as("ann").Sign(record.Body{Kind: record.Manifest, Data: record.Marshal(map[int]bool{99: true})}))
	s.give(record.Invalid, s.as("ann").Sign(record.Body{Kind: record.Manifest, Data: record.Marshal(map[int]string{1: "no kernel"})}))
}
