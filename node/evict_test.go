package node

import (
	"testing"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/node/internal/testmesh"
	"github.com/covey-mesh/covey/workpool/project"
)

const threeSums = "kernel='sum'\nblock_size=1\nparams.a=[1,2,3]\nverify.quorum=1"

func (n *Node) publishSums(t *testing.T) record.ID {
	o, err := n.Publish(t.Context(), Submission{File: []byte(threeSums)})
	testmesh.Check(t, err)
	id, _ := record.ParseID(o.ID)
	n.until(t, id, ended)
	return id
}

func TestProjectsFromBeforeRejoiningAreNeverEvicted(t *testing.T) {
	founder, dir := start(t, "honest"), t.TempDir()
	join := func(name string) *Node {
		tickets, err := founder.Invite(Invitation{Name: name, Count: 1})
		testmesh.Check(t, err)
		return startWith(t, Config{Dir: dir, Ticket: tickets[0], Cores: 1})
	}
	n := join("first")
	id := n.publishSums(t)
	founder.until(t, id, ended)
	_, err := founder.Revoke(t.Context(), "first")
	testmesh.Check(t, err)
	testmesh.Eventually(t, "it hears that it is revoked", func() bool { return n.whyRevoked() != "" })
	testmesh.Check(t, n.Close())
	testmesh.Check(t, join("second").Close())

	n = startWith(t, Config{Dir: dir})
	if s := n.until(t, id, ended); s.State != project.Complete || len(n.keeper.candidates()) > 0 {
		t.Errorf("it may evict its own project, which is %s", s.State)
	}
}

func TestPartIsKeptUnlessThePublisherHasEachBlock(t *testing.T) {
	n := startWith(t, Config{Dir: t.TempDir(), Cores: 1})
	id := n.publishSums(t)
	for _, c := range []struct {
		h    holding
		want bool
	}{
		{holding{}, false},
		{holding{Verified: map[int]record.Ranges{0: record.Span(0, 2), 1: record.Span(0, 3)}}, false},
		{holding{Verified: map[int]record.Ranges{0: record.Span(0, 4)}}, true},
		{holding{Complete: true}, true},
	} {
		var got bool
		testmesh.Check(t, n.query(t.Context(), func() { got = n.hasOurPart(c.h, id) }))
		if got != c.want {
			t.Errorf("%+v: got %v", c.h, got)
		}
	}
}
