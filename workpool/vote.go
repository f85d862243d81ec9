package workpool

import (
	"slices"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

// recordBytes is the size that a batch of outputs is kept to, unless one
// block's is larger.
const recordBytes = 256 << 10

// voting is a node's outputs, on their way to a seal, a reveal or a ruling.
type voting struct {
	// pending is the blocks of outputs and rulings, which wait for the next batch.
	pending record.Ranges
	outputs record.Outputs
	rulings []*job
	bytes   int
	// The last batch went at lastVote, and the next is due at nextVote.
	lastVote, nextVote Time

	// held is the blocks that the node has sealed and that are not done.
	held  record.Ranges
	holds []filed
	// Held blocks that another voter has sealed since are tried again: matchNow
	// with the next batch, and matchLater if the other has not revealed by laterAt.
	matchNow, matchLater record.Ranges
	laterAt              Time
}

// collect keeps a finished job's outputs for the next batch.
func (w *work) collect(j *job, outputs record.Outputs) {
	v := &w.voting
	w.scheduleVote()
	// A batch that goes as a job ends leaves the least work to die with the node.
	if w.pool.now >= v.lastVote+w.voteSpan()*3/4 {
		v.nextVote = w.pool.now
	}
	v.pending, v.bytes = v.pending.Union(j.Blocks), v.bytes+outputs.Bytes()
	if j.Ruling {
		j.outputs = outputs
		v.rulings = append(v.rulings, j)
	} else {
		v.outputs = append(v.outputs, outputs...)
	}
}

// voteSpan is the longest that a busy node keeps a vote back, to batch it with others.
func (w *work) voteSpan() Time { return w.leaseSpan() / 4 }

// scheduleVote must be called before anything is added to the next batch.
func (w *work) scheduleVote() {
	if v := &w.voting; len(v.pending)+len(v.matchNow) == 0 {
		v.nextVote = w.pool.now + w.voteSpan()
	}
}

// noticeSeal sees to blocks that this node and another sealed without knowing
// of each other. Both can reveal, so the senior does and the junior waits.
func (w *work) noticeSeal(r *record.Record) {
	v := &w.voting
	both := v.held.Intersect(r.Blocks)
	switch {
	case len(both) == 0 || w.plan.voterOf(&r.Author) == w.plan.voter:
	case w.outranks(w.pool.me, r.Author.Node):
		w.scheduleVote()
		v.matchNow = v.matchNow.Union(both)
	default:
		if v.matchLater = v.matchLater.Minus(w.done); len(v.matchLater) == 0 {
			v.laterAt = w.pool.now + patience
		}
		v.matchLater = v.matchLater.Union(both)
	}
}

// vote sends what the node has computed: at once if it has run out of work, and
// otherwise in batches.
func (w *work) vote() {
	p, v := w.pool, &w.voting
	defer w.release()
	if len(v.matchLater) > 0 && p.due(v.laterAt) {
		v.matchNow, v.matchLater = v.matchNow.Union(v.matchLater), nil
	}
	if len(v.pending)+len(v.matchNow) == 0 {
		return
	}
	busy := w.running() && len(w.picking.queue)+len(w.computing) > 0
	full := v.bytes >= recordBytes || v.pending.Count() >= record.MaxBlocks
	if busy && !full && !p.due(v.nextVote) {
		return
	}
	fresh := v.outputs.Sorted()
	freshBlocks, held := fresh.Blocks(), w.heldOutputs(w.nextMatches())
	for _, batch := range batches(slices.Concat(fresh, held).Sorted()) {
		w.cast(batch, freshBlocks)
	}
	w.rule()
	w.own.voted, w.own.votedAt = w.own.lingering(p.now).Minus(w.done).Union(v.pending), p.now
	v.pending, v.outputs, v.rulings, v.bytes, v.lastVote = nil, nil, nil, 0, p.now
	// The node's own votes may have left it blocks to rule on.
	p.effects.Wake = p.now
}

// nextMatches takes the blocks from matchNow that could make a quorum, a job's
// worth at a time, since a backlog of held outputs may not fit in memory.
func (w *work) nextMatches() record.Ranges {
	v := &w.voting
	v.matchNow = v.matchNow.Intersect(w.revealable())
	next := v.matchNow.Slice(0, w.mostBlocks())
	v.matchNow = v.matchNow.Minus(next)
	return next
}

// revealable returns the blocks that lack no vote but this node's voter's, if the seals agree.
func (w *work) revealable() record.Ranges {
	if w.manifest.Quorum == 1 {
		return w.all
	}
	return w.sealed.without(w.plan.voter).atLeast(w.manifest.Quorum - 1)
}

// batches cuts outputs into pieces that each fit a record.
func batches(outs record.Outputs) (pieces []record.Outputs) {
	for len(outs) > 0 {
		n, size := 1, outs[:1].Bytes()
		for ; n < min(len(outs), record.MaxBlocks) && size+outs[n:n+1].Bytes() <= 2*recordBytes; n++ {
			size += outs[n : n+1].Bytes()
		}
		pieces, outs = append(pieces, outs[:n]), outs[n:]
	}
	return pieces
}

// cast reveals the outputs that make a quorum, and seals the fresh ones that do not.
func (w *work) cast(outs record.Outputs, fresh record.Ranges) {
	blocks := outs.Blocks()
	agreed, cites := w.agreement(outs, blocks)
	if len(cites) > record.MaxCites {
		w.cast(outs[:len(outs)/2], fresh)
		w.cast(outs[len(outs)/2:], fresh)
		return
	}
	if len(agreed) > 0 {
		reveal := outs.Only(agreed).Revealed(record.Reveal, w.id)
		reveal.Cites, reveal.Computed = cites, uint32(agreed.Intersect(fresh).Count())
		w.settle(w.issue(reveal, nil))
	}
	if rest := outs.Only(blocks.Intersect(fresh).Minus(agreed)); len(rest) > 0 {
		seal := rest.Sealed(w.id, w.round.Round, w.pool.me)
		seal.Computed = uint32(len(rest))
		w.settle(w.issue(seal, rest))
	}
}

// agreement returns the blocks for which outs open enough seals to make a quorum
// with this node's voter, and the seal records that show it.
func (w *work) agreement(outs record.Outputs, blocks record.Ranges) (agreed record.Ranges, cites []record.ID) {
	votes := byVoter{w.plan.voter: blocks}
	agreed = votes.atLeast(w.manifest.Quorum)
	var opened []filed
	for _, f := range w.seals.find(blocks.Minus(agreed)) {
		wanted := f.blocks.Minus(votes[f.voter]).Minus(agreed)
		if len(wanted) == 0 {
			continue
		}
		if seal := w.load(w.id, f.id); seal != nil {
			f.blocks = outs.Open(seal).Intersect(wanted)
			votes.add(f.voter, f.blocks)
			agreed, opened = votes.atLeast(w.manifest.Quorum), append(opened, f)
		}
	}
	for _, f := range opened {
		if len(f.blocks.Intersect(agreed)) > 0 {
			cites = append(cites, f.id)
		}
	}
	return agreed, cites
}

// rule sends the rulings that are ready.
func (w *work) rule() {
	byRuns := make([]record.Outputs, w.manifest.Quorum+1)
	for _, j := range w.voting.rulings {
		byRuns[j.runs] = append(byRuns[j.runs], j.outputs...)
	}
	for runs, outs := range byRuns {
		for _, batch := range batches(outs.Sorted()) {
			ruling := batch.Revealed(record.Ruling, w.id)
			ruling.Computed = uint32(runs * len(batch))
			w.settle(w.issue(ruling, nil))
		}
	}
}

// settle treats a record of the node's own that it cannot accept as a fault of the device.
func (w *work) settle(err error) {
	if err != nil {
		w.backOff("its kernel gave "+err.Error(), w.pool.now)
	}
}

func (w *work) hold(seal record.ID, blocks record.Ranges) {
	w.voting.holds = append(w.voting.holds, filed{id: seal, blocks: blocks})
	w.voting.held = w.voting.held.Union(blocks.Minus(w.done))
}

// holdAgain stores the outputs behind a seal that is already counted.
func (w *work) holdAgain(r *record.Record, held record.Outputs) {
	h := w.plan.header(r)
	h.Computed = 0
	w.pool.effects.Store = append(w.pool.effects.Store, record.Entry{Record: r, Header: h, Held: held})
	w.hold(r.ID, r.Blocks)
}

// heldOutputs reads back outputs that the node has sealed.
func (w *work) heldOutputs(blocks record.Ranges) (outs record.Outputs) {
	if len(blocks) == 0 {
		return nil
	}
	for _, f := range w.voting.holds {
		if wanted := f.blocks.Intersect(blocks); len(wanted) == 0 {
			continue
		} else if e := w.pool.entry(w.id, f.id); e != nil {
			outs = append(outs, e.Held.Only(wanted)...)
		} else {
			outs = append(outs, w.pool.Store.Held(w.id, f.id).Only(wanted)...)
		}
	}
	return outs.Sorted()
}

// release lets go of held outputs once nothing can need them.
func (w *work) release() {
	v, open := &w.voting, w.open() && w.plan.state() != project.Complete
	if open && len(v.held.Intersect(w.done)) == 0 {
		return
	}
	if v.held = v.held.Minus(w.done); !open {
		v.held = nil
	}
	v.holds = slices.DeleteFunc(v.holds, func(f filed) bool {
		spent := len(f.blocks.Intersect(v.held)) == 0
		if spent {
			w.pool.effects.Release = append(w.pool.effects.Release, record.Ref{Project: w.id, ID: f.id})
		}
		return spent
	})
}
