package checkpoints

import (
	"context"
	"io"
	"sync/atomic"
	"testing"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
	"github.com/covey-mesh/covey/node/internal/testmesh"
)

// mock starts a member that answers one protocol as a test tells it to.
func mock(t *testing.T, protocol string, handle func(context.Context, *mesh.Stream, request)) *node {
	d := testmesh.New(t, testmesh.Invite())
	mesh.Serve(d.Mesh, protocol, handle)
	d.Join(t)
	return &node{Device: d}
}

func TestAnotherDeviceTakesOverFromAHolder(t *testing.T) {
	t.Parallel()
	lab, all := testmesh.Invite(), frames(1, 8)
	author := start(t, testmesh.New(t, lab), SameVoter)
	save(author.Open(t.Context(), key, SameVoter), all[:5], 0, 0)
	late := start(t, testmesh.New(t, lab), SameVoter, author)
	late.awaits(t, 5)
	author.Close()

	late = late.restart(t)
	heir := start(t, testmesh.New(t, lab), SameVoter, late)
	save(heir.resumes(t, SameVoter, all[:5]), all, 5, 0)
	late.awaits(t, 8)
	heir.Close()
	late.resumes(t, SameVoter, all)
}

func TestTwoHoldersFollowCompactionAndALostOneIsReplaced(t *testing.T) {
	t.Parallel()
	author := join(t, Anyone)
	members := []*node{join(t, Anyone, author), join(t, Anyone, author), join(t, Anyone, author)}
	var holding []*node
	twoHold := func(seconds int) func() bool {
		return func() bool {
			holding = nil
			for _, m := range members {
				if m.holds(seconds) && len(m.paths()) == 1 {
					holding = append(holding, m)
				}
			}
			return len(holding) == 2
		}
	}
	c := author.Open(t.Context(), key, Anyone)
	defer c.Close()
	save(c, frames(1, 3), 0, 0)
	eventually(t, "two hold the chain", twoHold(3))
	save(c, frames(2, 3), 0, 3)
	eventually(t, "two hold only the new chain", twoHold(6))
	holding[0].Close()
	eventually(t, "the third holds it", func() bool { return members[0].holds(6) && members[1].holds(6) && members[2].holds(6) })
}

func TestOnlyNewBytesAreSent(t *testing.T) {
	t.Parallel()
	var received atomic.Int64
	holder := mock(t, holdProtocol, func(_ context.Context, s *mesh.Stream, q request) {
		s.Send(extent{Bytes: received.Load()})
		n, _ := io.CopyN(io.Discard, s, q.Bytes-received.Load())
		received.Add(n)
		s.Send(extent{})
	})
	c, all, want := join(t, Anyone, holder).Open(t.Context(), key, Anyone), frames(1, 5), 0
	defer c.Close()
	for i, frame := range all {
		save(c, all[:i+1], i, 0)
		want += headSize + len(frame)
		eventually(t, "just the frame arrives", func() bool { return received.Load() == int64(want) })
	}
}

func TestTwoWhoResumeOneChainDoNotMix(t *testing.T) {
	t.Parallel()
	author := join(t, Anyone)
	backup := join(t, Anyone, author)
	ours := frames(1, 6)
	theirs := append(ours[:3:3], frames(2, 3)[1:]...)
	c := author.Open(t.Context(), key, Anyone)
	save(c, ours[:3], 0, 0)
	backup.awaits(t, 3)
	save(backup.resumes(t, Anyone, ours[:3]), theirs, 3, 0)
	author.awaits(t, 5)
	author.resumes(t, Anyone, theirs)
	save(c, ours, 3, 0)
	check(t, c.Close())
	backup.awaits(t, 6)
	backup.resumes(t, Anyone, ours)
}

func TestOpenPassesOverSilentAndLyingMembers(t *testing.T) {
	t.Parallel()
	silent := mock(t, resumeProtocol, func(ctx context.Context, _ *mesh.Stream, _ request) { <-ctx.Done() })
	liar := mock(t, resumeProtocol, func(_ context.Context, s *mesh.Stream, _ request) {
		s.Send(extent{Frames: 1, Bytes: headSize + 3, Progress: time.Hour})
		s.Write(append(head{Size: 3, Progress: time.Hour}.bytes(), "bad"...))
	})
	behind, ahead, all := join(t, Anyone), join(t, Anyone), frames(1, 4)
	behind.run(t, key, Anyone, frames(2, 2))
	ahead.run(t, key, Anyone, all)
	n := join(t, Anyone, silent, liar, behind.restart(t), ahead.restart(t))
	if n.resumes(t, Anyone, all); !n.late.Contains(silent.Member().Node) {
		t.Error("the silent member will be waited for again")
	}
}

func TestChainsStayWithinTheirVoter(t *testing.T) {
	t.Parallel()
	lab, all := testmesh.Invite(), frames(1, 3)
	var offered atomic.Int64
	spy := mock(t, holdProtocol, func(context.Context, *mesh.Stream, request) { offered.Add(1) })
	author := start(t, testmesh.New(t, lab), SameVoter, spy)
	twin := start(t, testmesh.New(t, lab), SameVoter, author)
	// This one disregards the policy.
	other := join(t, Anyone, author, twin)
	author.run(t, key, SameVoter, all)
	twin.awaits(t, 3)

	other.run(t, key, OwnOnly, frames(2, 9))
	forged, at := other.best(key, other.node)
	for _, victim := range []*node{author, twin} {
		for _, circle := range []record.Key{{}, lab.Secret.Key(), other.Identity.Voter().Key} {
			in := slot{Key: key, Circle: circle}
			if got := other.ask(in, victim.Member()); got.Frames > 0 {
				t.Error("another voter was shown the chain")
			}
			if other.offer(t.Context(), victim.Member(), &file{slot: in, path: forged.path}, at) == nil {
				t.Error("another voter's chain was taken")
			}
		}
	}
	if twin.resumes(t, SameVoter, all); offered.Load() > 0 {
		t.Error("the chain was offered to another voter")
	}
}

func TestAChainNeverChangesItsPolicy(t *testing.T) {
	t.Parallel()
	lab, all, ruling := testmesh.Invite(), frames(1, 3), frames(2, 9)
	stranger := join(t, Anyone)
	holder := start(t, testmesh.New(t, lab), Anyone, stranger)
	stranger.run(t, key, Anyone, all)
	holder.awaits(t, 3)
	holder.resumes(t, OwnOnly, nil)
	holder.run(t, key, OwnOnly, ruling)
	stranger.resumes(t, Anyone, all)

	holder = start(t, holder.Again(t), SameVoter)
	holder.resumes(t, SameVoter, nil)
	holder.resumes(t, OwnOnly, ruling)
	twin := start(t, testmesh.New(t, lab), SameVoter, holder)
	twin.resumes(t, SameVoter, nil)
	twin.resumes(t, OwnOnly, nil)
}

func TestHeldChainsAreBounded(t *testing.T) {
	t.Parallel()
	holder := join(t, Anyone)
	author := join(t, OwnOnly, holder)
	author.run(t, key, OwnOnly, [][]byte{{1}})
	small, at := author.best(key, author.node)
	offer := func(key Key, at extent) bool {
		return author.offer(t.Context(), holder.Member(), &file{slot: slot{Key: key}, path: small.path}, at) == nil
	}
	if offer(Key{Project: record.ID{9}}, at) || offer(key, extent{Bytes: chainLimits*limit + chainSlack + 1}) {
		t.Error("held a chain of an unknown project, or too large")
	}
	if holder.admit(slot{Key: key}, 1, holder.Ledger.Room()/4) != nil {
		t.Error("one member may take a quarter of the disk")
	}
	held := 0
	for block := range uint64(chainsPerMember + 5) {
		if offer(Key{Project: key.Project, Block: block}, at) {
			held++
		}
	}
	if files := holder.paths(); held != chainsPerMember || len(files) != held {
		t.Errorf("took %d chains into %d files", held, len(files))
	}
}

func TestADeviceOnAnOpenInviteSharesWithNobody(t *testing.T) {
	t.Parallel()
	public := testmesh.OpenInvite()
	for _, policy := range []Policy{Anyone, SameVoter} {
		member := join(t, policy)
		stranger := start(t, testmesh.New(t, public), policy, member)
		another := start(t, testmesh.New(t, public), policy, member, stranger)
		stranger.run(t, key, policy, frames(1, 3))
		member.run(t, key, policy, frames(2, 2))
		member.resumes(t, policy, frames(2, 2))
		another.resumes(t, policy, nil)
		if len(member.paths()) != 1 || len(stranger.paths()) != 1 || len(another.paths()) != 0 {
			t.Errorf("a chain was copied under policy %d", policy)
		}
	}
}

func TestCopiesAreDroppedAndOwnChainsStay(t *testing.T) {
	t.Parallel()
	author := join(t, Anyone)
	holder := join(t, Anyone, author)
	author.run(t, key, Anyone, frames(1, 3))
	holder.awaits(t, 3)
	author.DropCopies()
	holder.DropCopies()
	if len(author.paths()) != 1 || len(holder.paths()) != 0 {
		t.Errorf("the author has %v, and the holder %v", author.paths(), holder.paths())
	}
}
