package node

import (
	"cmp"
	"context"
	"time"

	"github.com/covey-mesh/covey/ledger"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
	"github.com/covey-mesh/covey/workpool/project"
)

// catchUpWait is the longest that a node puts off work on a new project while it
// learns which blocks are done.
const catchUpWait = 10 * time.Second

// handler passes the mesh's events to the loop.
type handler struct{ *Node }

func (h handler) Receive(ctx context.Context, records []*record.Record) ([]record.Verdict, error) {
	h.heed(records)
	verdicts := make([]record.Verdict, len(records))
	var full error
	err := h.commit(ctx, func() {
		for i, r := range records {
			if !h.fits(r) {
				full = ledger.ErrFull
				return
			}
			if verdicts[i] = h.pool.Offer(r); verdicts[i] == record.Invalid {
				h.stats.RecordsRejected++
			} else if r.Kind == record.Manifest && h.catchingUp[r.ID] {
				h.pool.Defer(r.ID, catchUpWait)
			}
		}
	})
	return verdicts, cmp.Or(err, full)
}

func (h handler) CatchingUp(project record.ID, begins bool) {
	h.post(func() {
		if begins {
			h.catchingUp[project] = true
		} else {
			delete(h.catchingUp, project)
			h.pool.Defer(project, 0)
		}
	})
}

func (h handler) Raw(project, id record.ID) ([]byte, error) { return h.ledger.Raw(project, id) }

func (h handler) Joined(m mesh.Member) {
	h.config.Log.Info("connected", "peer", m.ID, "name", m.Name)
	h.met(m)
	h.post(func() { h.pool.Joined(m.Node, m.Voter.Key) })
}

func (h handler) Left(m mesh.Member) {
	h.config.Log.Info("disconnected", "peer", m.ID, "name", m.Name)
	h.post(func() { h.pool.Left(m.Node) })
}

func (h handler) Busy() bool { return h.busy.Load() }

func (h handler) Ended(id record.ID) bool {
	var state project.State
	return h.query(h.ctx, func() { state = h.pool.State(id) }) == nil && state != "" && state != project.Running
}

func (h handler) Remember(memory mesh.Memory) {
	if err := h.ledger.SetNote(meshNote, memory); err != nil {
		h.config.Log.Warn("cannot remember peers", "error", err)
	}
}

// narrate logs each project that the entries have started or ended.
func (n *Node) narrate(entries []record.Entry) {
	for _, e := range entries {
		id := e.Record.Project
		if state := n.pool.State(id); state != n.told[id] {
			if n.told[id] = state; state != project.Running {
				delete(n.workshops, id)
			}
			name := n.pool.Manifest(id).Name
			n.config.Log.Info("project "+string(state), "name", name, "id", id)
			if why := n.pool.StaysOut(id); why != "" {
				n.config.Log.Warn("staying out", "name", name, "reason", why)
			}
		}
	}
}
