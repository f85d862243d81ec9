package node

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/covey-mesh/covey/ledger"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
)

// Invite is a voter that a node knows of.
type Invite struct {
	Name string
	// Number and Made are known only to the node that made the ticket.
	Number      int
	Made        time.Time
	Voter, Role string
	By, ByVoter string
	Revoked     bool
	Computed    uint64
	Devices     []*Device

	path    record.Path
	devices map[record.Key]*Device
}

// Device is a node that joined with an invite.
type Device struct {
	ID, Name  string
	Connected bool
	Computed  uint64
}

// InviteLabel tells apart tickets that were made together.
func InviteLabel(name string, number int) string {
	if number == 0 {
		return name
	}
	return fmt.Sprintf("%s#%d", name, number)
}

// directory has invites by path.
type directory struct {
	mesh    record.Key
	invites map[string]*Invite
}

// add returns a chain's invite, and enters it and those above it if they are new.
func (d directory) add(chain record.Chain) *Invite {
	path := chain.Path()
	key := pathKey(path)
	if d.invites[key] == nil {
		last := chain.Last(d.mesh)
		i := &Invite{Name: last.Name, Voter: last.Key.String(), Role: cmp.Or(roleOf(chain), "unknown"), path: path}
		if len(chain) > 0 {
			by := d.add(chain[:len(chain)-1])
			i.By, i.ByVoter = by.Name, by.Voter
		}
		d.invites[key] = i
	}
	return d.invites[key]
}

func (i *Invite) device(node record.Key) *Device {
	if i.devices == nil {
		i.devices = map[record.Key]*Device{}
	}
	if i.devices[node] == nil {
		i.devices[node] = &Device{ID: mesh.PeerID(node).String()}
		i.Devices = append(i.Devices, i.devices[node])
	}
	return i.devices[node]
}

// Invites lists every invite that this node has made, met or has a record of.
// The founder is first, and the rest are in order of name.
func (n *Node) Invites(ctx context.Context) ([]*Invite, error) { return n.invites(ctx) }

// invites also lists some that are known from elsewhere.
func (n *Node) invites(ctx context.Context, others ...record.Chain) ([]*Invite, error) {
	var shares map[author]share
	var revocations []*record.Record
	err := n.query(ctx, func() { shares, revocations = n.members.shares(n.pool.Projects()), n.pool.Revocations() })
	if err != nil {
		return nil, err
	}
	d := directory{n.self.Identity.Mesh, map[string]*Invite{}}
	if err := cmp.Or(n.addMade(d), n.addMet(d)); err != nil {
		return nil, err
	}
	n.addWork(d, shares)
	for _, chain := range others {
		d.add(chain)
	}
	for _, r := range revocations {
		chain := slices.Clone(r.Author.Chain)
		for _, key := range r.Revoked.Invite[len(chain):] {
			chain = append(chain, record.Invite{Key: key, Role: record.Steward})
		}
		last := &chain[len(chain)-1]
		last.Name, last.Role = record.Printable(r.Reason, record.MaxName), 0
		d.add(chain)
	}
	all := slices.SortedFunc(maps.Values(d.invites), func(a, b *Invite) int {
		return cmp.Or(cmp.Compare(min(len(a.path), 1), min(len(b.path), 1)), cmp.Compare(a.Name, b.Name),
			a.Made.Compare(b.Made), cmp.Compare(a.Number, b.Number), cmp.Compare(a.Voter, b.Voter))
	})
	for _, i := range all {
		i.Revoked = n.mesh.Barred(i.path)
		slices.SortFunc(i.Devices, func(a, b *Device) int { return cmp.Compare(a.ID, b.ID) })
	}
	return all, nil
}

func (n *Node) addMade(d directory) error {
	notes, err := ledger.Notes[made](n.ledger, n.meshNotes(madeNote))
	for _, note := range notes {
		for line, key := range note.Keys {
			i := d.add(append(slices.Clip(note.By), record.Invite{Key: key, Role: note.Role, Name: note.Name}))
			i.Number, i.Made = note.First+line, time.Unix(note.Time, 0).UTC()
		}
	}
	return err
}

func (n *Node) addMet(d directory) error {
	notes, err := ledger.Notes[acquaintance](n.ledger, n.meshNotes(metNote))
	for _, a := range notes {
		d.add(a.Chain).device(a.Node).Name = a.Name
	}
	own := n.self.Identity.Credential
	for _, m := range append(n.mesh.Members(), mesh.Member{Node: own.Node, Name: n.self.Name, Chain: own.Chain}) {
		device := d.add(m.Chain).device(m.Node)
		device.Name, device.Connected = m.Name, true
	}
	return err
}

// addWork reads a record only where a header's keys leave the invite unknown.
func (n *Node) addWork(d directory, shares map[author]share) {
	for a, s := range shares {
		i, hasNode := d.invites[a.path], a.node != record.Key{}
		if i == nil || !hasNode {
			r, _ := n.ledger.Record(s.sample.Project, s.sample.ID)
			if r == nil {
				continue // damaged, or removed meanwhile
			}
			i = d.add(r.Author.Chain)
			i.device(r.Author.Node)
		}
		if i.Computed += s.computed; hasNode {
			i.device(a.node).Computed += s.computed
		}
	}
}
