package e2e

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

// target is what an attack is prepared against. All that it sends is signed before the clock starts.
type target struct {
	scene
	founder  *device
	manifest *record.Record
	blocks   uint64
	// length is the longest that the attack may have to last.
	length time.Duration
}

// An attack returns what its members do, all at once, until the context ends.
type attack func(target) []func(context.Context)

func (t target) member() *rogue { return t.rogue(t.ticket(t.founder)) }

// many makes as many records as will be sent at some rate.
func (t target) many(perSecond int, sign func(i uint64) *record.Record) (records []*record.Record) {
	for i := range uint64(t.length.Seconds()) * uint64(perSecond) {
		records = append(records, sign(i))
	}
	return records
}

func randomBytes(size uint64) []byte {
	data := make([]byte, size)
	rand.Read(data)
	return data
}

// falseSeal is valid, and opens for no output.
func (t target) falseSeal(by *record.Signer, project record.ID, blocks record.Ranges) *record.Record {
	return by.Sign(record.Body{Kind: record.Seal, Project: project, Blocks: blocks, Data: randomBytes(32 * blocks.Count())})
}

func (t target) lease(by *record.Signer, serial uint64, blocks record.Ranges) *record.Record {
	terms := record.Terms{Boot: 1, Serial: serial + 1, Duration: record.MaxLease, Cores: 1 << 15, Pace: 1}
	return by.Sign(record.Body{Kind: record.Lease, Project: t.manifest.ID, Blocks: blocks, Terms: terms})
}

// flood sends records by gossip, as offers and in catch-up.
func (r *rogue) flood(records []*record.Record, perSecond int) []func(context.Context) {
	r.list(slices.DeleteFunc(slices.Clone(records), func(x *record.Record) bool { return x.Kind == record.Lease }))
	backwards := slices.Clone(records)
	slices.Reverse(backwards)
	return []func(context.Context){
		func(ctx context.Context) { r.gossip(ctx, records, max(1, perSecond/100)) },
		func(ctx context.Context) { r.offer(ctx, backwards) },
	}
}

// lie has two voters seal every block at once, each with its own wrong outputs.
func lie(t target) (acts []func(context.Context)) {
	for range 2 {
		r := t.member()
		seal := t.falseSeal(r.signer, t.manifest.ID, record.Span(0, t.blocks))
		acts = append(acts, func(ctx context.Context) { _ = r.Deliver(ctx, seal); r.Gossip(seal) })
		r.list([]*record.Record{seal})
	}
	return acts
}

// hoard has 16 devices on each of four invites lease every block, boast of their speed, and renew each second.
func hoard(t target) (acts []func(context.Context)) {
	const devices = 16
	for range 4 {
		r := t.member()
		var signers [devices]*record.Signer
		for i := range signers {
			signers[i] = r.device()
		}
		leases := t.many(devices, func(i uint64) *record.Record { return t.lease(signers[i%devices], i, record.Span(0, t.blocks)) })
		acts = append(acts, func(ctx context.Context) {
			for renewal := range slices.Chunk(leases, devices) {
				if r.gossip(ctx, renewal, devices); !rest(ctx, time.Second) {
					return
				}
			}
		})
	}
	return acts
}

// withhold has eight devices on two invites say that they have and keep every blob, and drip.
func withhold(t target) []func(context.Context) {
	for range 2 {
		for ticket, i := t.ticket(t.founder), 0; i < 4; i++ {
			t.rogue(ticket)
		}
	}
	return nil
}

// replay has four devices offer the manifest, and a voter's seal and lease, over and over.
func replay(t target) (acts []func(context.Context)) {
	other, ticket := record.NewSigner(t.ticket(t.founder).Join(record.NewSecret())), t.ticket(t.founder)
	records := []*record.Record{t.manifest, t.falseSeal(other, t.manifest.ID, record.Span(0, 1)), t.lease(other, 0, nil)}
	for range 4 {
		acts = append(acts, t.rogue(ticket).flood(records, 100)...)
	}
	return acts
}

// floodValid has one voter seal the same blocks again and again, and another send leases from ever new devices.
func floodValid(t target) []func(context.Context) {
	const perSecond = 2000
	sealer, leaser := t.member(), t.member()
	seals := t.many(perSecond, func(i uint64) *record.Record {
		from := i * 7 % t.blocks
		return t.falseSeal(sealer.signer, t.manifest.ID, record.Span(from, min(from+8, t.blocks)))
	})
	var by *record.Signer
	leases := t.many(perSecond, func(i uint64) *record.Record {
		if i%10 == 0 {
			by = leaser.device()
		}
		return t.lease(by, i, record.Span(i%t.blocks, i%t.blocks+1))
	})
	return slices.Concat(sealer.flood(seals, perSecond), leaser.flood(leases, perSecond))
}

// floodInvalid has four devices send reveals with no quorum, false signatures, and noise.
func floodInvalid(t target) (acts []func(context.Context)) {
	const perSecond = 500
	for ticket, i := t.ticket(t.founder), 0; i < 4; i++ {
		r := t.rogue(ticket)
		acts = append(acts, r.flood(t.many(perSecond, func(i uint64) *record.Record {
			x := r.signer.Sign(record.Outputs{{Block: i % t.blocks, Data: append([]byte{0}, randomBytes(8)...)}}.Revealed(record.Reveal, t.manifest.ID))
			if i%3 == 1 {
				x.Raw[len(x.Raw)-1]++
			} else if i%3 == 2 {
				x.Raw = randomBytes(1000)
			}
			x.ID = record.Sum(x.Raw)
			return x
		}), perSecond)...)
	}
	return acts
}

// floodLarge has eight devices send the largest records, of a project that nobody has, so that they are never invalid.
func floodLarge(t target) (acts []func(context.Context)) {
	ticket := t.ticket(t.founder)
	by, data := record.NewSigner(ticket.Join(record.NewSecret())), make([]byte, record.MaxBytes-4096)
	var records []*record.Record
	for i := range uint64(4) {
		records = append(records, by.Sign(record.Outputs{{Block: i, Data: data}}.Revealed(record.Reveal, record.ID{1})))
	}
	for range 8 {
		acts = append(acts, t.rogue(ticket).flood(records, 100)...)
	}
	return acts
}

// floodStreams has eight devices keep open all the streams that they can, and replace those that end.
func floodStreams(t target) (acts []func(context.Context)) {
	id := t.manifest.ID
	requests := map[string]any{
		"/covey/sync/1": map[int]any{2: id, 4: slices.Repeat([]record.ID{id}, 1024)},
		"/covey/blob/1": map[int]any{1: id, 2: slices.Repeat([]record.Blob{{ID: id, Size: 1}}, 1024)},
		"/covey/keep/1": id,
	}
	for ticket, i := t.ticket(t.founder), 0; i < 8; i++ {
		r := t.rogue(ticket)
		for _, m := range r.honest() {
			for protocol, request := range requests {
				acts = append(acts, slices.Repeat([]func(context.Context){func(ctx context.Context) {
					for ctx.Err() == nil {
						r.ask(ctx, m, protocol, request, 1<<30)
					}
				}}, 24)...)
			}
		}
	}
	return acts
}

// floodProjects publishes projects that never end, since no node has their kernel.
func floodProjects(t target) []func(context.Context) {
	const perSecond = 500
	r := t.member()
	m, err := project.DecodeManifest(t.manifest.Data)
	check(t, err)
	m.Revision += 1000
	return r.flood(t.many(perSecond, func(i uint64) *record.Record {
		m.Created = int64(i)
		return r.signer.Sign(record.Body{Kind: record.Manifest, Data: m.Encode()})
	}), perSecond)
}
