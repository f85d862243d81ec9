package node

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"unique"

	"github.com/covey-mesh/covey/ledger"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
)

// maxMet is the most devices of one invite that are remembered just for having
// connected, since an open invite has no end of them.
const maxMet = 256

// members is what a node keeps in memory about invites.
type members struct {
	// revocation is the one that covers this node, if any.
	revocation atomic.Pointer[record.Record]
	// meeting is held while a device is noted.
	meeting sync.Mutex
	// work is by project. Only the loop touches it.
	work map[record.ID]map[unique.Handle[author]]work
}

// author is a device, as a header names it. An old header has only the voter.
type author struct {
	voter, node record.Key
	path        string
}

// work is what an author has done in one project, with one of the records that say so.
type work struct {
	computed uint64
	sample   record.ID
}

// share is an author's work in all projects.
type share struct {
	computed uint64
	sample   record.Ref
}

func pathKey(path record.Path) string {
	key := make([]byte, 0, record.MaxChain*len(record.Key{}))
	for _, k := range path {
		key = append(key, k[:]...)
	}
	return string(key)
}

// count adds up headers as they are stored or replayed, so that no listing has to read the history.
func (m *members) count(project record.ID, h record.Header) {
	if m.work == nil {
		m.work = map[record.ID]map[unique.Handle[author]]work{}
	}
	// A project that was removed starts again from its manifest.
	if m.work[project] == nil || h.Kind == record.Manifest {
		m.work[project] = map[unique.Handle[author]]work{}
	}
	a := unique.Make(author{h.Voter, h.Node, pathKey(h.Invite)})
	m.work[project][a] = work{m.work[project][a].computed + uint64(h.Computed), h.ID}
}

func (m *members) shares(projects []record.ID) map[author]share {
	all := map[author]share{}
	for _, project := range projects {
		for a, w := range m.work[project] {
			all[a.Value()] = share{all[a.Value()].computed + w.computed, record.Ref{Project: project, ID: w.sample}}
		}
	}
	return all
}

// acquaintance is a device that has connected.
type acquaintance struct {
	Chain record.Chain `cbor:"1,keyasint,omitempty"`
	Node  record.Key   `cbor:"2,keyasint"`
	Name  string       `cbor:"3,keyasint,omitempty"`
}

// met remembers a member, so that its invite can be listed and revoked while it is away.
func (n *Node) met(m mesh.Member) {
	n.mesh.Go(func(context.Context) {
		n.members.meeting.Lock()
		defer n.members.meeting.Unlock()
		prefix := n.meshNotes(metNote) + m.Voter.Key.String() + "/"
		known, err := ledger.Notes[acquaintance](n.ledger, prefix)
		i := slices.IndexFunc(known, func(a acquaintance) bool { return a.Node == m.Node })
		if err != nil || i >= 0 && known[i].Name == m.Name || i < 0 && len(known) >= maxMet || n.ledger.Room() <= 0 {
			return
		}
		if err := n.ledger.SetNote(prefix+m.Node.String(), acquaintance{m.Chain, m.Node, m.Name}); err != nil {
			n.config.Log.Warn("cannot remember a member", "error", err)
		}
	})
}
