package workpool

import (
	"errors"
	"fmt"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

// Receive takes in a peer's record, whose signatures the caller has checked.
func (p *Pool) Receive(r *record.Record) record.Verdict {
	w := p.projects[r.Project]
	switch {
	case p.removed[r.Project], w != nil && r.Kind != record.Lease && p.load(r.Project, r.ID) != nil:
		return record.Ignored
	case r.Kind == record.Manifest:
		if w, _ = p.open(r); w == nil {
			return record.Invalid
		}
	case w == nil:
		return record.Pending
	case r.Blocks.End() > w.all.End(), !w.mayAuthor(r.Kind, &r.Author):
		return record.Invalid
	case r.Kind == record.Lease:
		return w.hear(r)
	case r.Kind == record.Reveal:
		if verdict := w.checkQuorum(r); verdict != record.Accepted {
			return verdict
		}
	}
	if w.accept(r, nil) != nil {
		return record.Invalid
	}
	if r.Kind == record.Seal {
		w.noticeSeal(r)
	}
	return record.Accepted
}

func (w *work) mayAuthor(kind record.Kind, author *record.Credential) bool {
	switch kind {
	case record.Cancel:
		return author.Node == w.publisher || author.Chain.Last(w.pool.Identity.Mesh).Role == record.Steward
	case record.Halt, record.Ruling:
		return author.Node == w.publisher
	}
	return true
}

func (p *Pool) voterOf(r *record.Record) record.Key { return r.Author.Chain.Last(p.Identity.Mesh).Key }

// checkQuorum accepts a reveal if, for each of its blocks, its author and the
// seals that it opens make a quorum of distinct voters.
func (w *work) checkQuorum(r *record.Record) record.Verdict {
	outs := r.Outputs()
	votes := byVoter{w.pool.voterOf(r): r.Blocks}
	for _, id := range r.Cites {
		seal := w.pool.load(w.id, id)
		if seal == nil {
			return record.Pending
		}
		if seal.Kind != record.Seal {
			return record.Invalid
		}
		voter := w.pool.voterOf(seal)
		opened := outs.Open(seal).Minus(votes[voter])
		if len(opened) == 0 {
			return record.Invalid // or one reveal could make a node open one seal over and over
		}
		votes.add(voter, opened)
	}
	if len(r.Blocks.Minus(votes.atLeast(w.manifest.Quorum))) > 0 {
		return record.Invalid
	}
	return record.Accepted
}

// open starts a project from its manifest.
func (p *Pool) open(r *record.Record) (*work, error) {
	m, err := project.DecodeManifest(r.Data)
	if err != nil {
		return nil, err
	}
	w := &work{pool: p, tally: newTally(r, m, p.load), lacks: p.Lacks(m)}
	if p.Cores == 0 {
		w.lacks = NoCores
	}
	for _, q := range p.peers {
		w.expect(q)
	}
	p.projects[r.ID] = w
	return w, nil
}

// accept counts a valid record and has it stored.
func (w *work) accept(r *record.Record, held record.Outputs) error {
	h, err := w.count(r, w.pool.voterOf(r))
	if err != nil {
		return err
	}
	w.pool.effects.Store = append(w.pool.effects.Store, record.Entry{Record: r, Header: h, Held: held})
	if held != nil {
		w.hold(h.ID, held.Blocks())
	}
	w.touch()
	return nil
}

// issue signs, accepts and sends a record of the node's own.
func (w *work) issue(b record.Body, held record.Outputs) error {
	b.Project = w.id
	r := w.pool.signer.Sign(b)
	if w.pool.load(w.id, r.ID) != nil {
		// A copy of this data folder signed the very same record. Only the
		// outputs behind it are new.
		if held != nil {
			w.holdAgain(r, held)
		}
		return nil
	}
	if err := w.accept(r, held); err != nil {
		return err
	}
	w.pool.effects.Send = append(w.pool.effects.Send, r)
	return nil
}

// Publish starts a project, and returns its manifest's record.
func (p *Pool) Publish(m *project.Manifest) (*record.Record, error) {
	r := p.signer.Sign(record.Body{Kind: record.Manifest, Data: m.Encode()})
	if p.Receive(r) != record.Accepted {
		return nil, errors.New("the manifest is invalid, or was published before")
	}
	p.effects.Send = append(p.effects.Send, r)
	return r, nil
}

// Cancel ends a project for everyone, and returns the record that says so.
func (p *Pool) Cancel(id record.ID) (*record.Record, error) {
	w := p.projects[id]
	switch {
	case w == nil:
		return nil, errors.New("it has been removed")
	case !w.mayAuthor(record.Cancel, &p.Identity.Credential):
		return nil, errors.New("only the node that published it, the founder or a steward can cancel it")
	case w.state() == project.Complete:
		return nil, errors.New("it is already complete")
	}
	r := p.signer.Sign(record.Body{Kind: record.Cancel, Project: id})
	if p.Receive(r) == record.Accepted {
		p.effects.Send = append(p.effects.Send, r)
	}
	return r, nil
}

// Restore replays a stored header. Each project's come in the order stored.
func (p *Pool) Restore(id record.ID, h record.Header, held bool) error {
	if h.Kind == record.Manifest {
		r := p.load(id, id)
		if r == nil {
			return fmt.Errorf("project %s has lost its manifest", id)
		}
		if _, err := p.open(r); err != nil {
			return fmt.Errorf("project %s: %w", id, err)
		}
	}
	w := p.projects[id]
	if w == nil {
		return fmt.Errorf("project %s has records before its manifest", id)
	}
	w.apply(h)
	if held {
		// A matching seal may have been stored just before the node stopped.
		w.hold(h.ID, h.Blocks)
		w.voting.matchLater = w.all
	}
	w.touch()
	return nil
}
