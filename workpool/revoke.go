package workpool

import (
	"bytes"
	"errors"
	"slices"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

// revocation is a withdrawn invite, and its records that still stand.
type revocation struct {
	*record.Record
	standing []record.ID
	// lost is set while its list cannot be read from disk. Nothing stands meanwhile.
	lost bool
	// overruled is set if it is itself void.
	overruled bool
}

func compareIDs(a, b record.ID) int { return bytes.Compare(a[:], b[:]) }

// readList reports whether the node has the list, and otherwise asks for it.
func (p *Pool) readList(v *revocation) bool {
	var list record.IDList
	b := v.Revoked.Standing
	if b.Size > 0 {
		list = p.Store.Blob(record.Members, b)
	}
	if v.lost = int64(len(list)) != b.Size; v.lost {
		p.effects.Fetch = append(p.effects.Fetch, Fetch{v.Record, []record.Blob{b}})
		return false
	}
	v.standing = slices.SortedFunc(list.All, compareIDs)
	for _, pl := range p.projects {
		p.doubt(pl)
	}
	return true
}

func (p *Pool) receiveRevocation(r *record.Record) record.Verdict {
	if slices.ContainsFunc(p.revocations, func(v *revocation) bool { return v.ID == r.ID }) {
		p.retrieveLists()
		return record.Ignored
	}
	v := &revocation{Record: r}
	if !p.readList(v) {
		return record.Pending
	}
	p.revocations = append(p.revocations, v)
	p.overrule()
	p.effects.Store = append(p.effects.Store, record.Entry{Record: r, Header: headerOf(r, r.Author.Chain.Last(p.Identity.Mesh).Key)})
	return record.Accepted
}

func (p *Pool) retrieveLists() {
	for _, v := range p.revocations {
		if v.lost {
			p.readList(v)
		}
	}
	p.overrule()
}

// Revocations returns those that the node holds.
func (p *Pool) Revocations() (records []*record.Record) {
	for _, v := range p.revocations {
		records = append(records, v.Record)
	}
	return records
}

// Revoked reports whether an invite, or one above it, has been withdrawn.
func (p *Pool) Revoked(invite record.Path) bool {
	return slices.ContainsFunc(p.revocations, func(v *revocation) bool { return v.Revoked.Invite.Covers(invite) })
}

func (v *revocation) voids(invite record.Path, id record.ID) bool {
	if !v.Revoked.Invite.Covers(invite) {
		return false
	}
	_, stands := slices.BinarySearchFunc(v.standing, id, compareIDs)
	return !stands
}

// overrule sets aside what revoked stewards have revoked since, or they could undo finished
// projects. Those invites stay revoked, since they lie below the steward's.
func (p *Pool) overrule() {
	slices.SortStableFunc(p.revocations, func(a, b *revocation) int { return len(a.Author.Chain) - len(b.Author.Chain) })
	byInvite := make(map[record.Key][]*revocation, len(p.revocations))
	for _, v := range p.revocations {
		author := v.Author.Chain.Path()
		v.overruled = slices.ContainsFunc(author, func(steward record.Key) bool {
			return slices.ContainsFunc(byInvite[steward], func(u *revocation) bool { return u.voids(author, v.ID) })
		})
		if key := v.Revoked.Invite[len(v.Revoked.Invite)-1]; !v.overruled {
			byInvite[key] = append(byInvite[key], v)
		}
	}
}

// withdrawn reports whether a record is voided by a revocation that stands, or by one that is overruled.
func (p *Pool) withdrawn(project record.ID, h record.Header, overruled bool) bool {
	if len(p.revocations) == 0 {
		return false
	}
	invite := p.inviteOf(project, h)
	return slices.ContainsFunc(p.revocations, func(v *revocation) bool { return v.overruled == overruled && v.voids(invite, h.ID) })
}

func (p *Pool) inviteOf(project record.ID, h record.Header) record.Path {
	if h.Node == (record.Key{}) { // a header of data format 1
		if r := p.load(project, h.ID); r != nil {
			return r.Author.Chain.Path()
		}
	}
	return h.Invite
}

// Standing lists the records that revoking an invite should leave standing: those of finished
// projects, and revocations.
func (p *Pool) Standing(invite record.Path) record.IDList {
	var ids []record.ID
	for _, v := range p.revocations {
		if !v.overruled && invite.Covers(v.Author.Chain.Path()) {
			ids = append(ids, v.ID)
		}
	}
	for id, pl := range p.projects {
		if pl.state() == project.Running {
			continue
		}
		for _, h := range p.headers(id) {
			if invite.Covers(p.inviteOf(id, h)) {
				ids = append(ids, h.ID)
			}
		}
	}
	return record.ListIDs(ids)
}

// Revoke withdraws an invite, and returns the record that says so. The list must be in the Store.
func (p *Pool) Revoke(invite record.Path, name string, standing record.Blob) (*record.Record, error) {
	switch chain := p.Identity.Credential.Chain; {
	case !chain.MayRevoke(invite):
		return nil, errors.New("only the founder, or a steward that it descends from, can revoke an invite")
	case p.Revoked(chain.Path()):
		return nil, errRevoked
	case standing.Size > record.MaxStanding:
		return nil, errors.New("it has over two million records in finished projects, which is the limit")
	}
	revoked := &record.Revoked{Invite: invite, Standing: standing}
	r := p.signer.Sign(record.Body{Kind: record.Revocation, Project: record.Members, Reason: record.Printable(name, record.MaxName), Revoked: revoked})
	if !p.submit(r) && p.load(record.Members, r.ID) == nil {
		return nil, errors.New("the list of records that still stand is not on disk")
	}
	return r, nil
}
