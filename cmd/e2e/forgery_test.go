package e2e

import (
	"context"
	"testing"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
	"github.com/covey-mesh/covey/kernels/builtin"
	"github.com/covey-mesh/covey/kernels/sum"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
	"github.com/covey-mesh/covey/workpool/project"
)

// forger is a member that computes nothing, and sends whatever a test signs.
type forger struct {
	*mesh.Mesh
	signer *record.Signer
	seals  chan *record.Record
}

func (f *forger) Receive(_ context.Context, records []*record.Record) ([]record.Verdict, error) {
	for _, r := range records {
		f.Catalog.Add(r.Project, record.Header{ID: r.ID, Kind: r.Kind, Blocks: r.Blocks})
		if r.Kind == record.Seal {
			select {
			case f.seals <- r:
			default:
			}
		}
	}
	return make([]record.Verdict, len(records)), nil
}

func (*forger) Raw(_, _ record.ID) ([]byte, error) { return nil, nil }
func (*forger) Joined(mesh.Member)                 {}
func (*forger) Left(mesh.Member)                   {}
func (*forger) CatchingUp(record.ID, bool)         {}
func (*forger) Ended(record.ID) bool               { return false }
func (*forger) Busy() bool                         { return true }
func (*forger) Remember(mesh.Memory)               {}

func (s scene) ticket(founder *device) *record.Ticket {
	s.Helper()
	ticket, err := record.ParseTicket(s.invite(founder))
	check(s, err)
	return ticket
}

func (s scene) manifest(text string) *project.Manifest {
	s.Helper()
	m, err := project.Parse([]byte(text), nil, project.Env{Kernels: builtin.All()})
	check(s, err)
	return m
}

func (s scene) forger(ticket *record.Ticket) *forger {
	s.Helper()
	addresses, err := mesh.ParseAddresses([]string{localmesh.Listen}, nil, nil)
	check(s, err)
	identity := ticket.Join(record.NewSecret())
	f := &forger{signer: record.NewSigner(identity), seals: make(chan *record.Record, 1)}
	f.Mesh, err = mesh.New(mesh.Config{Identity: identity, Addresses: addresses, Memory: mesh.Memory{Peers: ticket.Peers}, Catalog: mesh.NewCatalog(), Handler: f})
	check(s, err)
	s.Cleanup(func() { check(s, f.Close()) })
	check(s, f.Start())
	check(s, localmesh.Until(s.ctx, func() (bool, error) { return len(f.Members()) == len(s.mesh.Nodes), nil }))
	return f
}

func TestCopiedSealCountsForNothing(t *testing.T) {
	s, file := newScene(t), sums(10, 10)
	publisher, _ := s.gather(1)
	f := s.forger(s.ticket(publisher))
	id := s.publish(publisher, file)
	var seal *record.Record
	select {
	case seal = <-f.seals:
	case <-s.ctx.Done():
		t.Fatal("the volunteer sealed nothing")
	}
	copied := f.signer.Sign(seal.Body)
	check(t, f.Deliver(s.ctx, copied))
	for _, n := range s.mesh.Nodes {
		s.await(n, id, func(s project.Status) bool { return s.Computed == 2 }) // it holds both seals
	}

	m := s.manifest(file)
	reveal := func(by *record.Signer, firstTask uint64, cites ...record.ID) *record.Record {
		data := sum.Kernel.Compute(m.Grid(firstTask, firstTask+10)).Encode(nil, 0, 10)
		body := record.Outputs{{Block: 0, Data: data}}.Revealed(record.Reveal, seal.Project)
		body.Cites = cites
		return by.Sign(body)
	}
	const right, wrong = 0, 1
	accomplice := record.NewSigner(s.ticket(publisher).Join(record.NewSecret()))
	stranger := record.NewSigner(record.Found(record.NewSecret(), record.NewSecret()))
	for name, r := range map[string]*record.Record{
		"a wrong output, citing both seals":                 reveal(f.signer, wrong, seal.ID, copied.ID),
		"the right output, citing the copy":                 reveal(f.signer, right, copied.ID),
		"the right output from another voter, citing it":    reveal(accomplice, right, copied.ID),
		"the right output from a stranger, citing the seal": reveal(stranger, right, seal.ID),
	} {
		if f.Deliver(s.ctx, r) == nil {
			t.Errorf("a node took %s", name)
		}
	}
	for _, n := range s.mesh.Nodes {
		s.servesNothing(n, id)
	}

	// The forger's reveals failed for the reasons given, since a true one is taken.
	check(t, f.Deliver(s.ctx, reveal(accomplice, right, seal.ID)))
	s.finish(id, s.try(file), s.mesh.Nodes...)
}
