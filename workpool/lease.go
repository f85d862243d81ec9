package workpool

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
)

const (
	// shortestLease outlasts two lost heartbeats, which come three to a lease.
	shortestLease = 3 * time.Second
	// idleLease is the duration of a lease on no blocks, which only says that
	// its node is there.
	idleLease = 30 * time.Second
	// linger keeps blocks in a lease after their vote is sent, in case the next
	// lease overtakes the vote.
	linger = 500 * time.Millisecond
	// maxLeases is the most nodes whose leases on one project are kept, and
	// leasesPerInvite the most of those on one invite.
	maxLeases, leasesPerInvite = 4096, 1024
	// leaseRanges keeps a lease small enough for gossip.
	leaseRanges = 1024
	// Once there are manyLeases, newcomers are told of this node's at most every newcomerGap.
	manyLeases, newcomerGap = 16, 250 * time.Millisecond
)

// lease is the latest word from one run of another node. One with no serial
// stands in for a word that is expected.
type lease struct {
	peer
	record.Terms
	author *record.Credential
	// blocks is those that it has claimed, unless its voter is behind with its votes.
	claimed, blocks record.Ranges
	// padding is set if it says nothing to be believed of the size and speed of the mesh.
	padding bool
	reason  string
	expires Time
	// lapsed leases are kept for a while, so that an older one cannot revive them.
	lapsed bool
}

func (l *lease) able() bool { return !l.lapsed && l.Cores > 0 }

// expect counts on a connected member until it has had time to speak for
// itself, so that a publisher does not rule on blocks that others would verify.
func (w *work) expect(q peer) {
	// Gossip may not reach the member yet, so the lease goes now and once more.
	w.own.stale, w.own.repeatAt = true, w.pool.now+patience
	if !slices.ContainsFunc(w.leases, func(l *lease) bool { return l.node == q.node && !l.lapsed }) {
		w.leases = append(w.leases, &lease{peer: q, Terms: record.Terms{Cores: 1}, expires: w.pool.now + shortestLease})
	}
}

// hear replaces what a node last said.
func (w *work) hear(r *record.Record) record.Verdict {
	node, boot := r.Author.Node, r.Terms.Boot
	if node == w.pool.me && boot == w.pool.Seed {
		return record.Ignored
	}
	account := w.pool.account(&r.Author)
	if delete(w.plan.silent, node); !w.open() {
		if !account.take(lateLeases) {
			return record.Ignored
		}
		return record.Accepted // others may not have finished
	}
	// Others may begin a round a moment before this node has the results that lead to it.
	if pl := w.plan; pl.rounds[r.Round] == nil && len(pl.rounds) >= len(pl.chain)+maxStray {
		return record.Ignored
	}
	w.remember()
	known, padding, ofInvite := false, false, 0
	mesh := w.pool.Identity.Mesh
	invite := r.Author.Chain.Last(mesh).Key
	for _, l := range w.leases {
		if l.Serial > 0 && l.author.Chain.Last(mesh).Key == invite {
			ofInvite++
		}
		if l.node == node && l.Boot == boot {
			if l.Serial >= r.Terms.Serial {
				return record.Ignored
			}
			known, padding = true, l.padding
		}
	}
	if !known && (len(w.leases) >= maxLeases || ofInvite >= leasesPerInvite) || !account.take(leases) {
		return record.Ignored
	}
	// A newcomer may have missed this node's lease.
	if !known && len(w.leases) < manyLeases {
		w.own.stale = true
	} else if !known {
		w.own.renewAt = min(w.own.renewAt, w.own.sentAt+newcomerGap)
	}
	w.leases = slices.DeleteFunc(w.leases, func(l *lease) bool { return l.node == node && (l.Boot == boot || l.Serial == 0) })
	w.lapseAll(node)   // those of its other runs
	author := r.Author // a copy, so that the record's bytes can go
	l := &lease{
		peer: peer{node, w.plan.voterOf(&author)}, Terms: r.Terms, author: &author, reason: r.Reason, expires: w.pool.now + r.Terms.Duration,
		claimed: slices.Clone(r.Blocks[:min(len(r.Blocks), leaseRanges)]), padding: padding,
	}
	if !w.plan.debtOf(&author).behind {
		l.blocks = l.claimed
	}
	w.plan.debts.next = min(w.plan.debts.next, w.pool.now+dunPeriod)
	w.leases = append(w.leases, l)
	w.picking.clash = w.picking.clash || len(w.mine().Intersect(l.blocks)) > 0
	w.touch()
	return record.Accepted
}

// lapse frees a lease's blocks for any node to take: this is ReMap.
func (w *work) lapse(l *lease) {
	l.lapsed, l.claimed, l.blocks, l.expires = true, nil, nil, w.pool.now+idleLease
	w.picking.exhausted = false
}

func (w *work) lapseAll(node record.Key) {
	for _, l := range w.leases {
		if l.node == node && !l.lapsed {
			w.lapse(l)
		}
	}
}

func (w *work) expireLeases() {
	w.leases = slices.DeleteFunc(w.leases, func(l *lease) bool { return l.lapsed && l.expires <= w.pool.now })
	for _, l := range w.leases {
		if !l.lapsed && w.pool.due(l.expires) {
			if l.Serial == 0 {
				w.plan.silent[l.node] = true
			}
			w.lapse(l)
		}
	}
}

// outranks settles a tie between two nodes in a way that both can work out.
func (w *work) outranks(a, b record.Key) bool {
	rank := func(node record.Key) []byte {
		sum := record.Sum(slices.Concat(w.name[:], node[:]))
		return sum[:]
	}
	return bytes.Compare(rank(a), rank(b)) > 0
}

// ableVoters returns the voters with a device that can compute the project now,
// this node's included, and the number of those devices.
func (w *work) ableVoters() (voters []record.Key, devices int) {
	if w.staysOut() == "" {
		voters = append(voters, w.plan.voter)
	}
	for _, l := range w.leases {
		if l.able() {
			voters = append(voters, l.voter)
		}
	}
	devices = len(voters)
	slices.SortFunc(voters, record.Key.Compare)
	return slices.Compact(voters), devices
}

// staysOut says why this node is not computing the project, or returns "".
func (w *work) staysOut() string {
	if w.pool.now < w.plan.resumeAt {
		return cmp.Or(w.plan.lacks, w.pool.paused, w.plan.fault)
	}
	return cmp.Or(w.plan.lacks, w.pool.paused)
}

// ownLease is what this node last told the others.
type ownLease struct {
	sentAt, renewAt, repeatAt Time
	// stale is set when they should be told again without waiting.
	stale  bool
	reason string
	// voted is blocks whose vote went out at votedAt or shortly before.
	voted   record.Ranges
	votedAt Time
}

// lingering returns the blocks that stay in the lease although their vote is sent.
func (o *ownLease) lingering(now Time) record.Ranges {
	if now > o.votedAt+linger {
		return nil
	}
	return o.voted
}

// mine returns the blocks that this node has taken and not yet voted on.
func (w *work) mine() record.Ranges {
	return w.picking.queue.Union(w.computing).Union(w.voting.pending)
}

// announce sends the node's lease, when it has changed or needs renewing.
func (w *work) announce() {
	p, own, reason := w.pool, &w.own, w.staysOut()
	if !w.running() || !own.stale && reason == own.reason && !p.due(own.renewAt) {
		return
	}
	// A node that is catching up may be about to learn that the round is long done.
	if w.plan.fault == "" && len(w.mine()) == 0 && !p.due(w.plan.resumeAt) {
		return
	}
	blocks := w.mine().Union(own.lingering(p.now))
	terms := record.Terms{Duration: idleLease, Pace: w.plan.pace}
	if len(blocks) > 0 {
		terms.Duration = min(max(w.blockTime()/2, shortestLease, w.leaseSpan()), record.MaxLease)
	}
	if reason == "" {
		terms.Cores = uint16(p.Cores)
	}
	w.send(blocks[:min(len(blocks), leaseRanges)], terms, reason)
	own.stale, own.reason, own.sentAt, own.renewAt = false, reason, p.now, p.now+terms.Duration/3
	if p.now < own.repeatAt {
		own.renewAt = min(own.renewAt, own.repeatAt)
	}
	p.due(own.renewAt)
}

func (w *work) send(blocks record.Ranges, terms record.Terms, reason string) {
	p := w.pool
	p.serial++
	terms.Boot, terms.Serial = p.Seed, p.serial
	body := record.Body{Kind: record.Lease, Project: w.id, Round: w.round.Round, Blocks: blocks, Terms: terms, Reason: record.Printable(reason, record.MaxReason)}
	p.effects.Leases = append(p.effects.Leases, p.signer.Sign(body))
}
