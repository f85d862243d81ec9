package main

import "fmt"

// sums is the peers' task: five floats in, and their sum out. A block size of 0 leaves it to a trial.
func sums(tasks, blockSize int) workload {
	file := fmt.Sprintf("kernel = 'sum'\n[params]\na = { from = 0.0, to = %d.0, count = %d }\nb = 1.0\nc = 2.0\nd = 3.0\ne = 4.0\n", tasks-1, tasks)
	if blockSize > 0 {
		file = fmt.Sprintf("block_size = %d\n", blockSize) + file
	}
	return workload{file, tasks, "sum", func(task int) float64 { return float64(task + 10) }}
}

func sumRows() []row {
	// Each peer runs at the size that suits it.
	single := &peerJob{tasks: [...]int{20_000, 20_000, 2_000}, mode: "tasks", read: rate}
	batched := &peerJob{tasks: [...]int{20_000, 1_000_000, 1_000_000}, mode: "batch", read: rate}
	return []row{
		sumRow("sum", "200,000 tasks, 1 per block", sums(200_000, 1), 20, single),
		sumRow("sum", "20,000 tasks (the peers' size), 1 per block", sums(20_000, 1), 20, single),
		sumRow("batch", "1 million tasks (the peers' size), 1,000 per block", sums(1_000_000, 1000), 2, batched),
		sumRow("batch", "10 million tasks, 1,000 per block", sums(10_000_000, 1000), 2, batched),
	}
}

func sumRow(group, size string, w workload, times float64, peers *peerJob) row {
	m := measure{label: "sum, quorum 2, " + size, format: "%.0f/s", higher: true, target: times, timesPeer: true, peers: peers}
	return row{group, []measure{m}, func(b *bench) ([]float64, error) {
		return b.withMesh(2, func(t *trial) ([]float64, error) {
			_, seconds, err := t.complete(w)
			return []float64{float64(w.tasks) / seconds}, err
		})
	}}
}
