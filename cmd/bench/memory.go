package main

import (
	"slices"
	"time"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
)

const (
	mib = "%.1f MiB"
	// flatMiB is how much more memory a vast project may take than a tiny one: the noise of a Go heap.
	flatMiB = 2
)

// resident waits a while, and returns the MiB of the largest of the nodes, each with its runners.
func (t *trial) resident(wait time.Duration, nodes ...*localmesh.Node) (float64, error) {
	if err := t.pause(wait); err != nil {
		return 0, err
	}
	most := 0
	for _, n := range nodes {
		_, bytes, err := n.Usage()
		if err != nil {
			return 0, err
		}
		most = max(most, bytes)
	}
	return float64(most) / (1 << 20), nil
}

func publishRows() []row {
	return []row{publishRow("block_size 1,000", 1000), publishRow("block size by trial", 0)}
}

func publishRow(how string, blockSize int) row {
	measures := []measure{
		{label: "Publishing 10^9 tasks, " + how, format: "%.3f s", target: 1},
		{label: "  publisher before", format: mib},
		{label: "  publisher after", format: mib},
		{label: "  its growth, less that for 10 tasks", format: mib, target: flatMiB},
		{label: "  publisher after 2 s of results", format: mib},
		{label: "  publisher after 6 s of results", format: mib},
	}
	return row{"publish", measures, func(b *bench) ([]float64, error) {
		tiny, err := b.withMesh(2, func(t *trial) ([]float64, error) { return t.publishing(sums(10, blockSize)) })
		if err != nil {
			return nil, err
		}
		vast, err := b.withMesh(2, func(t *trial) ([]float64, error) {
			return t.publishing(sums(1_000_000_000, blockSize), 2*time.Second, 4*time.Second)
		})
		if err != nil {
			return nil, err
		}
		return slices.Insert(vast, 3, vast[2]-vast[1]-(tiny[2]-tiny[1])), nil
	}}
}

// publishing returns the seconds that it takes, and the publisher's MiB before
// it, after it, and after each of some waits. A project that was waited on is then cleared away.
func (t *trial) publishing(w workload, waits ...time.Duration) ([]float64, error) {
	before, err := t.resident(2*time.Second, t.publisher)
	if err != nil {
		return nil, err
	}
	id, began, err := t.publish(w.file)
	if err != nil {
		return nil, err
	}
	samples := []float64{time.Since(began).Seconds(), before}
	for _, wait := range slices.Insert(waits, 0, 0) {
		now, err := t.resident(wait, t.publisher)
		if err != nil {
			return nil, err
		}
		samples = append(samples, now)
	}
	if len(waits) > 0 {
		if _, err = t.publisher.Run(t.ctx, "cancel", id); err == nil {
			_, err = t.publisher.Run(t.ctx, "remove", id)
		}
	}
	return samples, err
}

// idleRows wait as long as the peers do, and after a project until its runners have retired.
func idleRows() []row {
	peers := &peerJob{tasks: [...]int{100, 100, 100}, mode: "suite", read: func(r report) float64 { return r["worker_rss_mib"] }}
	measures := []measure{
		{label: "Idle node, resident: fresh", format: mib, target: 38, peers: peers},
		{label: "Idle node, resident: 8 s after a million tasks", format: mib, target: 38, peers: peers},
	}
	return []row{{"idle", measures, func(b *bench) ([]float64, error) {
		return b.withMesh(2, func(t *trial) ([]float64, error) {
			nodes := append(t.volunteers, t.publisher)
			fresh, err := t.resident(2*time.Second, nodes...)
			if err != nil {
				return nil, err
			}
			if _, _, err := t.complete(sums(1_000_000, 1000)); err != nil {
				return nil, err
			}
			settled, err := t.resident(8*time.Second, nodes...)
			return []float64{fresh, settled}, err
		})
	}}}
}
