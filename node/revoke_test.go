package node

import (
	"context"
	"os"
	"testing"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/node/internal/testmesh"
	"github.com/covey-mesh/covey/workpool/project"
)

func TestRevokingSparesAProjectThatWasEvicted(t *testing.T) {
	revokeAfter(t, func(n *Node, done project.Status) (err error) {
		id, _ := record.ParseID(done.ID)
		testmesh.Check(t, n.commit(t.Context(), func() { err = n.leaveStub(id, done) }))
		return err
	})
}

func TestRevokingSparesAProjectThatWasRemoved(t *testing.T) {
	revokeAfter(t, func(n *Node, done project.Status) error {
		_, err := n.Remove(t.Context(), done.ID)
		return err
	})
}

// revokeAfter has the founder delete a finished project, and then revoke its only voter.
func revokeAfter(t *testing.T, drop func(*Node, project.Status) error) {
	founder := start(t, "honest")
	member := func(name string, cores int) *Node {
		tickets, err := founder.Invite(Invitation{Name: name, Count: 1})
		testmesh.Check(t, err)
		n, err := Start(Config{Dir: t.TempDir(), Ticket: tickets[0], Cores: cores, Listen: founder.config.Listen, Runner: []string{os.Args[0], "honest"}})
		testmesh.Check(t, err)
		t.Cleanup(func() { n.Close() })
		return n
	}
	publisher, worker := member("publisher", 0), member("worker", 1)
	o, err := publisher.Publish(t.Context(), Submission{File: []byte("kernel='sum'\nblock_size=1\nparams.a=[1,2,3]\nverify.quorum=1")})
	testmesh.Check(t, err)
	var done project.Status
	for _, n := range []*Node{publisher, worker, founder} {
		testmesh.Eventually(t, "it is complete", func() bool {
			done, _ = n.Status(context.Background(), o.ID)
			return done.State == project.Complete
		})
	}
	testmesh.Check(t, drop(founder, done))

	r, err := founder.Revoke(t.Context(), "worker")
	testmesh.Check(t, err)
	if after, err := publisher.Status(t.Context(), o.ID); !r.Delivered || r.Standing == 0 || len(r.Warnings) > 0 || after.Digest != done.Digest {
		t.Errorf("revoking gave %+v, and then the status was %+v, %v", r, after, err)
	}
}

func TestANameCannotPassForAKey(t *testing.T) {
	n := start(t, "honest")
	if _, err := n.Invite(Invitation{Count: 1, Open: true, Steward: true}); err == nil {
		t.Error("an open steward was invited")
	}
	invite := func(name string) string {
		tickets, err := n.Invite(Invitation{Name: name, Count: 1})
		testmesh.Check(t, err)
		ticket, err := record.ParseTicket(tickets[0])
		testmesh.Check(t, err)
		return ticket.Secret.Key().String()
	}
	key := invite("Ada")
	invite(key)
	invite(key[:8])
	if r, err := n.Revoke(t.Context(), key[:8]); err == nil {
		t.Errorf("a prefix that is also a name revoked %q", r.Invites[0].Name)
	}
	if r, err := n.Revoke(t.Context(), key); err != nil || r.Invites[0].Name != "Ada" {
		t.Errorf("the whole key gave %+v, %v", r, err)
	}
}
