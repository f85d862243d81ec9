package main

import (
	"fmt"
	"time"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
)

// lost is the time beyond the least possible, when one of two cores stops at a
// moment in a run of so many CPU seconds.
func lost(elapsed, work, moment float64) float64 { return elapsed - (work - moment) }

// faultRows stop one of two volunteers, with its runner, in a run of three seconds.
func faultRows() []row {
	const tasks, ms = 60, 100
	prepare := spinning(tasks, ms*time.Millisecond, 1)
	fault := func(group string, moment time.Duration, target float64, peers *peerJob, strike func(*localmesh.Node) error) row {
		m := measure{label: fmt.Sprintf("Time lost, volunteer %s at %v of 3s", group, moment), format: "%.2f s", target: target, peers: peers}
		return spinRow(group, m, 2, prepare, func(t *trial, s spins) (float64, error) {
			id, began, err := t.publish(s.file)
			if err != nil {
				return 0, err
			}
			if err := t.pause(moment - time.Since(began)); err != nil {
				return 0, err
			}
			victim, _, err := localmesh.AwaitLease(t.ctx, t.volunteers, id, 0)
			if err != nil {
				return 0, err
			}
			struck := time.Since(began).Seconds()
			if err := strike(victim); err != nil {
				return 0, err
			}
			seconds, err := t.finish(s.workload, id, began)
			return lost(seconds, s.seconds, struck), err
		})
	}
	// The peers lose a worker after a second. The settings make Ray's workers
	// separate machines, and turn on Dask's queuing, which recovers faster.
	peers := &peerJob{
		tasks: [...]int{tasks, tasks, tasks}, busyMS: ms, mode: "killworker",
		env:  []string{"RAY_LAYOUT=nodes", "DASK_DISTRIBUTED__SCHEDULER__WORKER_SATURATION=1.1"},
		read: func(r report) float64 { return lost(tasks/rate(r), tasks*ms/1000, 1) },
	}
	const early, late = time.Second, 2500 * time.Millisecond
	kill, freeze := func(n *localmesh.Node) error { n.Kill(); return nil }, (*localmesh.Node).Freeze
	return []row{
		fault("killed", early, 0.5, peers, kill), fault("killed", late, 0.5, nil, kill),
		fault("frozen", early, 5, nil, freeze), fault("frozen", late, 5, nil, freeze),
	}
}
