package sim

import (
	"bytes"
	"slices"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
)

// model says what a disk's records of a project mean. It follows the design
// block by block, and shares no code or state with the pool that it judges.
type model struct {
	w       *world
	disk    *disk
	project record.ID

	revocations, cancels, added []*record.Record
	excluded                    map[record.Key]bool
	blocks                      map[place]*fate
}

type place struct {
	round record.Round
	block uint64
}

// fate is where one block stands.
type fate struct {
	data                     []byte
	ruled, disputed, cleared bool
	// voters are those whose counted votes it rests on.
	voters []record.Key
}

// ballot is one output of a reveal, with the reveal and the seals that vote for it.
type ballot struct {
	record.Output
	votes []*record.Record
}

func (w *world) ballotsOf(reveal *record.Record, disk *disk) []ballot {
	if w.ballots[reveal.ID] == nil {
		for _, o := range reveal.Outputs() {
			b, alone := ballot{o, []*record.Record{reveal}}, record.Outputs{o}
			for _, id := range reveal.Cites {
				if seal := disk.records[id]; len(alone.Open(seal)) > 0 {
					b.votes = append(b.votes, seal)
				}
			}
			w.ballots[reveal.ID] = append(w.ballots[reveal.ID], b)
		}
	}
	return w.ballots[reveal.ID]
}

func (w *world) inviteOf(c *record.Credential) record.Invite { return c.Chain.Last(w.observer.Mesh) }

// voterOf returns whose vote a device casts: its invite's or, in a crowd, an open device's own.
func (w *world) voterOf(c *record.Credential) (voter record.Key, votes bool) {
	if invite := w.inviteOf(c); invite.Role != record.Open {
		return invite.Key, true
	}
	return c.Node, w.Crowd
}

func (w *world) model(disk *disk, project record.ID) *model {
	m := &model{w: w, disk: disk, project: project, excluded: map[record.Key]bool{}, blocks: map[place]*fate{}}
	var rulings, reveals, audits []*record.Record
	for i := range disk.entries {
		switch r := disk.entries[i].Record; {
		case r.Kind == record.Revocation:
			m.revocations = append(m.revocations, r)
		case r.Project != project:
		case r.Kind == record.Reveal:
			reveals = append(reveals, r)
		case r.Kind == record.Cancel && w.inviteOf(&r.Author).Role == record.Steward:
			m.cancels = append(m.cancels, r)
		case r.Author.Node != w.devices[0].node():
		case r.Kind == record.Ruling:
			rulings = append(rulings, r)
		case r.Kind == record.Tasks:
			m.added = append(m.added, r)
		case r.Kind == record.Audit:
			audits = append(audits, r)
		}
	}
	m.added = slices.DeleteFunc(m.added, m.withdrawn)
	for _, r := range slices.DeleteFunc(rulings, m.withdrawn) {
		for _, o := range r.Outputs() {
			m.blocks[place{r.Round, o.Block}] = &fate{data: o.Data, ruled: true, cleared: true}
		}
	}
	passed := map[record.ID]bool{}
	for _, r := range slices.DeleteFunc(audits, m.withdrawn) {
		for id := range record.IDList(r.Data).All {
			passed[id] = true
		}
	}
	if w.Audit > 0 {
		for _, r := range reveals {
			m.exclude(r)
		}
	}
	for _, r := range reveals {
		m.count(r, w.Audit == 0 || passed[r.ID])
	}
	return m
}

// withdrawn reports whether a revocation that itself stands covers a record's author and does not list the record.
func (m *model) withdrawn(r *record.Record) bool {
	for _, v := range m.revocations {
		if v.Revoked.Invite.Covers(r.Author.Chain.Path()) && !bytes.Contains(m.disk.blobs[v.Revoked.Standing.ID], r.ID[:]) && !m.withdrawn(v) {
			return true
		}
	}
	return false
}

// exclude finds the voters for any output of a reveal that a ruling contradicts.
func (m *model) exclude(reveal *record.Record) {
	for _, b := range m.w.ballotsOf(reveal, m.disk) {
		if ruling := m.blocks[place{reveal.Round, b.Block}]; ruling != nil && !bytes.Equal(ruling.data, b.Data) {
			for _, vote := range b.votes {
				voter, _ := m.w.voterOf(&vote.Author)
				m.excluded[voter] = true
			}
		}
	}
}

func (m *model) counts(vote *record.Record) (record.Key, bool) {
	voter, votes := m.w.voterOf(&vote.Author)
	return voter, votes && !m.excluded[voter] && !m.withdrawn(vote)
}

func (m *model) count(reveal *record.Record, passed bool) {
	if _, counts := m.counts(reveal); !counts {
		return
	}
	for _, b := range m.w.ballotsOf(reveal, m.disk) {
		var voters []record.Key
		for _, vote := range b.votes {
			if voter, counts := m.counts(vote); counts && !slices.Contains(voters, voter) {
				voters = append(voters, voter)
			}
		}
		at := place{reveal.Round, b.Block}
		switch f := m.blocks[at]; {
		case len(voters) < m.w.Quorum:
		case f == nil:
			m.blocks[at] = &fate{data: b.Data, cleared: passed, voters: voters}
		case f.ruled:
		case !bytes.Equal(f.data, b.Data):
			f.disputed = true
		case passed && !f.cleared:
			f.cleared, f.voters = true, voters
		}
	}
}

func (m *model) verified(round workpool.Round) bool {
	for block := range round.Manifest.Blocks() {
		if f := m.blocks[place{round.Round, block}]; f == nil || f.disputed {
			return false
		}
	}
	return true
}

// cancelled reports whether a cancel stands, or the project fell with its publisher's invite.
func (m *model) cancelled() bool {
	return m.withdrawn(m.disk.records[m.project]) || slices.ContainsFunc(m.cancels, func(r *record.Record) bool { return !m.withdrawn(r) })
}
