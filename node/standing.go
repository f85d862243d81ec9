package node

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
)

const (
	// Before it revokes, a node spends up to catchUpWait learning from some members
	// which projects are finished, and up to recallWait on those that it has evicted.
	membersAsked = 3
	recallWait   = 20 * time.Second
)

// standing gathers an invite's records in finished projects, which may not all fit the disk at once.
type standing struct {
	invite record.Path
	ids    map[record.ID]bool
}

func newStanding(invite record.Path) *standing { return &standing{invite, map[record.ID]bool{}} }

// gather must be called by the loop.
func (s *standing) gather(n *Node) {
	for id := range n.pool.Standing(s.invite).All {
		s.ids[id] = true
	}
}

func (s *standing) list() record.IDList { return record.ListIDs(slices.Collect(maps.Keys(s.ids))) }

// survey keeps a node that is new, behind or short of room from undoing finished projects.
func (n *Node) survey(ctx context.Context, s *standing) (warnings []string) {
	const redone = "other nodes will compute the invite's blocks again."
	if !n.catchUpWithout(ctx, s.invite) {
		warnings = append(warnings, "This node was still fetching projects. In those that it lacked, "+redone)
	}
	var evicted, missed []string
	names := map[string]string{}
	_ = n.query(ctx, func() {
		for _, p := range n.absent {
			if p.Status.Evicted {
				evicted, names[p.Status.ID] = append(evicted, p.Status.ID), p.Status.Name
			}
		}
		if len(evicted) > 0 {
			s.gather(n) // fetching those may evict others
		}
	})
	ctx, cancel := context.WithTimeout(ctx, recallWait)
	defer cancel()
	for _, id := range evicted {
		if !n.gatherEvicted(ctx, s, id) {
			missed = append(missed, fmt.Sprintf("%q", names[id]))
		}
	}
	if len(missed) > 0 {
		warnings = append(warnings, fmt.Sprintf("This node could not fetch again %d of the projects that it had evicted, such as %s. In those, %s",
			len(missed), strings.Join(missed[:min(len(missed), 3)], ", "), redone))
	}
	return warnings
}

func (n *Node) gatherEvicted(ctx context.Context, s *standing, id string) bool {
	if ctx.Err() != nil {
		return false
	}
	pinned, unpin := context.WithCancel(ctx)
	defer unpin()
	_, err := n.find(pinned, id)
	return err == nil && n.query(ctx, func() { s.gather(n) }) == nil
}

// catchUpWithout asks members other than an invite's, and reports whether no new project is still arriving.
func (n *Node) catchUpWithout(ctx context.Context, invite record.Path) bool {
	ctx, cancel := context.WithTimeout(ctx, catchUpWait)
	defer cancel()
	members := slices.DeleteFunc(n.mesh.Members(), func(m mesh.Member) bool { return invite.Covers(m.Chain.Path()) })
	rand.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	members = members[:min(len(members), membersAsked)]
	ended := make(chan error, len(members))
	for _, m := range members {
		n.mesh.Go(func(context.Context) { ended <- n.mesh.CatchUpAfresh(m) })
	}
	for left := len(members); left > 0; left-- {
		select {
		case err := <-ended:
			if err == nil {
				left = 0
			}
		case <-ctx.Done():
			return false
		}
	}
	return persist(ctx, func() (done bool) {
		return n.query(ctx, func() { done = len(n.catchingUp) == 0 }) == nil && done
	})
}
