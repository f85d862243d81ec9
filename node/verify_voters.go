package node

import (
	"cmp"
	"slices"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
	"github.com/covey-mesh/covey/workpool"
)

// Invitee is the holder of an invite. Its name is the word of whoever invited it.
type Invitee struct {
	Name string `json:"name"`
	Key  string `json:"key"`
	// Via names the stewards between the founder and it.
	Via []string `json:"via,omitempty"`
	// Open is set if anyone may hold the invite.
	Open bool `json:"open,omitempty"`
}

// Author is a node, and the invite that it joined with.
type Author struct {
	ID string `json:"id"`
	Invitee
}

// Voter is one invite's part in a project.
type Voter struct {
	Invitee
	Devices int `json:"devices"`
	// Votes counts the blocks that it sealed or revealed, whether or not those votes stand.
	Votes uint64 `json:"votes"`
	// Excluded counts its devices whose votes an audit has made void.
	Excluded int `json:"excluded,omitempty"`
	// Revoked is set if the invite has been withdrawn.
	Revoked bool `json:"revoked,omitempty"`
}

// census gathers who is behind a project's records.
type census struct {
	mesh      record.Key
	publisher Author
	invites   map[string]*ballot
}

type ballot struct {
	Invitee
	chain   record.Chain
	devices map[record.Key]bool
	blocks  map[turn][]record.Range
}

// turn is a round, and the device too if the invite is open, since each of those votes.
type turn struct {
	round  record.Round
	device record.Key
}

func (c *census) invitee(chain record.Chain) Invitee {
	last := chain.Last(c.mesh)
	v := Invitee{Name: last.Name, Key: last.Key.String(), Open: last.Role == record.Open}
	for _, steward := range chain[:max(len(chain), 1)-1] {
		v.Via = append(v.Via, steward.Name)
	}
	return v
}

func (c *census) author(of *record.Credential) Author {
	return Author{mesh.PeerID(of.Node).String(), c.invitee(of.Chain)}
}

func (c *census) count(r *record.Record) {
	if r.Kind == record.Manifest {
		c.publisher = c.author(&r.Author)
	}
	if r.Kind != record.Seal && r.Kind != record.Reveal {
		return
	}
	name := string(record.Marshal(r.Author.Chain.Path()))
	b := c.invites[name]
	if b == nil {
		b = &ballot{c.invitee(r.Author.Chain), r.Author.Chain, map[record.Key]bool{}, map[turn][]record.Range{}}
		c.invites[name] = b
	}
	t := turn{round: r.Round}
	if b.Open {
		t.device = r.Author.Node
	}
	b.devices[r.Author.Node], b.blocks[t] = true, append(b.blocks[t], r.Blocks...)
}

func (c *census) voters(pool *workpool.Pool, project record.ID) []Voter {
	voters := make([]Voter, 0, len(c.invites))
	for _, b := range c.invites {
		v := Voter{Invitee: b.Invitee, Devices: len(b.devices), Revoked: pool.Revoked(b.chain.Path())}
		for device := range b.devices {
			if pool.Caught(project, &record.Credential{Chain: b.chain, Node: device}) {
				v.Excluded++
			}
		}
		for _, ranges := range b.blocks {
			slices.SortFunc(ranges, func(a, b record.Range) int { return cmp.Compare(a.From, b.From) })
			var all record.Ranges
			for _, r := range ranges {
				all = all.Append(r.From, r.To)
			}
			v.Votes += all.Count()
		}
		voters = append(voters, v)
	}
	slices.SortFunc(voters, func(a, b Voter) int { return cmp.Or(cmp.Compare(b.Votes, a.Votes), cmp.Compare(a.Key, b.Key)) })
	return voters
}
