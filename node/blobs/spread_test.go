package blobs

import (
	"context"
	"io"
	"testing"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
	"github.com/covey-mesh/covey/node/internal/testmesh"
)

func closed(c <-chan struct{}) func() bool {
	return func() bool {
		select {
		case <-c:
			return true
		default:
			return false
		}
	}
}

func TestSpreadWaitsForLateMembersAndLateManifests(t *testing.T) {
	t.Parallel()
	publisher := join(t)
	inputs := publisher.publish(t, 30, 3000)
	held, moving := publisher.Spread(t.Context(), project, 2)

	first := join(t, publisher.Device)
	eventually(t, "it is asked again", func() bool { return first.asked.Load() > 1 })
	if closed(held)() || closed(moving)() {
		t.Fatal("held or moving, with no keeper")
	}
	first.inputs.Store(&inputs)
	if eventually(t, "it is held", closed(held)); !first.holdsAll(inputs) {
		t.Error("held too soon")
	}
	second := join(t, publisher.Device)
	second.inputs.Store(&inputs)
	eventually(t, "a second keeper has it", func() bool { return second.holdsAll(inputs) })
}

func TestSpreadPrefersOtherInvites(t *testing.T) {
	t.Parallel()
	own, lab := testmesh.Invite(), testmesh.Invite()
	publisher := start(t, testmesh.New(t, own))
	inputs := publisher.publish(t, 3, 3000)
	var members []*node
	for _, ticket := range []*record.Ticket{own, own, lab, lab, lab, testmesh.Invite()} {
		members = append(members, start(t, testmesh.New(t, ticket), publisher.Device))
		members[len(members)-1].inputs.Store(&inputs)
	}
	holding := func(nodes []*node) (n int) {
		for _, m := range nodes {
			if m.holdsAll(inputs) {
				n++
			}
		}
		return n
	}
	publisher.Spread(t.Context(), project, 2)
	eventually(t, "two have it", func() bool { return holding(members) >= 2 })
	if own, lab := holding(members[:2]), holding(members[2:5]); own != 0 || lab != 1 {
		t.Errorf("kept by %d of the publisher's devices and %d of the lab's", own, lab)
	}
}

func TestSpreadPassesOverASilentMemberAndShowsProgress(t *testing.T) {
	t.Parallel()
	data, release, asked := noise(1, 3000), make(chan struct{}), make(chan struct{}, 9)
	inputs := []record.Blob{record.BlobOf(data)}
	silent := testmesh.New(t, testmesh.Invite())
	mesh.Serve(silent.Mesh, keepProtocol, func(ctx context.Context, _ *mesh.Stream, _ record.ID) { asked <- struct{}{}; <-ctx.Done() })
	silent.Join(t)
	publisher := join(t, silent)
	held, moving := publisher.Spread(t.Context(), project, 1)
	<-asked

	slow := newMock(t, func(w io.Writer, _ int64) error { <-release; return write(w, data) })
	keeper := join(t, publisher.Device, slow.Device)
	keeper.inputs.Store(&inputs)
	if eventually(t, "it moves", closed(moving)); closed(held)() {
		t.Error("held too soon")
	}
	close(release)
	eventually(t, "it is held", closed(held))
}

func TestAKeeperRefusesWhatDoesNotFitOrWasRemoved(t *testing.T) {
	t.Parallel()
	publisher := join(t)
	keeper := join(t, publisher.Device)
	small := publisher.publish(t, 1, 100)
	tooMany := small
	for range keeper.Ledger.Room()/record.MaxBlob + 10 {
		tooMany = append(tooMany, record.Blob{Size: record.MaxBlob})
	}
	s := &spread{x: publisher.Exchange, project: project}
	keeper.inputs.Store(&tooMany)
	if last, _ := s.ask(t.Context(), keeper.Member()); last != refused || keeper.holdsAll(small) {
		t.Errorf("answered %d, or fetched some", last)
	}
	keeper.inputs.Store(&small)
	check(t, keeper.Ledger.Remove(project))
	if last, _ := s.ask(t.Context(), keeper.Member()); last != refused {
		t.Errorf("answered %d", last)
	}
}
