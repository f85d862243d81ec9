package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/covey-mesh/covey/ledger/blob"
	"github.com/covey-mesh/covey/ledger/car"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
)

const (
	// ExportType is an export's media type.
	ExportType = car.MediaType
	// A pool holds each revocation's list in memory, even where many name the same one.
	maxRevocations, maxStanding = 1 << 14, 256 << 20
)

// Export is the records that a node held of a project at one moment.
type Export struct {
	// Status lacks the digest.
	Status project.Status

	node     *Node
	project  record.ID
	manifest *project.Manifest
	// records are the mesh's revocations and then the project's own, in the order stored.
	records []record.Ref
}

// Export returns a project with its proofs. One that is not complete is refused unless partial is set.
func (n *Node) Export(ctx context.Context, ref string, partial bool) (*Export, error) {
	p, err := n.find(ctx, ref)
	if err != nil {
		return nil, err
	}
	x := &Export{node: n, project: p.ID}
	var failed, gap error
	err = n.query(ctx, func() {
		if p = n.describe(x.project); p == nil {
			failed = refuse(NotFound, "project %s has been removed", x.project)
			return
		}
		x.Status, x.manifest, gap = p.Status, p.Manifest, checkRounds(n.pool.Rounds(x.project))
		for _, id := range []record.ID{record.Members, x.project} {
			headers, err := n.ledger.Headers(id)
			failed = cmp.Or(failed, err)
			for _, h := range headers {
				x.records = append(x.records, record.Ref{Project: id, ID: h.ID})
			}
		}
	})
	switch s := x.Status; {
	case err != nil || failed != nil:
		return nil, cmp.Or(err, failed)
	case partial:
	case s.State != project.Complete:
		return nil, refuse(Conflict, "%s: --partial exports what there is", unfinished(s))
	case gap != nil:
		return nil, refuse(Conflict, "%q is not whole on this node yet, since %v: --partial exports what there is", s.Name, gap)
	}
	return x, nil
}

// Write streams the export, once it has fetched any of the project's blobs that this node lacks.
func (x *Export) Write(ctx context.Context, w io.Writer) (err error) {
	n := x.node
	defer n.rest.Reset(restAfter)
	revocations := map[record.ID]bool{}
	home := func(members bool) record.ID {
		if members {
			return record.Members
		}
		return x.project
	}
	records := car.List{Copy: func(w io.Writer, b record.Blob) error {
		r, err := n.stored(home(revocations[b.ID]), b.ID)
		if err == nil {
			_, err = w.Write(r.Raw)
		}
		return cmp.Or(ctx.Err(), err)
	}}
	var own, lists blobSet
	order := proofOrder{placed: map[record.ID]bool{}}
	for _, ref := range x.records {
		r, err := n.stored(ref.Project, ref.ID)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		order.add(r)
		named := &own
		if ref.Project == record.Members {
			revocations[r.ID], named = true, &lists
		}
		if err := named.addNamed(r, x.manifest); err != nil {
			return refuse(Conflict, "it cannot be exported, since %v", err)
		}
	}
	if records.Items, err = order.finish(); err != nil {
		return err
	}
	if err := own.addInputs(x.manifest, meshShelf{n, x.project}.read); err != nil {
		return err
	}
	if err := cmp.Or(n.blobs.GetAll(ctx, x.project, own.list), n.blobs.GetAll(ctx, record.Members, lists.list)); err != nil {
		return err
	}
	blobs := car.List{Items: slices.Concat(slices.DeleteFunc(lists.list, own.has), own.list), Copy: func(w io.Writer, b record.Blob) error {
		folder := home(!own.has(b))
		err := n.ledger.Blobs(folder).Copy(w, b)
		if errors.Is(err, blob.ErrDamaged) {
			n.ledger.DropBlobs(folder, []record.Blob{b}) // the next export fetches it again
		}
		return cmp.Or(err, ctx.Err())
	}}
	return car.Write(w, record.NewSigner(n.self.Identity), x.project, records, blobs)
}

// proofOrder puts each reveal after the seals that it cites. The order stored
// does that, except for a seal that was damaged on disk and has come again.
type proofOrder struct {
	first, last []record.Blob
	placed      map[record.ID]bool
	awaited     []record.ID
}

func (o *proofOrder) add(r *record.Record) {
	to := &o.first
	for _, seal := range r.Cites {
		if r.Kind == record.Reveal && !o.placed[seal] {
			to, o.awaited = &o.last, append(o.awaited, seal)
		}
	}
	if *to = append(*to, record.Blob{ID: r.ID, Size: int64(len(r.Raw))}); r.Kind == record.Seal {
		o.placed[r.ID] = true
	}
}

func (o *proofOrder) finish() ([]record.Blob, error) {
	for _, seal := range o.awaited {
		if !o.placed[seal] {
			return nil, refuse(Conflict, "seal %s was damaged on this node's disk, and no member has supplied it again: export from another node", seal)
		}
	}
	return append(o.first, o.last...), nil
}

// blobSet is the blobs that belong in an export, in the order first named.
type blobSet struct {
	list []record.Blob
	in   map[record.Blob]bool
	// These count toward the limits.
	revocations int
	standing    int64
}

func (s *blobSet) has(b record.Blob) bool { return s.in[b] }

func (s *blobSet) add(b record.Blob) {
	if s.in == nil {
		s.in = map[record.Blob]bool{}
	}
	if !s.in[b] {
		s.in[b], s.list = true, append(s.list, b)
	}
}

// addNamed adds a revocation's list, or a record's large outputs.
func (s *blobSet) addNamed(r *record.Record, m *project.Manifest) error {
	switch {
	case r.Kind == record.Revocation:
		s.revocations, s.standing = s.revocations+1, s.standing+r.Revoked.Standing.Size
		if s.revocations > maxRevocations || s.standing > maxStanding {
			return fmt.Errorf("its mesh has over %d revocations, or over %d MiB in their lists", maxRevocations, maxStanding>>20)
		}
		if r.Revoked.Standing.Size > 0 {
			s.add(r.Revoked.Standing)
		}
	case (r.Kind == record.Reveal || r.Kind == record.Ruling) && m != nil && m.Program != nil:
		for _, o := range r.Outputs() {
			if b, large := m.OutputBlob(o.Data); large {
				s.add(b)
			}
		}
	}
	return nil
}

func (s *blobSet) addInputs(m *project.Manifest, read project.ReadBlob) error {
	for b, err := range inputBlobsOf(m, read) {
		if err != nil {
			return err
		}
		s.add(b)
	}
	return nil
}

// checkRounds finds added tasks that are missing from among others, which would shift the later tasks' numbers.
func checkRounds(rounds []workpool.Round) error {
	for i, r := range rounds[1:] {
		if before := rounds[i].Number; r.Number > before+1 {
			return fmt.Errorf("it lacks the tasks that were added in round %d", before+1)
		}
	}
	return nil
}

func unfinished(s project.Status) string {
	text := fmt.Sprintf("%q is %s, with %d of %d blocks verified", s.Name, s.State, s.Verified, s.Blocks)
	if a := s.Audits; a != nil && a.Cleared < s.Verified {
		text += fmt.Sprintf(", and %d of those yet to pass the publisher's audits", s.Verified-a.Cleared)
	}
	return text
}
