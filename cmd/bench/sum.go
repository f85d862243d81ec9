package main

import "fmt"

// unbatched is one task a call, with each peer at the size that suits it. Rows that share it share its figure.
var unbatched = &peerJob{tasks: [...]int{20_000, 20_000, 2_000}, mode: "tasks", read: rate}

// sumsBy is the peers' task: five floats in, and their sum out. The head of the project file names a kernel.
func sumsBy(head string, tasks int) workload {
	file := fmt.Sprintf("%s[params]\na = { from = 0.0, to = %d.0, count = %d }\nb = 1.0\nc = 2.0\nd = 3.0\ne = 4.0\n", head, tasks-1, tasks)
	return workload{file, tasks, "sum", func(task int) float64 { return float64(task + 10) }}
}

// sums uses the built-in kernel. A block size of 0 leaves it to a trial.
func sums(tasks, blockSize int) workload {
	head := "kernel = 'sum'\n"
	if blockSize > 0 {
		head += fmt.Sprintf("block_size = %d\n", blockSize)
	}
	return sumsBy(head, tasks)
}

func sumRows() []row {
	batched := &peerJob{tasks: [...]int{20_000, 1_000_000, 1_000_000}, mode: "batch", read: rate}
	return []row{
		sumRow("sum", "200,000 tasks, 1 per block", sums(200_000, 1), 20, unbatched),
		sumRow("sum", "20,000 tasks (the peers' size), 1 per block", sums(20_000, 1), 20, unbatched),
		sumRow("batch", "1 million tasks (the peers' size), 1,000 per block", sums(1_000_000, 1000), 2, batched),
		sumRow("batch", "10 million tasks, 1,000 per block", sums(10_000_000, 1000), 2, batched),
	}
}

func sumRow(group, size string, w workload, times float64, peers *peerJob) row {
	return row{group, []measure{rateMeasure("sum, quorum 2, "+size, times, peers)}, func(b *bench) ([]float64, error) {
		return b.withMesh(2, func(t *trial) ([]float64, error) { return t.rates(w, 1) })
	}}
}

func rateMeasure(label string, times float64, peers *peerJob) measure {
	return measure{label: label, format: "%.0f/s", higher: true, target: times, timesPeer: true, peers: peers}
}

// rates runs a workload as several projects in turn, and returns the tasks per second of each.
func (t *trial) rates(w workload, projects int) (rates []float64, err error) {
	for range projects {
		_, seconds, err := t.complete(w)
		if err != nil {
			return nil, err
		}
		rates = append(rates, float64(w.tasks)/seconds)
	}
	return rates, nil
}
