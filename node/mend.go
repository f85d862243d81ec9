package node

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"time"

	"github.com/covey-mesh/covey/ledger"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
)

// refetchLimit is how long a reader of a damaged record, which may be the loop, waits for a good copy.
const refetchLimit = 10 * time.Second

// Refetch asks the members in turn.
func (k *keeper) Refetch(ref record.Ref) []byte {
	members := k.mesh.Members()
	for began := time.Now(); len(members) > 0 && time.Since(began) < refetchLimit; members = members[1:] {
		i := rand.IntN(len(members))
		members[0], members[i] = members[i], members[0]
		ctx, cancel := context.WithTimeout(k.ctx, refetchLimit/2)
		raw, err := k.mesh.FetchRecord(ctx, members[0], ref)
		if cancel(); err == nil {
			k.config.Log.Warn("fetched a damaged record again", "project", ref.Project, "record", ref.ID)
			return raw
		}
	}
	return nil
}

// Damaged has the keeper see to a record. One that it misses is reported again when next read.
func (k *keeper) Damaged(ref record.Ref) {
	select {
	case k.damaged <- ref:
	default:
	}
}

// heal mends a record, or has the node do without it.
func (k *keeper) heal(ctx context.Context, ref record.Ref) {
	k.mu.Lock()
	_, setAside := k.lost[ref.Project]
	k.mu.Unlock()
	if setAside {
		return
	}
	if _, err := k.ledger.Record(ref.Project, ref.ID); errors.As(err, new(*ledger.Damage)) {
		_ = k.commit(ctx, func() { k.store.note(err) })
	}
}

// cutOut forgets a project's damaged records, so that they are fetched or
// computed again. The pool must then be restored.
func (n *Node) cutOut(damage *ledger.Damage) error {
	id := damage.Project
	forgotten, kept, err := n.ledger.Forget(id)
	if forgotten > 0 {
		n.config.Log.Warn("records are damaged on disk, and will be fetched or computed again", "project", id, "count", forgotten)
	}
	n.catalog.Remove(id)
	if len(kept) == 0 {
		n.catalog.Readmit(id)
		return err
	}
	s := project.Status{ID: id.String(), Name: id.String()}
	if p := n.describe(id); p != nil {
		s = p.Status
	}
	s.State, s.WaitingFor = project.Running, "a member that has its tasks, which are damaged on this node's disk"
	n.config.Log.Warn("a project's tasks are damaged on disk: it waits for a member that has them", "project", id)
	n.absent[id] = &workpool.Project{ID: id, Status: s}
	n.keeper.mu.Lock()
	defer n.keeper.mu.Unlock()
	n.keeper.lost[id] = kept[0]
	return err
}

// retrieveLost brings back the projects that wait for a record. It reports whether to try again soon.
func (k *keeper) retrieveLost() (again bool) {
	k.mu.Lock()
	lost := maps.Clone(k.lost)
	k.mu.Unlock()
	if len(lost) == 0 || len(k.mesh.Members()) == 0 {
		k.lostRetry = retry{}
		return false
	}
	if !k.lostRetry.due() {
		return true
	}
	k.lostRetry.fail()
	for id, wanted := range lost {
		if _, err := k.ledger.Record(id, wanted); err != nil {
			continue
		}
		k.mu.Lock()
		delete(k.lost, id)
		k.mu.Unlock()
		_ = k.commit(k.ctx, func() {
			if delete(k.absent, id); !k.ledger.IsRemoved(id) {
				k.store.note(&ledger.Damage{Ref: record.Ref{Project: id}}) // which checks the rest of it
			}
		})
	}
	return true
}

// rewind takes the pool back to what is on disk, after a turn that found the
// disk full or read a damaged record. Nothing of that turn was shown or sent.
func (n *Node) rewind(cause error) error {
	damage, damaged := errors.AsType[*ledger.Damage](cause)
	switch {
	case damaged:
		if err := n.cutOut(damage); err != nil {
			return err
		}
		defer n.catchUpAfresh()
	case isFull(cause) && n.mute:
		n.keeper.sleep(time.Second)
	case isFull(cause):
		n.mute = true
		n.config.Log.Warn("a write found the disk full: the work that it held will be done again")
	default:
		return cause
	}
	return n.rebuild()
}

func (n *Node) rebuild() error {
	for _, cancel := range n.jobs {
		cancel()
	}
	clear(n.jobs)
	paused := n.pool.Paused()
	if err := n.restore(false); err != nil {
		return err
	}
	n.pool.Pause(paused)
	for _, m := range n.mesh.Members() {
		n.pool.Joined(m.Node, m.Voter.Key)
	}
	n.notify()
	return n.barRevoked()
}

func (n *Node) catchUpAfresh() {
	n.mesh.Go(func(context.Context) {
		for _, m := range n.mesh.Members() {
			_ = n.mesh.CatchUpAfresh(m) // if not now, then when it next has news
		}
	})
}
