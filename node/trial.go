package node

import (
	"bytes"
	"context"
	"errors"
	"math/bits"
	"time"

	"github.com/covey-mesh/covey/kernels/runner"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

const (
	// A trial grows its sample until that takes trialSpan or has trialTasks.
	trialSpan  = 10 * time.Millisecond
	trialTasks = 512
	trialLimit = 3 * time.Second

	// A block takes the publisher about blockSpan, and holds at most blockBytes.
	// A project has at least fewestBlocks, if it has the tasks, to share out.
	blockSpan    = 20 * time.Millisecond
	blockBytes   = 128 << 10
	fewestBlocks = 256
)

// trial chooses a block size by timing some tasks. It runs each twice, and
// refuses a kernel that disagrees with itself. It is never a vote.
func (n *Node) trial(ctx context.Context, m *project.Manifest) (blockSize uint64, err error) {
	limited, cancel := context.WithTimeout(ctx, trialLimit)
	defer cancel()
	// Its runner has normal priority, so that a busy device does not skew the timing.
	k, runners := kernelOf(m), runner.Pool{Command: n.config.Runner}
	defer runners.Close()
	var perTask time.Duration
	for size := uint64(1); ; size *= 8 {
		in := inputs(m, sample(m.Tasks(), size))
		var outputs [2][]byte
		var took time.Duration // the second time, with the runner warm
		for i := range outputs {
			began := time.Now()
			out, err := runners.Run(limited, k, in)
			if err != nil && limited.Err() != nil {
				return 1, ctx.Err()
			} else if err != nil {
				return 0, err
			}
			took, outputs[i] = time.Since(began), out.Encode(nil, 0, out.Rows)
		}
		if !bytes.Equal(outputs[0], outputs[1]) {
			return 0, errors.New("the kernel is not deterministic: two runs of the same tasks differ")
		}
		perTask = max(1, took/time.Duration(in.Rows))
		if took >= trialSpan || size >= min(trialTasks, m.Tasks()/fewestBlocks) {
			break
		}
	}
	return roundDown(min(uint64(blockSpan/perTask), uint64(blockBytes/k.TaskBytes), m.Tasks()/fewestBlocks)), nil
}

// sample returns about size tasks: the first ones, and runs scattered by the
// golden ratio, since cost varies across a sweep and must not alias with its grid.
func sample(tasks, size uint64) (s record.Ranges) {
	const golden = 0x9e3779b97f4a7c15
	runs := min(size, 64)
	for i := range runs {
		from, _ := bits.Mul64(i*golden, tasks)
		s = s.Union(record.Span(from, min(from+size/runs, tasks)))
	}
	return s
}

// roundDown returns 1, 2 or 5 times a power of ten.
func roundDown(n uint64) uint64 {
	power := uint64(1)
	for power*10 <= n {
		power *= 10
	}
	for _, digit := range []uint64{5, 2} {
		if digit*power <= n {
			return digit * power
		}
	}
	return power
}
