package checkpoints

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/node/internal/testmesh"
)

var (
	_ kernels.Checkpoints = (*Chain)(nil)

	key        = Key{Project: testmesh.Project, Round: record.ID{1}, Block: 7}
	check      = testmesh.Check
	eventually = testmesh.Eventually
)

const limit = 16 << 20

type node struct {
	*testmesh.Device
	*Store
	policy Policy
}

func start(t testing.TB, d *testmesh.Device, policy Policy, others ...*node) *node {
	n := &node{d, New(d.Ledger, d.Mesh, func(p record.ID) (Policy, int64, bool) { return policy, limit, p == key.Project }), policy}
	var devices []*testmesh.Device
	for _, other := range others {
		devices = append(devices, other.Device)
	}
	d.Join(t, devices...)
	return n
}

// join starts a device of a new voter.
func join(t testing.TB, policy Policy, others ...*node) *node {
	return start(t, testmesh.New(t, testmesh.Invite()), policy, others...)
}

func (n *node) restart(t *testing.T) *node { return start(t, n.Again(t), n.policy) }

// frames makes a base and some deltas.
func frames(seed, count int) [][]byte {
	all := [][]byte{testmesh.Noise(seed<<8, 300_000)}
	for i := 1; i < count; i++ {
		all = append(all, testmesh.Noise(seed<<8+i, 2000))
	}
	return all
}

// save saves frames from an index on. Frame i has a progress of since + i + 1 seconds.
func save(c *Chain, frames [][]byte, from, since int) {
	for i := from; i < len(frames); i++ {
		c.Save(frames[i], i == 0, time.Duration(since+i+1)*time.Second)
	}
}

// run opens a block's chain, saves a new one, and closes it.
func (n *node) run(t *testing.T, key Key, policy Policy, frames [][]byte) {
	c := n.Open(t.Context(), key, policy)
	save(c, frames, 0, 0)
	check(t, c.Close())
}

// resumes opens the chain, and checks what it loads.
func (n *node) resumes(t *testing.T, policy Policy, want [][]byte) *Chain {
	t.Helper()
	c := n.Open(t.Context(), key, policy)
	t.Cleanup(func() { c.Close() })
	if got := c.Load(); !slices.EqualFunc(got, want, bytes.Equal) {
		t.Fatalf("loaded %d frames that are not the %d wanted", len(got), len(want))
	}
	return c
}

func (n *node) holds(seconds int) bool {
	_, at := n.best(key, n.ownCircle(n.policy))
	return at.Progress == time.Duration(seconds)*time.Second
}

func (n *node) awaits(t *testing.T, seconds int) {
	t.Helper()
	eventually(t, "the chain arrives", func() bool { return n.holds(seconds) })
}

func (n *node) paths() []string {
	paths, _ := filepath.Glob(filepath.Join(n.Dir, "blobs", "checkpoints", "*", "*"))
	return paths
}

func TestAChainOutlivesRestartsAndCompaction(t *testing.T) {
	t.Parallel()
	n, first, second := join(t, Anyone), frames(1, 6), frames(2, 2)
	n.run(t, key, Anyone, first[:3])
	n = n.restart(t)
	c := n.resumes(t, Anyone, first[:3])
	if save(c, first, 3, 0); !slices.EqualFunc(c.Load(), first, bytes.Equal) {
		t.Error("a retry does not load what was saved")
	}
	save(c, second, 0, 6)
	check(t, c.Close())
	if n.restart(t).resumes(t, Anyone, second); len(n.paths()) != 1 {
		t.Errorf("%d files are left", len(n.paths()))
	}
}

func TestDamageCostsOnlyWhatFollowsIt(t *testing.T) {
	t.Parallel()
	all := frames(1, 4)
	for name, c := range map[string]struct {
		harm func([]byte) []byte
		left int
	}{
		"torn frame":    {func(b []byte) []byte { return b[:len(b)-1] }, 3},
		"torn head":     {func(b []byte) []byte { return b[:len(b)-2010] }, 3},
		"zeros after":   {func(b []byte) []byte { return append(b, make([]byte, 5000)...) }, 4},
		"changed delta": {func(b []byte) []byte { b[len(b)-3000]++; return b }, 2},
		"changed base":  {func(b []byte) []byte { b[1000]++; return b }, 0},
		"torn label":    {func(b []byte) []byte { return b[:50] }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			n := join(t, OwnOnly)
			n.run(t, key, OwnOnly, all)
			data, err := os.ReadFile(n.paths()[0])
			check(t, errors.Join(err, os.WriteFile(n.paths()[0], c.harm(data), 0o600)))
			n = n.restart(t)
			chain := n.resumes(t, OwnOnly, all[:c.left])
			save(chain, all, c.left, 0)
			check(t, chain.Close())
			n.resumes(t, OwnOnly, all)
		})
	}
}

func TestAKillDuringANewBaseLeavesTheOldChain(t *testing.T) {
	t.Parallel()
	n, old := join(t, Anyone), frames(1, 3)
	n.run(t, key, Anyone, old)
	w, err := n.create(slot{key, n.ownCircle(Anyone), n.node})
	check(t, err)
	defer w.out.Close()
	_, err = w.out.Write(append(head{Size: 9000, Progress: time.Hour}.bytes(), "half a base"...))
	check(t, err)
	n.restart(t).resumes(t, Anyone, old)
}

func TestAFullDiskEndsTheChainAndKeepsItsStart(t *testing.T) {
	t.Parallel()
	n, all := join(t, Anyone), frames(1, 4)
	c := n.Open(t.Context(), key, Anyone)
	save(c, all[:2], 0, 0)
	n.awaits(t, 2)
	// Reserving less than nothing is always allowed, and its release takes the room away.
	free, err := n.Ledger.Reserve(-1 << 60)
	check(t, err)
	giveBack, err := n.Ledger.Reserve(1 << 60)
	check(t, err)
	free()
	save(c, all[:3], 2, 0)
	c.settle()
	c.mu.Unlock()
	giveBack()
	if save(c, all, 3, 0); !errors.Is(c.Close(), ledger.ErrFull) {
		t.Error("the full disk was not reported")
	}
	n.resumes(t, Anyone, all[:2])
}

func TestSaveQueuesOnlySoMuchForASlowDisk(t *testing.T) {
	t.Parallel()
	n, delta := join(t, Anyone), make([]byte, 1<<20)
	c := n.Open(t.Context(), key, Anyone)
	c.writing = true // as if the disk were stuck
	c.Save(delta, true, 0)
	for range 1000 {
		c.Save(delta, false, 0)
	}
	if len(c.queue)*len(delta) > 2*mostQueued {
		t.Errorf("%d frames are queued", len(c.queue))
	}
	next := frames(1, 3)
	save(c, next, 0, 0)
	c.drain()
	check(t, c.Close())
	n.resumes(t, Anyone, next)
}

func TestDropAndRemoveDeleteOwnAndHeldChains(t *testing.T) {
	t.Parallel()
	author := join(t, Anyone)
	holder := join(t, Anyone, author)
	author.run(t, key, Anyone, frames(1, 2))
	author.run(t, Key{Project: key.Project, Block: 8}, Anyone, frames(2, 2))
	for _, n := range []*node{holder, author} {
		eventually(t, "it has both", func() bool { return len(n.paths()) == 2 && n.holds(2) })
		if n.Drop(key.Project, func(k Key) bool { return k == key }); len(n.paths()) != 1 || !n.holds(0) {
			t.Errorf("%d files are left", len(n.paths()))
		}
	}
	c := holder.Open(context.Background(), key, Anyone)
	check(t, holder.Ledger.Remove(key.Project))
	save(c, frames(3, 1), 0, 0)
	if !errors.Is(c.Close(), ledger.ErrRemoved) {
		t.Error("saved for a removed project")
	}
	if holder.forgetRemoved(); len(holder.files)+len(holder.paths()) > 0 {
		t.Error("its chains still count")
	}
}

// BenchmarkTenSecondTask takes what such a task saves to the disk and two holders.
func BenchmarkTenSecondTask(b *testing.B) {
	author := join(b, Anyone)
	holders := []*node{join(b, Anyone, author), join(b, Anyone, author)}
	base, delta := testmesh.Noise(1, 16<<20), testmesh.Noise(2, 200_000)
	for b.Loop() {
		c := author.Open(b.Context(), key, Anyone)
		for i := 1; i <= 20; i++ {
			if i == 1 {
				c.Save(base, true, time.Second)
			} else {
				c.Save(delta, false, time.Duration(i)*time.Second)
			}
			eventually(b, "both hold it", func() bool { return holders[0].holds(i) && holders[1].holds(i) })
		}
		check(b, c.Close())
		for _, n := range append(holders, author) {
			n.Drop(key.Project, func(Key) bool { return true })
		}
	}
}
