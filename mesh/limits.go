package mesh

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/libp2p/go-libp2p/core/peer"
	"golang.org/x/sync/semaphore"

	"github.com/covey-mesh/covey/ledger/record"
)

// What brings this node nothing is priced in the time that it takes, and each
// invite has a budget of that. Beyond it the node stops reading from the devices
// that ran it up, so a flood waits at its sender and costs nothing here. Prices
// are fixed, so that a loaded or frozen node blames nobody.

// channel is one of the ways in which a member takes this node's time. Each has
// its own budget, so that a long catch-up does not hold up gossip.
type channel int

const (
	pushed channel = iota // gossip and offers
	pulled                // this node's catch-up from it
	served                // its requests of this node
	channels
)

// An invite may take atOnce, and then one part in oneIn of the time.
var budgets = [channels]struct{ atOnce, oneIn time.Duration }{
	pushed: {time.Second / 2, 40},
	pulled: {time.Second / 2, 40},
	served: {time.Second / 2, 20},
}

const (
	perRecord, perRequest, perItem = 300 * time.Microsecond, 100 * time.Microsecond, 2 * time.Microsecond
	perByte, perPlace              = 4 * time.Nanosecond, 40 * time.Nanosecond
	// A device draws on its invite's budget only once it owes a tally, which useful
	// records pay off. So an honest one is not held up by others on its invite.
	tally = 10 * time.Millisecond
	// relayShare divides the price of another invite's record, which its sender may rightly have taken.
	relayShare = 5
	// longestDebt is the longest that a budget makes anyone wait.
	longestDebt = time.Minute

	// A device's rest after a fault doubles. Faults are forgotten after faultMemory, and with mostFaults it is disconnected.
	firstFaultRest, faultMemory, mostFaults = 100 * time.Millisecond, 10 * time.Minute, 64

	// mostRefusals in a second, of a device's streams, end its connection.
	mostRefusals = 256

	// frameRoom is the bytes of one invite's frames that are held at once, in each direction.
	frameRoom = 2*maxFrame + 2<<20
	// pullsPerInvite and namesPerInvite are the catch-ups, and the fetches of records named in gossip, at once.
	pullsPerInvite, namesPerInvite = 4, 48
	// judgedPerDevice is the gossip that is judged at once.
	judgedPerDevice = 16

	mostTabs, mostPutOff = 4096, 16384
)

// limits is what each member has lately cost this node. Its zero value is ready to use.
type limits struct {
	mu      sync.Mutex // guards these, and the numbers in every share and tab
	shares  map[record.Key]*share
	tabs    *lru.Cache[peer.ID, *tab]
	putOffs *lru.Cache[record.ID, Rest]
	syncs   openStreams
	// relayed is the price of reading all the gossip that has been accepted. Any device may send one copy of that.
	relayed time.Duration
}

// share is what all the devices of one invite have between them.
type share struct {
	// clear is when each budget will be out of debt.
	clear        [channels]time.Time
	in, out      *semaphore.Weighted
	reading      sync.Mutex // held while a record is read for it from disk
	pulls, names chan struct{}
}

// tab is one device's account. It outlasts a connection.
type tab struct {
	*share
	limits *limits
	invite record.Key
	drop   func()

	owed  [channels]time.Duration
	until [channels]time.Time
	// excused is how much of the relayed gossip it has been let off, and supplied the records that it has fetched.
	excused      time.Duration
	supplied     atomic.Int64
	faults       int
	lastFault    time.Time
	refused      int
	refusedSince time.Time
	judging      int
	judged       chan struct{}
}

// tabOf returns nil for a peer that is not a connected member.
func (m *Mesh) tabOf(p peer.ID) *tab {
	if v := m.roster.find(p); v != nil && v.isMember() {
		return m.tab(v)
	}
	return nil
}

func (m *Mesh) tab(v *visit) *tab {
	l, p, invite := &m.limits, v.member.ID, v.member.Voter.Key
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.shares == nil {
		l.shares = map[record.Key]*share{}
		l.tabs, _ = lru.New[peer.ID, *tab](mostTabs)
		l.putOffs, _ = lru.New[record.ID, Rest](mostPutOff)
	}
	if t, found := l.tabs.Get(p); found && t.invite == invite {
		return t
	}
	if l.shares[invite] == nil {
		l.shares[invite] = &share{
			in: semaphore.NewWeighted(frameRoom), out: semaphore.NewWeighted(frameRoom),
			pulls: make(chan struct{}, pullsPerInvite), names: make(chan struct{}, namesPerInvite),
		}
	}
	t := &tab{share: l.shares[invite], limits: l, invite: invite, excused: l.relayed, judged: make(chan struct{}, 1)}
	t.drop = func() { m.spawn(func() { m.swarm.ClosePeer(p) }) }
	l.tabs.Add(p, t)
	return t
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// charge adds to what the device owes, or with a negative price pays some of it off.
func (t *tab) charge(c channel, price time.Duration) {
	t.limits.mu.Lock()
	defer t.limits.mu.Unlock()
	if t.owed[c] = max(0, t.owed[c]+price); c == pushed && t.owed[c] >= tally {
		t.owed[c], t.excused = max(0, t.owed[c]-(t.limits.relayed-t.excused)), t.limits.relayed
	}
	if t.owed[c] < tally {
		return
	}
	now, b := time.Now(), budgets[c]
	debt := later(t.clear[c], now.Add(-b.atOnce*b.oneIn)).Sub(now) + t.owed[c]*b.oneIn
	t.clear[c], t.owed[c] = now.Add(min(debt, longestDebt)), 0
	t.until[c] = later(t.until[c], t.clear[c])
}

// settle prices a record by what became of it.
func (t *tab) settle(c channel, r *record.Record, verdict record.Verdict) {
	price := perRecord + 2*perByte*time.Duration(len(r.Raw))
	switch {
	case verdict == record.Accepted:
		price = -price
	case r.Author.Chain.Last(record.Key{}).Key != t.invite:
		price /= relayShare
	}
	t.charge(c, price)
}

// fault is for what no honest member does, however slow it is and whatever it relays.
func (t *tab) fault() {
	t.charge(pushed, tally)
	t.charge(pulled, tally)
	t.limits.mu.Lock()
	defer t.limits.mu.Unlock()
	now := time.Now()
	if now.Sub(t.lastFault) > faultMemory {
		t.faults = 0
	}
	rest := min(firstFaultRest<<min(t.faults, 16), lastRest)
	for c := range t.until {
		t.until[c] = later(t.until[c], now.Add(rest))
	}
	if t.faults, t.lastFault = t.faults+1, now; t.faults >= mostFaults {
		t.drop()
	}
}

// refuse counts a stream beyond the limits. Only the end of its connection
// stops a device that opens one after another.
func (t *tab) refuse() {
	t.limits.mu.Lock()
	defer t.limits.mu.Unlock()
	if now := time.Now(); now.Sub(t.refusedSince) > time.Second {
		t.refused, t.refusedSince = 0, now
	}
	if t.refused++; t.refused == mostRefusals {
		t.drop()
	}
}

// rest returns for how much longer the device is not to be heard.
func (t *tab) rest(c channel) time.Duration {
	t.limits.mu.Lock()
	defer t.limits.mu.Unlock()
	return max(0, time.Until(t.until[c]))
}

// wait returns once the device may be heard again.
func (t *tab) wait(ctx context.Context, c channel) error {
	for rest := t.rest(c); rest > 0 && ctx.Err() == nil; rest = t.rest(c) {
		select {
		case <-time.After(rest):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// judge counts the device's gossip that is being judged, and returns how much that is.
func (t *tab) judge(more int) int {
	t.limits.mu.Lock()
	defer t.limits.mu.Unlock()
	if t.judging += more; more < 0 {
		signal(t.judged)
	}
	return t.judging
}

// relay notes gossip of some size that is accepted. Its copies come with notices of it.
func (l *limits) relay(size int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.relayed += 10*perItem + perByte*time.Duration(size+256)
}

// putOff keeps catch-up from fetching a record again for a time that doubles.
func (l *limits) putOff(id record.ID) {
	last, _ := l.putOffs.Peek(id)
	length := min(max(2*last.Length, busyPeriod), lastRest)
	l.putOffs.Add(id, Rest{time.Now().Add(length), length})
}

func (l *limits) isPutOff(id record.ID) bool {
	rest, _ := l.putOffs.Peek(id)
	return time.Now().Before(rest.Until)
}
