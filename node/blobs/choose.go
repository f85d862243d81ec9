package blobs

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
)

const (
	// A member is brisk if it sends briskRate bytes a second, or is done in briskAnswer.
	briskRate, briskAnswer = 1 << 20, 300 * time.Millisecond
	// Trials of members that send over trickleRate get ever longer, since the
	// slow link may be this node's own.
	trickleRate                 = 16 << 10
	shortestTrial, longestTrial = time.Second, 16 * time.Second
	staleRates                  = 30 * time.Second
	// failed is the rate of a member that the transfer will not ask again.
	failed = -1

	// askFirst members are asked who has a blob, and the others after briskAnswer.
	askFirst   = 4
	askTimeout = 5 * time.Second
)

// watch times a pull. While that is slow, it looks for a member that may be
// twice as fast. It returns one, or nil when ctx ends.
func (t *transfer) watch(ctx context.Context, member mesh.Member, resumable bool) *mesh.Member {
	began := time.Now()
	for before, since := int64(0), time.Now(); pause(ctx, t.trial); {
		total := t.received.Load()
		rate := float64(total-before) / time.Since(since).Seconds()
		t.rates[member.Node], before, since = rate, total, time.Now()
		if rate >= briskRate {
			continue
		}
		if rate > trickleRate {
			t.trial = min(2*t.trial, longestTrial)
		}
		t.x.letDown.Store(member.Voter.Key, true)
		if resumable && time.Since(began) > staleRates {
			// A good member may have had a bad moment.
			maps.DeleteFunc(t.rates, func(node record.Key, rate float64) bool { return node != member.Node && rate != failed })
		}
		if better := t.find(ctx, *t.current.Load(), 2*rate+1); better != nil {
			return better
		}
	}
	return nil
}

// find returns the first member to say that it has a blob, of those not known
// to be slower than some rate.
func (t *transfer) find(ctx context.Context, b record.Blob, least float64) *mesh.Member {
	members := slices.DeleteFunc(t.x.mesh.Members(), func(m mesh.Member) bool {
		rate, known := t.rates[m.Node]
		return known && rate < least
	})
	rand.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	var doubted []mesh.Member
	members = slices.DeleteFunc(members, func(m mesh.Member) bool {
		_, letDown := t.x.letDown.Load(m.Voter.Key)
		if letDown {
			doubted = append(doubted, m)
		}
		return letDown
	})
	return t.first(ctx, b, members, doubted)
}

// first asks a few members, then all, and then the doubted ones.
func (t *transfer) first(ctx context.Context, b record.Blob, members, doubted []mesh.Member) *mesh.Member {
	waves := []int{min(askFirst, len(members)), len(members), len(members) + len(doubted)}
	members = append(members, doubted...)
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	answers, asked := make(chan *mesh.Member, len(members)), 0
	ask := func() {
		for len(waves) > 1 && waves[0] <= asked {
			waves = waves[1:]
		}
		for ; asked < waves[0]; asked++ {
			go func(m *mesh.Member) {
				if !t.x.mesh.HasBlob(ctx, *m, t.project, b) {
					m = nil
				}
				answers <- m
			}(&members[asked])
		}
	}
	ask()
	for late, answered := time.Tick(briskAnswer), 0; answered < len(members); {
		select {
		case m := <-answers:
			if m != nil {
				return m
			}
			if answered++; answered == asked {
				ask()
			}
		case <-late:
			ask()
		}
	}
	return nil
}
