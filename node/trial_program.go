package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
	"github.com/covey-mesh/covey/workpool/project/results"
)

const (
	programTrialLimit = 5 * time.Second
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
	known       *project.Known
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
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	t, m := &programTrial{engine: e}, e.tasks.Manifest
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
	m.Program.Order = names(kernels.Join(t.first.Outputs, out).Fields())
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
	// The first run also pays for the runner and for cold caches.
	for range 2 {
		r, err := t.run(ctx, record.Span(0, 1), nil)
		if err != nil {
			return err
		}
		if t.first.Outputs != nil && !t.same(t.first.Outputs, r.Outputs) {
			return errNotDeterministic
		}
		if t.first, t.last = r, r; r.Outputs.Error(0) == "" {
			t.known = knownAnswer(0, r.Outputs)
		}
		if r.took > programTrialLimit/5 {
			break
		}
	}
	// The sample grows until its tasks outweigh the program's start.
	for size := uint64(1); size < min(t.tasks.Tasks(), workpool.MaxJobTasks) && !t.enough(); {
		size *= uint64(min(8, max(2, programTrialLimit/4/t.last.took)))
		r, err := t.run(ctx, t.sample(size), nil)
		if err != nil {
			return err
		}
		t.last = r
	}
	return t.compare(ctx)
}

func (t *programTrial) enough() bool {
	out := t.last.Outputs
	return out.Rows >= leastBlocks && t.last.took-t.first.took >= max(t.first.took, trialSpan) || out.Failures(0, out.Rows) < out.Rows && t.bytes() > programBlockBytes
}

// compare runs the sample's last good task alone, and the sample again.
func (t *programTrial) compare(ctx context.Context) error {
	out := t.last.Outputs
	row := out.Rows - 1
	for row >= 0 && out.Error(row) != "" {
		row--
	}
	if row < 0 {
		// Only now is an error a fair test: a device that lacks a module fails too.
		t.known = knownAnswer(0, t.first.Outputs)
	} else if row > 0 {
		task := t.last.tasks.Slice(uint64(row), 1)
		alone, err := t.run(ctx, task, nil)
		if err != nil {
			return err
		}
		t.dependent = !t.same(alone.Outputs, out.Slice(row, row+1))
		if t.known == nil && alone.Outputs.Error(0) == "" {
			t.known = knownAnswer(task[0].From, alone.Outputs)
		}
	}
	if t.tasks.Manifest.Program.Module != nil {
		return nil // the sandbox leaves it nothing to differ by
	}
	again, err := t.run(ctx, t.last.tasks, nil)
	if err == nil && !t.same(again.Outputs, out) {
		return errNotDeterministic
	}
	if err == nil {
		t.last.took = min(t.last.took, again.took)
	}
	return err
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
	// Tasks too quick to show beside the start are taken to be only just so.
	perTask := max(1, max(t.last.took-t.first.took, t.first.took/10)/time.Duration(out.Rows-1))
	start, work := max(0, t.first.took-perTask), t.work()
	most := work / fewestBlocks
	// Small blocks let a project that only fails halt early.
	if 2*out.Failures(0, out.Rows) <= out.Rows {
		// However many devices there are, little is gained by splitting tasks that together take less than a start.
		oneStart := min(uint64(start/perTask), uint64(out.Rows))
		most = max(most, oneStart, min(uint64(fewestStarts*start/perTask), work/leastBlocks))
	}
	byTime := uint64(max(blockSpan, bestStarts*start) / perTask)
	return roundDown(min(byTime, most, uint64(out.Rows)*programBlockBytes/uint64(t.bytes()), t.tasks.Manifest.MaxBlockSize()))
}

// firstFailure describes the first failed task of a run that has one.
func (r run) firstFailure() string {
	row := slices.IndexFunc(r.Outputs.Errors, func(message string) bool { return message != "" })
	return fmt.Sprintf("Task %d: %s", r.tasks.Slice(uint64(row), 1)[0].From, r.explain(row))
}
