package sim

import (
	"flag"
	"reflect"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed")
	seeds     = flag.Uint64("seeds", 200, "how many seeds to run")
)

// A run's heap is small and short-lived, so collecting less often saves much time.
func TestMain(m *testing.M) {
	debug.SetGCPercent(1000)
	m.Run()
}

// runAll plays scenarios on every core, and passes on the results of those that keep the promises.
func runAll(t *testing.T, first, n uint64, scenario func(seed uint64) Scenario, visit func(Result)) {
	var (
		workers sync.WaitGroup
		mu      sync.Mutex // guards visit
	)
	next := make(chan uint64)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for seed := range next {
				r, err := Run(scenario(seed))
				if mu.Lock(); err != nil {
					t.Error(err)
				} else {
					visit(r)
				}
				mu.Unlock()
			}
		})
	}
	for i := range n {
		next <- first + i
	}
	close(next)
	workers.Wait()
}

func TestPromisesHoldUnderRandomFaults(t *testing.T) {
	seen := map[Fault]int{}
	var bound confidence
	runAll(t, *firstSeed, *seeds, Random, func(r Result) {
		for f := range r.Faults {
			seen[f]++
		}
		if r.Faults[cheating] {
			bound.add(r)
		}
	})
	if *seeds < 200 {
		return
	}
	for _, f := range Faults {
		if t.Logf("%6d seeds: %s", seen[f], f); seen[f] == 0 {
			t.Errorf("no seed had this fault: %s", f)
		}
	}
	bound.check(t)
}

func TestSeedReplaysARun(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20) {
		if a, b := run(t, Random(seed)), run(t, Random(seed)); !reflect.DeepEqual(a, b) {
			t.Errorf("seed %d gave %+v, then %+v", seed, a, b)
		}
	}
}
