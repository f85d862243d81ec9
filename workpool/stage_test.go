package workpool

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

var kernel = &kernels.Kernel{Name: "k", AnyNumbers: true, Outputs: []kernels.Field{{Name: "v", Type: kernels.Int}}, TaskBytes: 16}

// stage is one pool under test, and the signers of everyone else in a script.
type stage struct {
	*testing.T
	*Pool
	founder  *record.Identity
	tickets  map[string]*record.Ticket
	manifest *record.Record
	id       record.ID

	records   map[record.ID]*record.Record
	held      map[record.ID]record.Outputs
	heldReads int
	blobs     map[record.ID][]byte
	blobReads int
	stored    []record.Entry
	jobs      []Job
	last      Effects
}

func (s *stage) Record(project, id record.ID) *record.Record {
	if r := s.records[id]; r != nil && r.Project == project {
		return r
	}
	return nil
}

func (s *stage) Held(_, id record.ID) record.Outputs {
	s.heldReads++
	return s.held[id]
}

func (s *stage) Headers(project record.ID) (all []record.Header) {
	for _, e := range s.stored {
		if e.Record.Project == project {
			all = append(all, e.Header)
		}
	}
	return all
}

func (s *stage) HasBlob(_ record.ID, b record.Blob) bool { return s.blobs[b.ID] != nil }

func (s *stage) Blob(_ record.ID, b record.Blob) []byte {
	s.blobReads++
	return s.blobs[b.ID]
}

// newStage publishes a project of four blocks as "publisher", and gives it to a pool that is me.
func newStage(t *testing.T, me string, cores, quorum int) *stage {
	return stageOf(t, me, cores, parse(t, fmt.Sprintf("params.i={from=1,to=4}\nverify.quorum=%d", quorum)))
}

func parse(t *testing.T, rest string) *project.Manifest {
	m, err := project.Parse([]byte("kernel='k'\nblock_size=1\n"+rest), nil, project.Env{Kernels: []*kernels.Kernel{kernel}})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func stageOf(t *testing.T, me string, cores int, m *project.Manifest) *stage {
	s := &stage{
		T: t, founder: record.Found(record.Secret{1}, record.Secret{2}), tickets: map[string]*record.Ticket{},
		records: map[record.ID]*record.Record{}, held: map[record.ID]record.Outputs{}, blobs: map[record.ID][]byte{},
	}
	s.Pool = New(Config{Identity: s.as(me).Identity, Store: s, Cores: cores, Seed: 7, Lacks: func(*project.Manifest, record.Key) string { return "" }})
	s.manifest = s.as("publisher").Sign(record.Body{Kind: record.Manifest, Data: m.Encode()})
	s.id = s.manifest.ID
	s.give(record.Accepted, s.manifest)
	return s
}

// as signs for a device. "ann/2" is a second device on ann's invite. The invites
// "steward" and "public" have those roles, and "steward's ann" is the steward's guest.
func (s *stage) as(device string) *record.Signer {
	if device == "founder" {
		return record.NewSigner(s.founder)
	}
	voter, _, _ := strings.Cut(device, "/")
	if s.tickets[voter] == nil {
		inviter, role := s.founder, map[string]record.Role{"steward": record.Steward, "public": record.Open}[voter]
		if strings.HasPrefix(voter, "steward's") {
			inviter = s.as("steward").Identity
		}
		s.tickets[voter], _ = inviter.Invite(record.Secret(record.Sum([]byte(voter))), max(role, record.Member), voter)
	}
	return record.NewSigner(s.tickets[voter].Join(record.Secret(record.Sum([]byte("node " + device)))))
}

func (s *stage) step() {
	s.last = s.Step()
	s.jobs, s.stored = append(s.jobs, s.last.Compute...), append(s.stored, s.last.Store...)
	for _, e := range s.last.Store {
		s.records[e.Header.ID], s.held[e.Header.ID] = e.Record, e.Held
	}
	for _, ref := range s.last.Release {
		delete(s.held, ref.ID)
	}
}

func (s *stage) wait(d time.Duration) {
	for end := s.now + d; s.now < end; s.step() {
		s.Advance(min(end, s.now+100*time.Millisecond))
	}
}

func (s *stage) give(want record.Verdict, records ...*record.Record) {
	s.Helper()
	for _, r := range records {
		if got := s.Receive(r); got != want {
			s.Fatalf("a record of kind %d got verdict %d, want %d", r.Kind, got, want)
		}
		s.step()
	}
}

// compute finishes every job with the same value, until there are no more.
func (s *stage) compute(value int64) {
	for len(s.jobs) > 0 {
		s.computeOne(value)
	}
}

func (s *stage) computeOne(value int64) {
	job := s.jobs[0]
	s.jobs = s.jobs[1:]
	s.Advance(s.now + time.Millisecond)
	s.Computed(job.ID, outputs(job.Blocks, value))
	s.step()
	s.step()
}

func outputs(blocks record.Ranges, value int64) (outs record.Outputs) {
	t := kernels.NewTable(kernel.Outputs, 1)
	t.Columns[0].Ints[0] = value
	for b := range blocks.All() {
		outs = append(outs, record.Output{Block: b, Data: t.Encode(nil, 0, 1)})
	}
	return outs
}

var everyBlock = record.Span(0, 4)

func (s *stage) seal(device string, value int64) *record.Record {
	signer := s.as(device)
	return signer.Sign(outputs(everyBlock, value).Sealed(s.id, record.Round{}, signer.Credential.Node))
}

func (s *stage) reveal(kind record.Kind, device string, value int64, seals ...*record.Record) *record.Record {
	b := outputs(everyBlock, value).Revealed(kind, s.id)
	for _, seal := range seals {
		b.Cites = append(b.Cites, seal.ID)
	}
	return s.as(device).Sign(b)
}

func (s *stage) lease(device string, serial uint64, blocks record.Ranges) *record.Record {
	return s.as(device).Sign(record.Body{Kind: record.Lease, Project: s.id, Blocks: blocks, Terms: record.Terms{Boot: 1, Serial: serial, Duration: time.Minute, Cores: 1}})
}

func (s *stage) expect(state project.State, verified, ruled, disputed, mismatched uint64) {
	s.Helper()
	got := s.Project(s.id).Status
	if got.State != state || got.Verified != verified || got.Ruled != ruled || got.Disputed != disputed || got.Mismatched != mismatched {
		s.Fatalf("status %+v, want %s with %d verified, %d ruled, %d disputed, %d mismatched", got, state, verified, ruled, disputed, mismatched)
	}
	var served uint64
	for _, source := range s.Sources(s.id) {
		served += source.To - source.From
	}
	if served != verified {
		s.Fatalf("%d blocks are served, and %d verified", served, verified)
	}
}

func (s *stage) expectWaiting(want string) {
	s.Helper()
	if got := s.Project(s.id).Status.WaitingFor; got != want {
		s.Fatalf("waiting for %q, want %q", got, want)
	}
}
