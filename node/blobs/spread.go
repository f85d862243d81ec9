package blobs

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
)

const (
	// silence is how long a keeper may go without a report.
	silence = 6 * beat
	// A member that says notYet is asked again at once a few times, since the
	// manifest may be just behind.
	firstRetry, lastRetry = 20 * time.Millisecond, time.Second
	// The time between looks for new members grows, so that a small mesh can rest.
	firstLook, lastLook = 250 * time.Millisecond, 5 * time.Second
	// One more member is asked whenever those that say they are working have taken
	// nothing for stall, or have not finished in overdue. Both then double.
	stall, overdue = 2 * time.Second, time.Minute
)

// Spread asks members to keep all of a project's inputs, until so many keepers
// have them or ctx ends. It does not wait. held is closed when the first has them
// on disk. moving is signalled twice a second while some member is getting them.
func (x *Exchange) Spread(ctx context.Context, project record.ID, keepers int) (held, moving <-chan struct{}) {
	s := &spread{
		x: x, project: project, held: make(chan struct{}), moving: make(chan struct{}, 1),
		chosen: map[record.Key]record.Key{}, resting: mesh.Rests{}, failures: map[record.Key]int{},
	}
	x.mesh.Go(func(open context.Context) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(open, cancel)()
		s.run(ctx, keepers)
	})
	return s.held, s.moving
}

type spread struct {
	x            *Exchange
	project      record.ID
	held, moving chan struct{}
	// chosen has the voter of each node that holds the inputs or is being asked.
	chosen  map[record.Key]record.Key
	resting mesh.Rests
	// failures counts each invite's.
	failures map[record.Key]int
}

func (s *spread) run(ctx context.Context, keepers int) {
	type outcome struct {
		mesh.Member
		holds bool
	}
	outcomes, began := make(chan outcome), time.Now()
	wanted, patience := keepers, time.Duration(1)
	chosenAt, movedAt, sent := began, began, s.x.sent.Load()
	for holders := 0; holders < keepers; {
		if now := s.x.sent.Load(); now >= sent+trickleRate || holders > 0 {
			movedAt, sent = time.Now(), now
		}
		if len(s.chosen) >= wanted && (time.Since(movedAt) > patience*stall || time.Since(chosenAt) > patience*overdue) {
			wanted, patience = wanted+1, 2*patience
		}
		for len(s.chosen) < wanted {
			m, found := s.choose()
			if !found {
				break
			}
			s.chosen[m.Node], chosenAt, movedAt = m.Voter.Key, time.Now(), time.Now()
			go func() {
				select {
				case outcomes <- outcome{m, s.persuade(ctx, m) && s.x.keeps(ctx, m, s.project)}:
				case <-ctx.Done():
				}
			}()
		}
		select {
		case o := <-outcomes:
			if !o.holds {
				s.resting.Fail(o.Node)
				s.failures[o.Voter.Key]++
				delete(s.chosen, o.Node)
			} else if holders++; holders == 1 {
				close(s.held)
			}
		case <-time.After(min(max(time.Since(began)/10, firstLook), lastLook)):
		case <-ctx.Done():
			return
		}
	}
}

// choose picks a member of an invite that has not failed, if it can, and then of
// a new one. The word of a device on an open invite does not count.
func (s *spread) choose() (m mesh.Member, found bool) {
	voters := map[record.Key]int{s.x.mesh.Identity.Voter().Key: 1}
	for _, voter := range s.chosen {
		voters[voter]++
	}
	members := slices.DeleteFunc(s.x.mesh.Members(), func(m mesh.Member) bool {
		_, chosen := s.chosen[m.Node]
		return chosen || m.Voter.Role == record.Open || s.resting.Resting(m.Node)
	})
	if len(members) == 0 {
		return m, false
	}
	rand.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	return slices.MinFunc(members, func(a, b mesh.Member) int {
		return cmp.Or(s.failures[a.Voter.Key]-s.failures[b.Voter.Key], cmp.Compare(s.resting[a.Node].Length, s.resting[b.Node].Length), voters[a.Voter.Key]-voters[b.Voter.Key])
	}), true
}

// persuade reports whether a member came to hold the inputs.
func (s *spread) persuade(ctx context.Context, m mesh.Member) bool {
	for wait := firstRetry; ; wait *= 2 {
		last, worked := s.ask(ctx, m)
		if last != notYet || worked || wait > lastRetry || !pause(ctx, wait) {
			return last == holding
		}
	}
}

// ask returns a member's last report, and whether any came before it.
func (s *spread) ask(ctx context.Context, m mesh.Member) (last report, worked bool) {
	stream, err := s.x.mesh.Call(ctx, m, keepProtocol, s.project)
	if err != nil {
		return refused, false
	}
	defer stream.HangUp()
	stream.Patience = silence
	for ; stream.Receive(&last) == nil; worked = true {
		if last != working {
			return last, worked
		}
		select {
		case s.moving <- struct{}{}:
		default:
		}
	}
	return refused, worked
}
