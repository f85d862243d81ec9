package node

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

const (
	// A built-in's trial grows its sample until that takes trialSpan or has trialTasks.
	trialSpan  = 10 * time.Millisecond
	trialTasks = 512
	trialLimit = 3 * time.Second

	// A block takes the publisher about blockSpan, and holds at most blockBytes.
	// A project has at least fewestBlocks, if it has the tasks, to share out.
	blockSpan    = 20 * time.Millisecond
	blockBytes   = 128 << 10
	fewestBlocks = 256
)

var errNotDeterministic = errors.New("the kernel is not deterministic: two runs of the same tasks differ; seed any randomness from the inputs, or round the outputs with verify.digits")

// trial chooses a block size for a built-in by timing some tasks. It runs each
// twice, and refuses a kernel that disagrees with itself. It is never a vote.
func (e engine) trial(ctx context.Context) (blockSize uint64, err error) {
	limited, cancel := context.WithTimeout(ctx, trialLimit)
	defer cancel()
	var perTask time.Duration
	most := e.work() / fewestBlocks
	for size := uint64(1); ; size *= 8 {
		tasks := e.sample(size)
		var outputs [2][]byte
		var took time.Duration // the second time, with the runner warm
		for i := range outputs {
			r, err := e.run(limited, tasks, nil)
			if err != nil && limited.Err() != nil {
				return 1, ctx.Err()
			} else if err != nil {
				return 0, err
			}
			took, outputs[i] = r.took, r.Outputs.Encode(nil, 0, r.Outputs.Rows)
		}
		if !bytes.Equal(outputs[0], outputs[1]) {
			return 0, errNotDeterministic
		}
		perTask = max(1, took/time.Duration(tasks.Count()))
		if took >= trialSpan || size >= min(trialTasks, most) {
			break
		}
	}
	return roundDown(min(uint64(blockSpan/perTask), uint64(blockBytes/kernelOf(e.tasks.Manifest).TaskBytes), most)), nil
}

// work counts the first tasks, without those that have a result already.
func (e engine) work() uint64 { return e.tasks.Tasks() - e.tasks.Manifest.Reuse.Kept() }

// sample returns about size tasks, the first among them. They are scattered,
// since cost varies across a sweep.
func (e engine) sample(size uint64) record.Ranges {
	if size >= e.tasks.Tasks() {
		return record.Span(0, e.tasks.Tasks())
	}
	runs := min(size, 64)
	if table := e.tasks.Manifest.Table; table != nil && len(table.Parts) > 8 {
		runs = min(size, 8) // each run costs the reading of a part
	}
	return project.Scatter(e.tasks.Tasks(), runs, size/runs)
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
