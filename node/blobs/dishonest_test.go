package blobs

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
	"github.com/covey-mesh/covey/node/internal/testmesh"
)

func TestAKeeperMustShowWhatItSaysItHolds(t *testing.T) {
	t.Parallel()
	liar := newMock(t, sends(noise(9, 50_000)))
	publisher := join(t, liar.Device)
	keeper := join(t, publisher.Device)
	inputs := publisher.publish(t, 10, 50_000)
	publisher.inputs.Store(&inputs)
	if publisher.keeps(t.Context(), keeper.Member(), project) || publisher.keeps(t.Context(), liar.Member(), project) {
		t.Error("a member that lacks the inputs was believed")
	}
	check(t, keeper.GetAll(t.Context(), project, inputs))
	if !publisher.keeps(t.Context(), keeper.Member(), project) {
		t.Error("a keeper was not believed")
	}
}

func TestSpreadPassesOverAMemberThatIsAlwaysWorking(t *testing.T) {
	t.Parallel()
	asked, idler := make(chan struct{}, 9), testmesh.New(t, testmesh.Invite())
	mesh.Serve(idler.Mesh, keepProtocol, func(ctx context.Context, s *mesh.Stream, _ record.ID) {
		for asked <- struct{}{}; s.Send(working) == nil && pause(ctx, beat); {
		}
	})
	idler.Join(t)
	publisher := join(t, idler)
	inputs := publisher.publish(t, 1, 3000)
	held, _ := publisher.Spread(t.Context(), project, 1)
	<-asked
	join(t, publisher.Device).inputs.Store(&inputs)
	eventually(t, "it is held", closed(held))
}

func TestAMemberThatWithholdsIsDoubtedAndPassedOver(t *testing.T) {
	t.Parallel()
	withholder := newMock(t, func(io.Writer, int64) error { pause(t.Context(), time.Minute); return io.EOF })
	n := join(t, withholder.Device)
	blob := record.BlobOf(noise(0, 3000))
	done := make(chan error)
	go func() { done <- n.GetAll(t.Context(), project, []record.Blob{blob}) }()
	eventually(t, "it is found out", func() bool { _, letDown := n.letDown.Load(withholder.Member().Voter.Key); return letDown })
	source := &node{Device: testmesh.New(t, testmesh.Invite())}
	source.publish(t, 1, 3000)
	start(t, source.Device, n.Device)
	check(t, <-done)
	if _, letDown := n.letDown.Load(source.Member().Voter.Key); letDown || withholder.copies.Load() != 1 {
		t.Errorf("the withholder was asked %d times, or the source is doubted", withholder.copies.Load())
	}
}
