package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
	"github.com/covey-mesh/covey/workpool/project/results"
)

const (
	programTrialLimit, briefTrial = 5 * time.Second, time.Second
	// A block takes bestStarts times as long as starting the program. Where that
	// leaves too few blocks it takes fewestStarts times, in leastBlocks or more,
	// if the project has that much work.
	bestStarts, fewestStarts, leastBlocks = 20, 5, 8
	// programBlockBytes bounds a block's inputs and outputs together.
	programBlockBytes = 1 << 20
)

// programTrial is what the publisher learns by running a few of a program's tasks.
type programTrial struct {
	engine
	// first is task 0 alone, and last the largest sample that has ended.
	first, last run
	// alone is the least time that any start has taken.
	alone time.Duration
	known *project.Known
	// dependent says that a task's output changes with the tasks that share its start.
	dependent bool
}

// trialReport is what the user should hear of a trial.
type trialReport struct {
	warnings []string
	// failure is empty unless some tasks failed.
	failure string
}

// tryProgram completes a manifest's Program and BlockSize, even if it finds
// that the kernel is not deterministic.
func (e engine) tryProgram(ctx context.Context, limit time.Duration) (report trialReport, err error) {
	t, m := &programTrial{engine: e}, e.tasks.Manifest
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if err = t.explore(limited); limited.Err() != nil {
		err = ctx.Err()
	}
	if err != nil && !errors.Is(err, errNotDeterministic) {
		return report, err
	}
	if m.Program.Module == nil {
		m.Program.Known = t.known
	}
	if m.BlockSize == 0 {
		m.BlockSize = t.blockSize()
	}
	out := t.last.Outputs
	if out == nil {
		return report, err
	}
	// How far the sample grew depends on timing, which should not show in the results.
	if m.Program.Order = names(t.first.Outputs.Fields()); len(m.Program.Order) == 0 {
		m.Program.Order = names(out.Fields())
	}
	if failed := out.Failures(0, out.Rows); failed > 0 {
		report.failure = fmt.Sprintf("In the trial, %d of %d tasks failed. %s", failed, out.Rows, t.last.firstFailure())
	}
	if t.dependent && err == nil && (m.BlockSize > 1 || m.Program.Module == nil) {
		report.warnings = append(report.warnings, "A task's output depends on the tasks before it in its block, so another block_size would give other results. "+
			"Seed any randomness from each task's own inputs.")
	}
	// Outputs may differ from task to task, so a trial that lacks one proves nothing.
	for _, misfit := range []error{m.Search.CheckOutputs(out.Fields()), m.CheckReduce(out.Fields())} {
		if misfit != nil {
			report.warnings = append(report.warnings, "In the trial, "+misfit.Error())
		}
	}
	return report, err
}

func names(fields []kernels.Field) (names []string) {
	for _, f := range fields {
		names = append(names, f.Name)
	}
	return names
}

// explore keeps what it has learnt so far if ctx cuts it off.
func (t *programTrial) explore(ctx context.Context) error {
	first, err := t.run(ctx, record.Span(0, 1), nil)
	if err != nil {
		return err
	}
	if t.first, t.last, t.alone = first, first, first.took; first.Outputs.Error(0) == "" {
		t.known = knownAnswer(0, first.Outputs)
	}
	for size := t.nextSample(); size > t.last.tasks.Count(); size = t.nextSample() {
		r, err := t.run(ctx, t.sample(size), nil)
		if err != nil {
			return err
		}
		t.last, t.alone = r, min(t.alone, r.took)
	}
	return t.compare(ctx)
}

// perTask takes tasks too quick to show beside the program's start to be only just so.
func (t *programTrial) perTask() time.Duration {
	if t.last.Outputs.Rows == 1 {
		return max(1, t.alone)
	}
	return max(1, max(t.last.took-t.alone, t.alone/10)/time.Duration(t.last.Outputs.Rows-1))
}

// nextSample grows the sample until its tasks outweigh the program's start, or fill any block.
func (t *programTrial) nextSample() uint64 {
	out, span := t.last.Outputs, max(t.alone, trialSpan)
	rows, all := uint64(out.Rows), t.tasks.Tasks()
	if out.Failures(0, out.Rows) < out.Rows && t.bytes() > programBlockBytes ||
		rows >= leastBlocks && t.last.took-t.alone >= span || rows >= max(all/leastBlocks, 64) {
		return 0
	}
	// Runs of equal length make the sample, so its size is a power of two.
	size := uint64(1) << bits.Len64(min(max(uint64(span/t.perTask()), leastBlocks-1), 64*rows-1))
	for size > 2*rows && time.Duration(size)*t.perTask() > programTrialLimit/4 {
		size /= 2
	}
	return min(size, all, workpool.MaxJobTasks)
}

// compare runs the sample's last good task alone and, if the program is a command, the sample again.
func (t *programTrial) compare(ctx context.Context) error {
	out := t.last.Outputs
	row := out.Rows - 1
	for row >= 0 && out.Error(row) != "" {
		row--
	}
	var again, alone run
	var errAgain, errAlone error
	var both sync.WaitGroup
	// The sandbox leaves a module nothing to differ by.
	if t.tasks.Manifest.Program.Module == nil {
		both.Go(func() { again, errAgain = t.run(ctx, t.last.tasks, nil) })
	}
	if row > 0 {
		alone, errAlone = t.run(ctx, t.last.tasks.Slice(uint64(row), 1), nil)
	}
	both.Wait()
	if row < 0 {
		// Only now is an error a fair test: a device that lacks a module fails too.
		t.known = knownAnswer(0, t.first.Outputs)
	} else if row > 0 && errAlone == nil {
		t.dependent = !t.same(alone.Outputs, out.Slice(row, row+1))
		if t.known == nil && alone.Outputs.Error(0) == "" {
			t.known = knownAnswer(alone.tasks[0].From, alone.Outputs)
		}
	}
	if again.Outputs != nil && errAgain == nil && !t.same(again.Outputs, out) {
		return errNotDeterministic
	}
	return cmp.Or(errAgain, errAlone)
}

func (t *programTrial) same(a, b *kernels.Table) bool {
	digest := func(outputs *kernels.Table) string {
		d := results.NewDigest(t.tasks.Manifest)
		d.Add(outputs)
		return d.Sum()
	}
	return digest(a) == digest(b)
}

func knownAnswer(task uint64, outputs *kernels.Table) *project.Known {
	data, _ := project.PackBlock(outputs)
	return &project.Known{Task: task, Output: record.Sum(data)}
}

// bytes is the size of the last sample's inputs and outputs.
func (t *programTrial) bytes() int {
	size := len(t.last.Outputs.Pack(nil))
	if in, err := t.inputs(t.last.tasks); err == nil {
		size += len(in.Pack(nil))
	}
	return size
}

func (t *programTrial) blockSize() uint64 {
	out, p := t.last.Outputs, t.tasks.Manifest.Program
	// A module's randomness is seeded by its block. With one task in each, its
	// results owe nothing to how fast this trial happened to run. A command's
	// checkpoints are saved only if its block has one task.
	if out == nil || out.Rows == 1 || p.Module != nil && t.dependent || p.Module == nil && p.Run.Limits.Checkpoint > 0 {
		return 1
	}
	perTask := t.perTask()
	start, work := max(0, t.alone-perTask), t.work()
	most := work / fewestBlocks
	if 2*out.Failures(0, out.Rows) > out.Rows && !t.tasks.Manifest.KeepGoing {
		most /= 16 // small blocks let a project that only fails halt early
	} else {
		// However many devices there are, little is gained by splitting tasks that together take less than two starts.
		twoStarts := min(uint64(2*start/perTask), 2*uint64(out.Rows))
		most = max(most, twoStarts, min(uint64(fewestStarts*start/perTask), work/leastBlocks))
	}
	byTime := uint64(max(blockSpan, bestStarts*start) / perTask)
	return roundDown(min(byTime, most, uint64(out.Rows)*programBlockBytes/uint64(t.bytes()), t.tasks.Manifest.MaxBlockSize()))
}

// firstFailure describes the first failed task of a run that has one.
func (r run) firstFailure() string {
	row := slices.IndexFunc(r.Outputs.Errors, func(message string) bool { return message != "" })
	return fmt.Sprintf("Task %d: %s", r.tasks.Slice(uint64(row), 1)[0].From, r.explain(row))
}
