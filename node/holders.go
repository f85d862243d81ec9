package node

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
)

// A node deletes its copy of a project only if it knows who else keeps one.

const (
	holdsProtocol = "/covey/holds/1"
	// heldNote, then a project, has the outcome that its publisher was last seen to hold.
	heldNote = "held/"
	// Without the publisher, so many other voters must hold a project. Of those that might, mostAsked are asked.
	otherHolders, mostAsked = 2, 16
	askTimeout              = 5 * time.Second
	// mostVerifiedBytes keeps an answer within a frame.
	mostVerifiedBytes = 60 << 10
)

// holding answers a project's ID.
type holding struct {
	// Outcome stands for the verified results, once the project has ended.
	Outcome  record.ID `cbor:"1,keyasint,omitzero"`
	Inputs   bool      `cbor:"2,keyasint,omitempty"`
	Removed  bool      `cbor:"3,keyasint,omitempty"`
	Complete bool      `cbor:"4,keyasint,omitempty"`
	// Verified is by round, for a project that is cancelled or halted.
	Verified map[int]record.Ranges `cbor:"5,keyasint,omitempty"`
}

// endedProject is a project that is not running.
type endedProject struct {
	*workpool.Project
	outcome  record.ID
	verified map[int]record.Ranges // unless it is complete
}

// ended returns nil for any other project. Only the loop may call it.
func (n *Node) ended(id record.ID) *endedProject {
	if state := n.pool.State(id); state == "" || state == project.Running || n.absent[id] != nil {
		return nil
	}
	p := n.describe(id)
	verified := map[int]record.Ranges{}
	if p.Status.State != project.Complete {
		verified = n.verifiedBlocks(id)
	}
	s := p.Status
	return &endedProject{p, record.Sum(record.Marshal([]any{s.State, s.Rounds, s.Verified, s.Ruled, p.Basis, verified})), verified}
}

// verifiedBlocks is by round. Only the loop may call it.
func (n *Node) verifiedBlocks(id record.ID) map[int]record.Ranges {
	verified := map[int]record.Ranges{}
	for _, s := range n.pool.Sources(id) {
		verified[s.Round] = verified[s.Round].Append(s.From, s.To)
	}
	return verified
}

// hasOurPart reports whether a member holds every result of a project that this node does. Only the loop may call it.
func (n *Node) hasOurPart(h holding, id record.ID) bool {
	if h.Complete {
		return true
	}
	for round, blocks := range n.verifiedBlocks(id) {
		if len(blocks.Minus(h.Verified[round])) > 0 {
			return false
		}
	}
	return true
}

// isOwn goes by the data folder, which has had another key if it rejoined after a revocation.
func (n *Node) isOwn(p *workpool.Project) bool {
	return p.Publisher == n.self.Identity.Credential.Node || slices.Contains(n.formerKeys, p.Publisher)
}

func (k *keeper) serveHolds(ctx context.Context, s *mesh.Stream, id record.ID) {
	var e *endedProject
	if k.query(ctx, func() { e = k.ended(id) }) != nil {
		return
	}
	h := holding{Removed: k.ledger.IsRemoved(id)}
	if e != nil {
		h.Outcome, h.Inputs, h.Complete = e.outcome, k.isOwn(e.Project), e.Status.State == project.Complete
		if len(record.Marshal(e.verified)) <= mostVerifiedBytes {
			h.Verified = e.verified
		}
		if !h.Inputs && k.checking.TryLock() {
			_, h.Inputs = k.inputsHeld(ctx, e)
			k.checking.Unlock()
		}
	}
	_ = s.Send(h)
}

// inputsHeld returns the inputs that are on disk, and whether that is all of them. It fetches nothing.
func (k *keeper) inputsHeld(ctx context.Context, e *endedProject) (held []record.Blob, all bool) {
	folder, wanted := k.ledger.Blobs(e.ID), e.Manifest.Blobs()
	if held = folder.Among(wanted); len(held) < len(wanted) {
		return held, false
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	wanted = nil
	for b, err := range k.inputBlobs(ctx, e.ID) {
		if err != nil {
			return held, false
		}
		wanted = append(wanted, b)
	}
	held = folder.Among(wanted)
	return held, len(held) == len(wanted)
}

func (k *keeper) ask(m mesh.Member, id record.ID) (h holding) {
	ctx, cancel := context.WithTimeout(k.ctx, askTimeout)
	defer cancel()
	if s, err := k.mesh.Call(ctx, m, holdsProtocol, id); err == nil {
		defer s.HangUp()
		if s.Receive(&h) != nil {
			return holding{}
		}
	}
	return h
}

func (k *keeper) askPublisher(p *workpool.Project) holding {
	for _, m := range k.mesh.Members() {
		if m.Node == p.Publisher {
			return k.ask(m, p.ID)
		}
	}
	return holding{}
}

// doubt is an ended project that its publisher may not hold yet.
type doubt struct {
	retry
	publisher record.Key // once looked up
}

// noteEnded has the keeper ask the publisher, while that is still within reach. Only the loop may call it.
func (k *keeper) noteEnded(id record.ID) {
	if state := k.pool.State(id); state != "" && state != project.Running {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.doubts[id] = &doubt{}
		k.news.Store(true)
	}
}

// confirm asks the connected publishers of ended projects. It reports whether to ask again soon.
func (k *keeper) confirm() (again bool) {
	k.mu.Lock()
	doubts := maps.Clone(k.doubts)
	k.mu.Unlock()
	connected, began := map[record.Key]bool{{}: true}, time.Now()
	for _, m := range k.mesh.Members() {
		connected[m.Node] = true
	}
	for id, d := range doubts {
		if time.Since(began) > keeperRest {
			return true // the keeper has other work
		}
		if !connected[d.publisher] {
			d.retry = retry{}
			continue
		}
		var e *endedProject
		if d.due() && k.query(k.ctx, func() { e = k.ended(id) }) == nil {
			if e == nil || k.isOwn(e.Project) || k.publisherHolds(e).Inputs {
				k.mu.Lock()
				if k.doubts[id] == d {
					delete(k.doubts, id)
				}
				k.mu.Unlock()
				continue
			}
			d.publisher = e.Publisher
			d.fail()
		}
		again = again || d.wait < time.Minute
	}
	return again
}

// publisherHolds has Inputs set if the publisher is known to hold all that this node does.
func (k *keeper) publisherHolds(e *endedProject) (h holding) {
	note := heldNote + e.Status.ID
	if _, _ = k.ledger.Note(note, &h.Outcome); h.Outcome != e.outcome {
		if h = k.askPublisher(e.Project); h.Outcome == e.outcome {
			_ = k.ledger.SetNote(note, h.Outcome) // or it is asked again
		}
	}
	h.Inputs = h.Outcome == e.outcome
	return h
}

// othersHold reports whether enough voters have a project's results, and its
// inputs. Only nodes that outrank this one count, so that of several which
// evict at once, the first in rank keep theirs.
func (k *keeper) othersHold(e *endedProject) (results, inputs bool) {
	rank := func(node record.Key) []byte {
		sum := record.Sum(slices.Concat(e.ID[:], node[:]))
		return sum[:]
	}
	me := k.self.Identity
	members := slices.DeleteFunc(k.mesh.Members(), func(m mesh.Member) bool {
		return m.Voter.Role == record.Open || m.Voter.Key == me.Voter().Key || bytes.Compare(rank(m.Node), rank(me.Credential.Node)) <= 0
	})
	slices.SortFunc(members, func(a, b mesh.Member) int { return bytes.Compare(rank(b.Node), rank(a.Node)) })
	answers := make([]holding, min(len(members), mostAsked))
	var asking sync.WaitGroup
	for i := range answers {
		asking.Go(func() { answers[i] = k.ask(members[i], e.ID) })
	}
	asking.Wait()
	withResults, withInputs := map[record.Key]bool{}, map[record.Key]bool{}
	for i, h := range answers {
		if voter := members[i].Voter.Key; h.Outcome == e.outcome {
			if withResults[voter] = true; h.Inputs {
				withInputs[voter] = true
			}
		}
	}
	return len(withResults) >= otherHolders, len(withInputs) >= otherHolders
}
