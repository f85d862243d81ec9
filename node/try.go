package node

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/covey-mesh/covey/kernels/runner"
	"github.com/covey-mesh/covey/workpool/project"
	"github.com/covey-mesh/covey/workpool/project/results"
)

// Try computes tasks from up to to once on this device, with no node or
// network, and yields their outputs in order.
func Try(ctx context.Context, runnerCommand []string, m *project.Manifest, from, to uint64, cores int) iter.Seq2[results.Chunk, error] {
	type outcome struct {
		chunk results.Chunk
		took  time.Duration
		err   error
	}
	return func(yield func(results.Chunk, error) bool) {
		runners := runner.Pool{Command: runnerCommand}
		defer runners.Close()
		var running sync.WaitGroup
		defer running.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		// Twice as many batches as cores are under way, so that a slow one at
		// the front leaves no core idle.
		var queue []chan outcome
		free := make(chan struct{}, cores)
		for next, size := from, uint64(1); next < to || len(queue) > 0; queue = queue[1:] {
			for ; next < to && len(queue) < 2*cores; next += size {
				size = max(1, min(size, (to-next)/uint64(cores)))
				first, end, done := next, next+size, make(chan outcome, 1)
				queue = append(queue, done)
				running.Go(func() {
					in := m.Grid(first, end)
					free <- struct{}{}
					began := time.Now()
					out, err := runners.Run(ctx, kernelOf(m), in)
					done <- outcome{results.Chunk{First: first, Outputs: out}, time.Since(began), err}
					<-free
				})
			}
			o := <-queue[0]
			if !yield(o.chunk, o.err) || o.err != nil {
				return
			}
			rows := uint64(o.chunk.Outputs.Rows)
			size = min(rows*uint64(blockSpan)/uint64(max(o.took, 1)), 4*rows, chunkRows)
		}
	}
}
