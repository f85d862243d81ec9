package e2e

import (
	"context"
	"flag"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
	"github.com/covey-mesh/covey/workpool/project"
)

var (
	killSeed   = flag.Uint64("killseed", 1, "seeds the moments at which nodes are killed")
	killRounds = flag.Int("killrounds", 200, "rounds of kills, with -long")
)

// witness notes what one node has acknowledged.
type witness struct {
	scene
	n        *device
	verified map[string]uint64
	results  map[string]string
	// removed is true once the node has said so, and false while it may have.
	removed map[string]bool
}

func (s scene) witness(n *device) *witness {
	return &witness{s, n, map[string]uint64{}, map[string]string{}, map[string]bool{}}
}

// look asks the node about its newest project, and reports whether it answered.
func (w *witness) look() bool {
	all, err := w.n.Projects(w.ctx)
	for _, status := range all {
		w.verified[status.ID] = max(w.verified[status.ID], status.Verified)
	}
	if len(all) > 0 && !all[0].Evicted && all[0].Name != "own" {
		if shown, err := w.n.Run(w.ctx, "results", all[0].ID, "--partial"); err == nil {
			w.results[all[0].ID] = shown
		}
	}
	return err == nil
}

// cross checks that the node, which can reach no other, still has all that it showed.
func (w *witness) cross(publisher *witness) (evictions int) {
	w.Helper()
	all, err := w.n.Projects(w.ctx)
	check(w, err)
	now := map[string]project.Status{}
	for _, status := range all {
		now[status.ID] = status
	}
	for id, verified := range w.verified {
		status, has := now[id]
		switch removed, mayBe := w.removed[id]; {
		case removed && has:
			w.Fatalf("%s has %s again, which it removed", w.n.Name, id)
		case mayBe && !has:
			w.removed[id] = true
		case !has || status.Verified < verified:
			w.Fatalf("%s showed %d blocks of %s, and now has %+v", w.n.Name, verified, id, status)
		case status.Evicted:
			// So the publisher must have them, unless it no longer wants them.
			publisher.verified[id] = max(publisher.verified[id], verified)
			evictions++
		case w.results[id] != "":
			kept := w.run(w.n, "results", id, "--partial") + "\n"
			for line := range strings.Lines(w.results[id] + "\n") {
				var found bool
				if _, kept, found = strings.Cut(kept, line); !found {
					w.Fatalf("%s lost result %q of %s", w.n.Name, line, id)
				}
			}
		}
	}
	clear(w.results)
	return evictions
}

// killAsItStarts starts a node that is off, and kills it after a moment.
func (s scene) killAsItStarts(n *device, after time.Duration) {
	p, err := localmesh.Start(exec.Command(binary, "node", "--dir", n.Dir(), "--listen", localmesh.Listen, "--api", "127.0.0.1:0", "--cores", "0"))
	check(s, err)
	time.Sleep(after)
	if !p.Running() {
		s.Fatalf("%s ended as it started: %s", n.Name, p.Stderr())
	}
	p.Kill()
}

// Each round kills a publisher and a volunteer as they publish, compute, remove
// and evict, and often again as they start.
func TestKillsAtRandomMomentsLoseNothing(t *testing.T) {
	s, rounds := newScene(t), 4
	if *long {
		ctx, cancel := context.WithTimeout(t.Context(), 15*time.Minute)
		defer cancel()
		s.ctx, rounds = ctx, *killRounds
	}
	rng := rand.New(rand.NewPCG(*killSeed, 0))
	upTo := func(d time.Duration) time.Duration { return time.Duration(rng.Int64N(int64(d))) }
	publisher, err := s.mesh.Found(s.ctx, "publisher", 1)
	check(t, err)
	volunteer := s.join("volunteer", s.invite(publisher), 1, withBudget...)
	// This leaves the volunteer so little room that it evicts all the time.
	s.await(volunteer, s.publish(volunteer, bulk("own", 29)), completed)
	text := sums(100_000, 500)
	file, p, v := s.file(text), s.witness(publisher), s.witness(volunteer)
	var published []string
	kills, evictions := 0, 0

	for range rounds {
		// Only a project that has ended is evicted or removed, and a busy machine would end few.
		if rng.IntN(2) == 0 && len(published) > 0 {
			last := published[len(published)-1]
			if _, removed := p.removed[last]; !removed {
				p.verified[last] = s.await(publisher, last, completed).Verified
			}
		}
		var busy sync.WaitGroup
		removes := rng.IntN(4) == 0
		busy.Go(func() {
			if id, err := publisher.Run(s.ctx, "publish", file); err == nil {
				p.verified[id], published = 0, append(published, id)
			}
			if i := slices.IndexFunc(published, func(id string) bool { return p.verified[id] == 200 && !p.removed[id] }); removes && i >= 0 {
				_, err := publisher.Remove(s.ctx, published[i])
				p.removed[published[i]] = err == nil
			}
			for p.look() {
			}
		})
		busy.Go(func() {
			for v.look() {
			}
		})
		for _, i := range rng.Perm(2) {
			time.Sleep(upTo(200 * time.Millisecond))
			check(t, s.mesh.Nodes[i].Signal(os.Kill))
			kills++
		}
		busy.Wait()
		for _, n := range s.mesh.Nodes {
			if n.Kill(); rng.IntN(3) == 0 {
				s.killAsItStarts(n, upTo(50*time.Millisecond))
				kills++
			}
		}
		s.restart(publisher, 0)
		p.cross(p)
		publisher.Kill()
		s.restart(volunteer, 1) // alone, it can verify nothing
		evictions = v.cross(p)
		s.restart(publisher, 1)
	}

	want := s.try(text)
	left := slices.DeleteFunc(published, func(id string) bool { _, removed := p.removed[id]; return removed })
	for _, id := range left {
		s.finish(id, want, publisher)
	}
	t.Logf("%d rounds, %d kills, %d projects published and kept, %d removed, %d evicted", rounds, kills, len(left), len(p.removed), evictions)
}
