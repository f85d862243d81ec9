package node

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
)

// evictedNote, then a project, has its last status as JSON.
const evictedNote = "evicted/"

// makeRoom deletes what is cheapest to lose, until some bytes and the slack
// fit the budget. It reports whether to try again soon.
func (k *keeper) makeRoom(bytes int64) (again bool) {
	members := len(k.mesh.Members())
	if k.news.Swap(false) || members != k.members {
		k.fruitless, k.members = retry{}, members
	}
	if !k.fruitless.due() && (bytes == 0 || k.fruitless.wait > 2*time.Second) {
		return k.fruitless.wait < time.Minute
	}
	enough := func() bool {
		deleting := k.tidy()
		for began := time.Now(); deleting && time.Since(began) < evictWait && k.ctx.Err() == nil; deleting = k.tidy() {
			k.sleep(shortRest)
		}
		k.ledger.Measure()
		return deleting || k.ledger.BudgetRoom() >= bytes+k.slack() || k.ctx.Err() != nil
	}
	for step := range k.steps {
		if step() && enough() {
			k.fruitless = retry{}
			k.post(func() {}) // a turn of the loop resumes work
			return true
		}
	}
	k.fruitless.fail()
	k.post(func() {})
	return false
}

// steps yields the ways to make room, in order. Each reports whether it may have made any.
func (k *keeper) steps(yield func(step func() bool) bool) {
	for _, clear := range []func(){k.ledger.Measure, k.ledger.Compact, k.runners.ClearFolder, k.checkpoints.DropCopies} {
		if !yield(func() bool { clear(); return true }) {
			return
		}
	}
	// What a publisher holds goes first, since it will go on holding it.
	var first, second []*endedProject
	for _, e := range k.candidates() {
		if k.publisherHolds(e).Inputs {
			first = append(first, e)
		} else {
			second = append(second, e)
		}
	}
	for _, drop := range []func(*endedProject) bool{k.dropInputs, k.evict} {
		for _, e := range first {
			if !yield(func() bool { return drop(e) }) {
				return
			}
		}
	}
	for _, e := range second {
		if !yield(func() bool { return k.keptElsewhere(e) && k.evict(e) }) {
			return
		}
	}
	for _, p := range k.whenPaused() {
		if !yield(func() bool { return k.evictPart(p) }) {
			return
		}
	}
}

// whenPaused lists others' projects, if the node has paused for want of room.
func (k *keeper) whenPaused() (all []*workpool.Project) {
	_ = k.query(k.ctx, func() {
		for _, id := range k.pool.Projects() {
			if k.pool.Paused() == budgetUsed && k.absent[id] == nil {
				all = append(all, k.describe(id))
			}
		}
	})
	return slices.DeleteFunc(all, k.isOwn)
}

// evictPart gives up a project that this node has no room to finish fetching, once its
// publisher has seen it end or has removed it.
func (k *keeper) evictPart(p *workpool.Project) bool {
	if k.ledger.BudgetRoom() > 0 {
		return false
	}
	h := k.askPublisher(p)
	if h.Outcome == (record.ID{}) && !h.Removed {
		return false
	}
	if p.Status.State == project.Running {
		p.Status.WaitingFor, p.Status.Absent, p.Status.Devices, p.Status.Leased = "", "", 0, 0
	}
	_ = k.addDigest(k.ctx, p)
	return k.evictIf(p, func() bool {
		return k.pool.State(p.ID) != "" && (h.Removed || k.hasOurPart(h, p.ID)) && k.unread(p.ID)
	})
}

// keptElsewhere is for a project that its publisher is not known to hold.
func (k *keeper) keptElsewhere(e *endedProject) bool {
	if k.publisherHolds(e).Removed {
		return true // nobody is waiting for it
	}
	results, inputs := k.othersHold(e)
	if results && !inputs {
		held, _ := k.inputsHeld(k.ctx, e)
		return len(held) == 0
	}
	return results
}

// candidates lists others' ended projects, starting with the longest unused.
func (k *keeper) candidates() (all []*endedProject) {
	_ = k.query(k.ctx, func() {
		for _, id := range k.pool.Projects() {
			if e := k.ended(id); e != nil && !k.isOwn(e.Project) {
				all = append(all, e)
			}
		}
	})
	k.mu.Lock()
	defer k.mu.Unlock()
	used := func(e *endedProject) time.Time {
		if r := k.reads[e.ID]; r != nil && r.last.After(e.Status.Created) {
			return r.last
		}
		return e.Status.Created
	}
	slices.SortFunc(all, func(a, b *endedProject) int { return used(a).Compare(used(b)) })
	return all
}

// untouched reports whether a project is still as it ended, with nobody reading it. Only the loop may call it.
func (k *keeper) untouched(e *endedProject) bool {
	now := k.ended(e.ID)
	return now != nil && now.outcome == e.outcome && k.unread(e.ID)
}

func (k *keeper) unread(id record.ID) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.reads[id] == nil || k.reads[id].open == 0
}

// dropInputs leaves the results. Whoever reads those fetches the inputs again.
func (k *keeper) dropInputs(e *endedProject) (dropped bool) {
	held, _ := k.inputsHeld(k.ctx, e)
	if len(held) == 0 {
		return false
	}
	_ = k.addDigest(k.ctx, e.Project) // which may need them
	if k.query(k.ctx, func() { dropped = k.untouched(e) }) == nil && dropped {
		k.ledger.DropBlobs(e.ID, held)
		k.config.Log.Info("evicted inputs", "name", e.Status.Name, "id", e.ID)
	}
	return dropped
}

func (k *keeper) evict(e *endedProject) bool {
	_ = k.addDigest(k.ctx, e.Project)
	return k.evictIf(e.Project, func() bool { return k.untouched(e) })
}

// evictIf has the loop call still, just before it evicts.
func (k *keeper) evictIf(p *workpool.Project, still func() bool) bool {
	var evicted bool
	if k.commit(k.ctx, func() { evicted = still() && k.leaveStub(p.ID, p.Status) == nil }) != nil || !evicted {
		return false
	}
	k.config.Log.Info("evicted", "name", p.Status.Name, "id", p.ID)
	return true
}

// leaveStub deletes a project but for its status. Only the loop may call it.
func (n *Node) leaveStub(id record.ID, s project.Status) error {
	n.keepStanding(id)
	s.Evicted = true
	text, _ := json.Marshal(s)
	err := n.ledger.Evict(id, evictedNote+s.ID, text)
	if n.ledger.IsRemoved(id) {
		n.forget(id)
		n.absent[id] = &workpool.Project{ID: id, Status: s}
	}
	return err
}

// loadStubs lists the evicted projects, and evicts again any that was half fetched back.
func (n *Node) loadStubs() error {
	names, err := n.ledger.NoteNames(evictedNote)
	for i := 0; i < len(names) && err == nil; i++ {
		var text []byte
		p := &workpool.Project{}
		if _, err = n.ledger.Note(names[i], &text); err == nil {
			err = json.Unmarshal(text, &p.Status)
		}
		p.ID, _ = record.ParseID(p.Status.ID)
		if n.absent[p.ID] = p; err == nil && !n.ledger.IsRemoved(p.ID) {
			err = n.ledger.Evict(p.ID, names[i], text)
		}
	}
	return err
}
