package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/car"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
	"github.com/covey-mesh/covey/workpool/project/results"
)

// Expected is what an export must be of. A field that is empty accepts anything.
type Expected struct {
	Project, Mesh, Digest string
	// Partial accepts a project that is not complete.
	Partial bool
}

// Report is what an export proves.
type Report struct {
	project.Status
	Mesh string `json:"mesh"`
	// Root is the CID of the whole file.
	Root string `json:"root"`
	// PublishedBy and ExportedBy are the invites behind two nodes.
	PublishedBy Author `json:"published_by"`
	ExportedBy  Author `json:"exported_by"`
	// Voters are in the order of their votes, the most first.
	Voters      []Voter `json:"voters"`
	Revocations int     `json:"revocations"`
	// Recomputed counts the blocks that this device computed again, all with the same outputs.
	Recomputed uint64 `json:"recomputed"`
}

// Verified is an export whose proofs hold.
type Verified struct {
	Report  Report
	reading reading
	blobs   *car.Index
}

// Verify checks an export by the rules of a node, with no node: it gives the
// records to a pool that has no cores, and reads the results that the pool
// serves. The file must stay open while the outcome is in use.
func Verify(ctx context.Context, source io.ReaderAt, want Expected) (*Verified, error) {
	f, err := car.Open(source)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(expect("mesh", f.Mesh.String(), want.Mesh), expect("project", f.Project.String(), want.Project)); err != nil {
		return nil, err
	}
	store, err := openStore(ctx, f)
	if err != nil {
		return nil, err
	}
	// A key that no record can have, so that the pool is nobody's publisher.
	nobody := record.NewSecret()
	pool := workpool.New(workpool.Config{
		Identity: &record.Identity{Mesh: f.Mesh, Credential: record.Credential{Node: nobody.Key()}, NodeSecret: nobody},
		Store:    store, Lacks: func(*project.Manifest, record.Key) string { return workpool.NoCores },
	})
	pool.Restored()
	c := census{mesh: f.Mesh, invites: map[string]*ballot{}}
	if err := replay(ctx, f, store, pool, &c); err != nil {
		return nil, err
	}
	p := pool.Project(f.Project)
	p.Status.Publisher, p.Status.Absent = mesh.PeerID(p.Publisher).String(), ""
	if p.Status.State != project.Halted {
		p.Status.WaitingFor = "" // it would speak of this pool's peers
	}
	added, _ := lru.New[record.ID, *kernels.Table](2)
	v := &Verified{blobs: store.blobs, reading: newReading(ctx, pool, p, store, added)}
	v.Report = Report{
		Status: p.Status, Mesh: f.Mesh.String(), Root: f.Root, PublishedBy: c.publisher, ExportedBy: c.author(&f.Exporter),
		Voters: c.voters(pool, f.Project), Revocations: len(store.headers[record.Members]),
	}
	return v, cmp.Or(store.err, v.conclude(want))
}

func expect(what, found, wanted string) error {
	if wanted != "" && found != wanted {
		return fmt.Errorf("its %s is %s, and not the one expected", what, found)
	}
	return nil
}

// conclude works out the digest, which reads every result.
func (v *Verified) conclude(want Expected) error {
	s := &v.Report.Status
	short := checkRounds(v.reading.rounds)
	if s.State != project.Complete {
		short = errors.New(unfinished(*s))
	}
	switch {
	case short != nil && want.Digest != "":
		return fmt.Errorf("it has no digest, since %w", short)
	case short != nil && !want.Partial:
		return fmt.Errorf("%w: --partial accepts what there is", short)
	}
	sum := results.NewDigest(v.Manifest())
	err := v.reading.results().Each(func(c results.Chunk) error {
		sum.Add(c.Outputs)
		return nil
	})
	if short == nil {
		s.Digest = sum.Sum()
	} else if s.State == project.Complete {
		s.State = project.Running
	}
	return cmp.Or(err, expect("digest", s.Digest, want.Digest))
}

// Manifest is the project as it was published.
func (v *Verified) Manifest() *project.Manifest { return v.reading.project.Manifest }

// Results returns the verified results, which are read from the file until ctx ends.
func (v *Verified) Results(ctx context.Context) *Results {
	r := v.reading
	r.ctx = ctx
	return r.results()
}

// replay gives the pool each record, and holds the file to just the blobs that they name.
func replay(ctx context.Context, f *car.File, store *fileStore, pool *workpool.Pool, c *census) error {
	var named blobSet
	var m *project.Manifest
	for r, err := range store.checked(ctx, record.NewChecker(f.Mesh)) {
		if err != nil {
			return err
		}
		if r.Kind == record.Lease || r.Project != f.Project && r.Kind != record.Revocation {
			return fmt.Errorf("record %s is no proof of its project", r.ID)
		}
		if err := named.addNamed(r, m); err != nil {
			return err
		}
		verdict := pool.Receive(r)
		effects := pool.Step()
		switch {
		case store.err != nil:
			return store.err
		case len(effects.Fetch) > 0 && len(effects.Fetch[0].Blobs) > 0:
			return car.Missing(effects.Fetch[0].Blobs[0])
		case verdict == record.Pending:
			return fmt.Errorf("record %s rests on another that does not come before it", r.ID)
		case verdict != record.Accepted:
			return fmt.Errorf("record %s is invalid: %s", r.ID, whyInvalid(r.Kind))
		case r.Kind == record.Manifest:
			m = pool.Manifest(r.ID)
		}
		for _, e := range effects.Store {
			store.keep(e)
			c.count(e.Record)
		}
	}
	if m == nil {
		return errors.New("it lacks its project's manifest")
	}
	if err := named.addInputs(m, store.read); err != nil {
		return err
	}
	for _, b := range named.list {
		if !store.blobs.Has(b) {
			return car.Missing(b)
		}
	}
	if len(store.blobs.Items) > len(named.list) {
		return errors.New("it holds a file that is no part of its project")
	}
	return nil
}

func whyInvalid(kind record.Kind) string {
	switch kind {
	case record.Manifest:
		return "its author may not publish, or this release of Covey cannot read the manifest"
	case record.Reveal:
		return "no quorum is behind its outputs, or they are not results of the project"
	}
	return "its author may not say that, or it does not fit the project"
}
