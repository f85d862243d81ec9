package workpool

import (
	"errors"
	"fmt"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

var (
	errRemoved = errors.New("it has been removed")
	errRevoked = errors.New("this node's invite has been revoked")
)

// Publish starts the project of a manifest record that this node has signed.
func (p *Pool) Publish(r *record.Record) error {
	if p.Revoked(r.Author.Chain.Path()) {
		return errRevoked
	}
	if !p.submit(r) {
		return errors.New("the manifest is invalid, or was published before")
	}
	return nil
}

// submit takes in and sends a record that the user asked for.
func (p *Pool) submit(r *record.Record) bool {
	accepted := p.Receive(r) == record.Accepted
	if accepted {
		p.effects.Send = append(p.effects.Send, r)
	}
	return accepted
}

// Add gives a project another round, and returns the record that says so.
func (p *Pool) Add(id record.ID, tasks *kernels.Table) (*record.Record, error) {
	pl := p.projects[id]
	switch {
	case pl == nil:
		return nil, errRemoved
	case p.me != pl.publisher:
		return nil, errors.New("only the node that published it can")
	case p.Revoked(p.Identity.Credential.Chain.Path()):
		return nil, errRevoked
	case pl.manifest.Search != nil:
		return nil, errors.New("its search chooses its tasks")
	case pl.stopped():
		return nil, fmt.Errorf("it is %s", pl.state())
	}
	last, data := pl.chain[len(pl.chain)-1].round.Number, tasks.Pack(nil)
	if last >= MaxRounds {
		return nil, fmt.Errorf("it has reached the limit of %d rounds", MaxRounds)
	}
	round := record.Round{Number: last + 1, Basis: record.Sum(data), Tasks: uint32(tasks.Rows)}
	r := p.signer.Sign(record.Body{Kind: record.Tasks, Project: id, Round: round, Data: data})
	if !p.submit(r) {
		return nil, errors.New("they do not fit it")
	}
	return r, nil
}

// Cancel ends a project for everyone, and returns the record that says so.
func (p *Pool) Cancel(id record.ID) (*record.Record, error) {
	pl := p.projects[id]
	switch {
	case pl == nil:
		return nil, errRemoved
	case p.Revoked(p.Identity.Credential.Chain.Path()):
		return nil, errRevoked
	case !pl.mayAuthor(record.Cancel, &p.Identity.Credential):
		return nil, errors.New("only the node that published it, the founder or a steward can cancel it")
	case pl.state() == project.Complete:
		return nil, errors.New("it is already complete")
	}
	r := p.signer.Sign(record.Body{Kind: record.Cancel, Project: id})
	p.submit(r)
	return r, nil
}
