package node

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/covey-mesh/covey/ledger"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
)

// restore builds the pool and the catalog from the ledger's headers, doing
// without any damaged record that it has to read.
func (n *Node) restore(first bool) error {
	for checked := map[record.ID]bool{}; ; {
		err := n.replay(first)
		damage, damaged := errors.AsType[*ledger.Damage](err)
		if !damaged || checked[damage.Project] {
			return err
		}
		checked[damage.Project] = true
		if err := n.cutOut(damage); err != nil {
			return err
		}
	}
}

func (n *Node) replay(first bool) error {
	n.store = store{ledger: n.ledger}
	n.pool = workpool.New(workpool.Config{Identity: n.self.Identity, Store: &n.store, Cores: n.config.Cores, Seed: rand.Uint64(), Lacks: n.lacks})
	if first {
		n.members = members{}
	}
	removed, err := n.ledger.Removed()
	if err != nil {
		return err
	}
	setAside := map[record.ID]bool{}
	for id, p := range n.absent {
		if !p.Status.Evicted {
			removed, setAside[id] = append(removed, id), true
		}
	}
	for _, id := range removed {
		n.pool.Remove(id)
		n.catalog.Remove(id)
	}
	err = n.ledger.Replay(func(project record.ID, h record.Header, held bool) error {
		if setAside[project] {
			return nil
		}
		if n.catalog.Add(project, h); first {
			n.members.count(project, h)
		}
		return n.pool.Restore(project, h, held && !n.mute)
	})
	if err = cmp.Or(n.store.err, err); err != nil {
		return err
	}
	n.pool.Restored()
	n.pool.Advance(time.Since(n.started))
	for _, id := range n.pool.Projects() {
		if n.keeper.noteEnded(id); n.hasPeers {
			n.pool.Defer(id, time.Second) // the others may have finished much meanwhile
		}
	}
	return n.store.err
}
