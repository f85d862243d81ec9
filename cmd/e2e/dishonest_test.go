package e2e

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

const (
	// floodedMemory is the most that a node and its runner may have resident under any of these attacks, or all at once.
	floodedMemory = 320 << 20
	slowdown      = 1.5
	earlySpan     = 20 * time.Second
)

var attacks = []struct {
	name string
	attack
}{
	{"lie", lie}, {"hoard", hoard}, {"replay", replay}, {"valid junk", floodValid}, {"invalid junk", floodInvalid},
	{"large frames", floodLarge}, {"many streams", floodStreams}, {"many projects", floodProjects},
}

// outcome is what a project cost.
type outcome struct {
	took time.Duration
	// peak is the most that any node had resident, and mocks this process's share of one core.
	peak  int
	mocks float64
	// early is the peak in the first earlySpan, in which a flood uses up what its rations allow at once.
	early int
}

// watch runs some acts for as long as f does.
func (s scene) watch(acts []func(context.Context), f func()) (o outcome) {
	ctx, cancel := context.WithCancel(s.ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	cpu := func() float64 {
		self, _ := procfs.Self()
		stat, _ := self.Stat()
		return stat.CPUTime()
	}
	runtime.GC()
	began, before, peak := time.Now(), cpu(), make(chan [2]int, 1)
	for _, act := range acts {
		running.Go(func() { act(ctx) })
	}
	running.Go(func() {
		most, early := 0, 0
		for more := true; more; more = rest(ctx, 200*time.Millisecond) {
			for _, n := range s.mesh.Nodes {
				_, resident, _ := n.Usage()
				most = max(most, resident)
			}
			if time.Since(began) < earlySpan {
				early = most
			}
		}
		peak <- [2]int{most, early}
	})
	f()
	o.took = time.Since(began)
	o.mocks = (cpu() - before) / o.took.Seconds()
	cancel()
	peaks := <-peak
	if o.peak, o.early = peaks[0], peaks[1]; o.peak > floodedMemory {
		s.Errorf("a node had %d MiB resident", o.peak>>20)
	}
	return o
}

// aim starts a founder and two volunteers, and signs a project that it returns the means to publish.
func (s scene) aim(file string, length time.Duration) (t target, publish func()) {
	founder, _ := s.gather(2)
	publisher, m := s.rogue(s.ticket(founder)), s.manifest(file)
	t = target{s, founder, publisher.signer.Sign(record.Body{Kind: record.Manifest, Data: m.Encode()}), m.Blocks(), length}
	return t, func() { check(s, publisher.Deliver(s.ctx, t.manifest)); publisher.Gossip(t.manifest) }
}

// endure has honest nodes compute a project rightly, under some attacks.
func (s scene) endure(file, want string, length time.Duration, attacks ...attack) outcome {
	t, publish := s.aim(file, length)
	var acts []func(context.Context)
	for _, a := range attacks {
		acts = append(acts, a(t)...)
	}
	publish()
	id := t.manifest.ID.String()
	o := s.watch(acts, func() { s.awaitQuietly(t.founder, id) })
	s.finish(id, want, s.mesh.Nodes...)
	return o
}

// awaitQuietly waits for a project's end without taking time from it.
func (s scene) awaitQuietly(n *device, id string) project.Status {
	return s.await(n, id, func(status project.Status) bool { return completed(status) || !rest(s.ctx, 50*time.Millisecond) })
}

// alone runs f in a scene of its own, while no other is running.
func alone(t *testing.T, name string, f func(scene) outcome) (o outcome) {
	t.Run(name, func(t *testing.T) { t.Run("mesh", func(t *testing.T) { o = f(newScene(t)) }) })
	return o
}

func compare(t *testing.T, name string, without, with outcome) {
	if with.took == 0 || without.took == 0 {
		return // it failed, or -run left it out
	}
	ratio := with.took.Seconds() / without.took.Seconds()
	t.Logf("%-14s %.1f s against %.1f s: %.2f times; peak %d MiB against %d; mocks used %.0f%% of a core",
		name, with.took.Seconds(), without.took.Seconds(), ratio, with.peak>>20, without.peak>>20, 100*with.mocks)
	if ratio > slowdown {
		t.Errorf("%s: the project took %.2f times as long", name, ratio)
	}
}

func TestDishonestMembersAllAtOnce(t *testing.T) {
	needLinux(t)
	s, file := newScene(t), sums(2000, 10)
	all := []attack{lie, hoard, replay, floodValid, floodInvalid, floodLarge, floodProjects}
	o := s.endure(file, s.try(file), 3*time.Second, all...)
	t.Logf("%.1f s, and a peak of %d MiB", o.took.Seconds(), o.peak>>20)
}

func TestDishonestMembersCostLittleTime(t *testing.T) {
	needLong(t)
	needLinux(t)
	file, want := spins(400, 6, 2), ""
	without := alone(t, "honest", func(s scene) outcome { want = s.try(file); return s.endure(file, want, 0) })
	for _, a := range attacks {
		compare(t, a.name, without, alone(t, a.name, func(s scene) outcome { return s.endure(file, want, 2*without.took, a.attack) }))
	}
}

func TestWithheldBlobsCostLittleTime(t *testing.T) {
	needLinux(t)
	rows := sized(20, 400)
	table := "i,rounds\n"
	for i := range rows {
		table += fmt.Sprintf("%d,%d\n", i, sized(1e3, 6e6))
	}
	run := func(attacks ...attack) func(scene) outcome {
		return func(s scene) outcome {
			founder, _ := s.gather(2)
			for _, a := range attacks {
				a(target{scene: s, founder: founder})
			}
			folder, id := s.folder(map[string]string{"covey.toml": "kernel = 'spin'\nblock_size = 1\ntable = 't.csv'", "t.csv": table}), ""
			o := s.watch(nil, func() { id = s.run(founder, "publish", folder); s.awaitQuietly(founder, id) })
			want := s.run(founder, "try", folder)
			if s.finish(id, want, s.mesh.Nodes...); strings.Count(want, "\n") != rows {
				s.Errorf("the results are %.200s", want)
			}
			return o
		}
	}
	if !*long {
		run(withhold)(newScene(t))
		return
	}
	compare(t, "withhold", alone(t, "honest", run()), alone(t, "withhold", run(withhold)))
}

// The publisher's only other voter says that it is working, and never votes.
func TestASilentVoterIsNotWaitedFor(t *testing.T) {
	needLong(t)
	needLinux(t)
	file := spins(600, 6, 2)
	run := func(silent bool) func(scene) outcome {
		return func(s scene) outcome {
			publisher := s.found("publisher", 1)
			var acts []func(context.Context)
			ids := make(chan record.ID, 1)
			if silent {
				r := s.rogue(s.ticket(publisher))
				acts = append(acts, func(ctx context.Context) {
					t := target{manifest: &record.Record{ID: <-ids}}
					for i := uint64(0); ctx.Err() == nil; i++ {
						r.Gossip(t.lease(r.signer, i, record.Span(i%600, i%600+1)))
						rest(ctx, time.Second)
					}
				})
			}
			return s.watch(acts, func() {
				defer close(ids)
				go func() { _, _ = publisher.Run(s.ctx, "publish", s.file(file)) }() // which waits for a second node
				id, _ := record.ParseID(s.await(publisher, "spin", arrived).ID)
				ids <- id
				if status := s.awaitQuietly(publisher, id.String()); status.Ruled != status.Blocks {
					s.Errorf("status is %+v", status)
				}
			})
		}
	}
	compare(t, "never votes", alone(t, "alone", run(false)), alone(t, "silent", run(true)))
}

// The project is too large to end, so there are always blocks left to seal falsely.
// Large frames are left out: the peak that they cause swings by a third with each garbage collection.
func TestMemoryDoesNotGrowWithAFlood(t *testing.T) {
	needLong(t)
	needLinux(t)
	alone(t, "flood", func(s scene) outcome {
		const length = 2 * earlySpan
		t, publish := s.aim(spins(1e6, 6, 2), length)
		var acts []func(context.Context)
		for _, a := range []attack{replay, floodValid, floodInvalid, floodProjects} {
			acts = append(acts, a(t)...)
		}
		publish()
		o := s.watch(acts, func() { rest(s.ctx, length) })
		status := s.status(t.founder, t.manifest.ID.String())
		s.Logf("peak %d MiB after %v, and %d MiB after %v; %d blocks verified", o.early>>20, earlySpan, o.peak>>20, length, status.Verified)
		if o.peak > o.early*5/4 || status.Verified == 0 {
			s.Error("memory grew, or work stopped")
		}
		return o
	})
}
