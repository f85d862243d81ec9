package workpool

import (
	"errors"
	"fmt"
	"slices"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

// Receive takes in a peer's record, whose signatures the caller has checked.
func (p *Pool) Receive(r *record.Record) record.Verdict {
	pl := p.projects[r.Project]
	switch {
	case r.Kind == record.Revocation:
		return p.receiveRevocation(r)
	case p.removed[r.Project]:
		return record.Ignored
	case pl != nil && r.Kind != record.Lease && p.load(r.Project, r.ID) != nil:
		pl.retrieve()
		return record.Ignored
	case r.Kind == record.Manifest && r.Author.Chain.Last(p.Identity.Mesh).Role == record.Open:
		return record.Invalid
	case r.Kind == record.Manifest:
		var err error
		if pl, err = p.open(r); errors.Is(err, project.ErrTooNew) {
			return record.Ignored // which is no fault of the upgraded member that passed it on
		} else if err != nil {
			return record.Invalid
		}
	case pl == nil:
		return record.Pending
	}
	w := pl.work(r.Round)
	switch {
	case r.Blocks.End() > w.all.End(), !pl.mayAuthor(r.Kind, &r.Author), r.Kind == record.Tasks && !pl.fits(r):
		return record.Invalid
	case r.Kind == record.Lease && r.Terms.Cores == 0 && len(r.Blocks) == 0:
		return w.hear(r) // anyone may say why it stays out
	case r.Kind == record.Lease && (pl.barred(&r.Author) || !pl.mayAuthor(record.Seal, &r.Author)):
		return record.Ignored
	case r.Kind == record.Lease:
		return w.hear(r)
	case r.Kind == record.Reveal:
		if verdict := w.checkQuorum(r); verdict != record.Accepted {
			return verdict
		}
		fallthrough
	case r.Kind == record.Ruling:
		if w.fetches(r) {
			return record.Pending
		}
	}
	if err := w.accept(r, nil); errors.Is(err, errNoBlob) {
		return record.Pending
	} else if err != nil {
		return record.Invalid
	}
	if r.Kind == record.Seal {
		w.noticeSeal(r)
	}
	return record.Accepted
}

func (pl *plan) mayAuthor(kind record.Kind, author *record.Credential) bool {
	switch role := author.Chain.Last(pl.pool.Identity.Mesh).Role; kind {
	case record.Cancel:
		return author.Node == pl.publisher || role == record.Steward
	case record.Halt, record.Ruling, record.Tasks:
		return author.Node == pl.publisher
	case record.Audit:
		return author.Node == pl.publisher && pl.manifest.Audit > 0
	case record.Seal, record.Reveal:
		return role != record.Open || pl.manifest.Crowd
	}
	return true
}

// fits reports whether a record of added tasks holds tasks of this project.
func (pl *plan) fits(r *record.Record) bool {
	tasks, err := kernels.Unpack(r.Data)
	return err == nil && pl.manifest.Search == nil && r.Round.Number <= MaxRounds &&
		tasks.Rows == int(r.Round.Tasks) && pl.manifest.CheckTasks(tasks) == nil
}

// checkQuorum accepts a reveal if, for each of its blocks, its author and the
// seals that it opens make a quorum of distinct voters.
func (w *work) checkQuorum(r *record.Record) record.Verdict {
	votes, verdict := w.votes(r, false)
	if verdict == record.Accepted && len(r.Blocks.Minus(votes.atLeast(w.manifest.Quorum))) > 0 {
		return record.Invalid
	}
	return verdict
}

// open starts a project from its manifest.
func (p *Pool) open(r *record.Record) (*plan, error) {
	m, err := project.DecodeManifest(r.Data)
	if err != nil {
		return nil, err
	}
	p.projects[r.ID] = p.newPlan(r, m)
	return p.projects[r.ID], nil
}

// accept counts a valid record as far as it stands, and has it stored whole.
func (w *work) accept(r *record.Record, held record.Outputs) (err error) {
	w.book(r)
	h := w.countable(r)
	void := w.plan.void(h)
	if (void || !slices.Equal(h.Blocks, r.Blocks)) && len(r.Sizes) > 0 {
		_, err = w.failures(r.Outputs()) // validity does not depend on what counts
	}
	if err == nil && !void {
		h, err = w.count(r, h)
	}
	if err != nil {
		return err
	}
	stored := h
	stored.Blocks = r.Blocks
	w.pool.effects.Store = append(w.pool.effects.Store, record.Entry{Record: r, Header: stored, Held: held})
	if held != nil {
		w.hold(h.ID, held.Blocks())
	}
	if void {
		w.discard(stored)
	} else {
		w.review(h)
	}
	if w.weigh(stored) {
		w.pool.doubt(w.plan)
	}
	return nil
}

// issue signs, accepts and sends a record of the node's own.
func (w *work) issue(b record.Body, held record.Outputs) error {
	b.Project, b.Round = w.id, w.round.Round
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

// Restore replays a stored header. Each project's come in the order stored.
func (p *Pool) Restore(id record.ID, h record.Header, held bool) error {
	if h.Kind == record.Revocation {
		if r := p.load(id, h.ID); r != nil {
			p.revocations = append(p.revocations, &revocation{Record: r, lost: true})
			return nil
		}
		return fmt.Errorf("revocation %s is lost", h.ID)
	}
	if h.Kind == record.Manifest {
		r := p.load(id, id)
		if r == nil {
			return fmt.Errorf("project %s has lost its manifest", id)
		}
		if _, err := p.open(r); err != nil {
			return fmt.Errorf("project %s: %w", id, err)
		}
	}
	pl := p.projects[id]
	if pl == nil {
		return fmt.Errorf("project %s has records before its manifest", id)
	}
	w := pl.work(h.Round)
	w.apply(h)
	if held {
		// A matching seal may have been stored just before the node stopped.
		w.hold(h.ID, h.Blocks)
		w.voting.matchLater = w.all
	}
	w.review(h)
	return nil
}

// Restored must follow the last Restore. Headers alone do not say which records are void.
func (p *Pool) Restored() {
	p.retrieveLists()
	for _, pl := range p.projects {
		if pl.manifest.Audit > 0 || len(p.revocations) > 0 {
			p.doubt(pl)
		}
	}
	p.recountDoubted()
}
