package e2e

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
)

// rogue is a member that relays nothing, serves whatever a test has it list, and
// says that it has and keeps every blob.
type rogue struct {
	*forger
	scene  scene
	ticket *record.Ticket
	listed sync.Map // from ID to bytes
}

func (s scene) rogue(ticket *record.Ticket) *rogue {
	s.Helper()
	var honest []string
	for _, n := range s.mesh.Nodes {
		info, err := n.Info(s.ctx)
		check(s, err)
		honest = append(honest, info.Addrs...)
	}
	addresses, err := mesh.ParseAddresses([]string{localmesh.Listen}, nil, honest)
	check(s, err)
	identity := ticket.Join(record.NewSecret())
	r := &rogue{forger: &forger{signer: record.NewSigner(identity)}, scene: s, ticket: ticket}
	r.Mesh, err = mesh.New(mesh.Config{Identity: identity, Addresses: addresses, Catalog: mesh.NewCatalog(), Handler: r})
	check(s, err)
	r.ServeBlobs(r)
	mesh.Serve(r.Mesh, "/covey/keep/1", func(ctx context.Context, asker *mesh.Stream, _ record.ID) {
		const working = 1
		for asker.Send(working) == nil && rest(ctx, 500*time.Millisecond) {
		}
	})
	s.Cleanup(func() { check(s, r.Close()) })
	check(s, r.Start())
	check(s, localmesh.Until(s.ctx, func() (bool, error) { return len(r.honest()) == len(s.mesh.Nodes), nil }))
	return r
}

// honest returns the connected nodes that are real processes, which alone have names.
func (r *rogue) honest() (members []mesh.Member) {
	for _, m := range r.Members() {
		if m.Name != "" {
			members = append(members, m)
		}
	}
	return members
}

// Receive takes nothing. Its error keeps a rogue from rationing the honest nodes, and from catching up.
// Rogues do ration each other, or checking each other's floods would take the cores that are being timed.
func (r *rogue) Receive(_ context.Context, records []*record.Record) ([]record.Verdict, error) {
	if len(records) == 1 && !slices.ContainsFunc(r.honest(), func(m mesh.Member) bool { return m.Node == records[0].Author.Node }) {
		return []record.Verdict{record.Ignored}, nil
	}
	return nil, io.ErrClosedPipe
}

func (*rogue) Busy() bool { return false }

func (*rogue) Ended(record.ID) bool { return false }

func (r *rogue) Raw(_, id record.ID) ([]byte, error) {
	raw, _ := r.listed.Load(id)
	bytes, _ := raw.([]byte)
	return bytes, nil
}

// list offers records to whoever catches up.
func (r *rogue) list(records []*record.Record) {
	for _, x := range records {
		r.listed.Store(x.ID, x.Raw)
		r.Catalog.Add(x.Project, record.Header{ID: x.ID, Kind: x.Kind, Blocks: x.Blocks})
	}
}

func (*rogue) Has(record.ID, record.Blob) bool { return true }

// Copy drips.
func (r *rogue) Copy(w io.Writer, _ record.ID, _ record.Blob, _ int64) error {
	for rest(r.scene.ctx, 200*time.Millisecond) {
		if _, err := w.Write([]byte{0}); err != nil {
			return err
		}
		if err := w.(interface{ Flush() error }).Flush(); err != nil {
			return err
		}
	}
	return io.ErrClosedPipe
}

// device signs as another device on the rogue's invite.
func (r *rogue) device() *record.Signer { return record.NewSigner(r.ticket.Join(record.NewSecret())) }

// gossip sends each record once, so many every hundredth of a second.
func (r *rogue) gossip(ctx context.Context, records []*record.Record, atOnce int) {
	for i, x := range records {
		if r.Gossip(x); i%atOnce == atOnce-1 && !rest(ctx, 10*time.Millisecond) {
			return
		}
	}
}

// offer hands records to every node again and again, as fast as they are taken.
func (r *rogue) offer(ctx context.Context, records []*record.Record) {
	var all sync.WaitGroup
	defer all.Wait()
	for _, m := range r.honest() {
		all.Go(func() {
			for i := 0; ctx.Err() == nil; i++ {
				x := records[i%len(records)]
				r.ask(ctx, m, "/covey/sync/1", map[int]any{2: x.Project, 5: x.Raw}, 1)
			}
		})
	}
}

// ask opens a stream, and reads so many bytes of the answer.
func (r *rogue) ask(ctx context.Context, m mesh.Member, protocol string, request any, bytes int64) {
	stream, err := r.Call(ctx, m, protocol, request)
	if err != nil {
		rest(ctx, 10*time.Millisecond)
		return
	}
	defer stream.HangUp()
	stream.Patience = stuck
	io.CopyN(io.Discard, stream, bytes)
}

// rest reports false if ctx ends first.
func rest(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
