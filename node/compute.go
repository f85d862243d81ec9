package node

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
	"github.com/covey-mesh/covey/workpool/project/reuse"
)

// stopGrace lets a job that is nearly done finish, which is cheaper than starting a new runner.
const stopGrace = 100 * time.Millisecond

// workshop is what a node keeps between the jobs of a running project.
type workshop struct {
	engine // of the project's first tasks
	kept   *reuse.Index
	// proven is set once a command is known to work on this device.
	proven  atomic.Bool
	proving sync.Mutex
}

// workshopOf must be called by the loop.
func (n *Node) workshopOf(id record.ID) *workshop {
	if n.workshops[id] == nil {
		m, shelf := n.pool.Manifest(id), meshShelf{n, id}
		n.workshops[id] = &workshop{engine: engine{&n.runners, shelf, firstTasks(m, shelf.read)}, kept: reuse.Open(m, shelf.read)}
	}
	return n.workshops[id]
}

func (n *Node) startJob(job workpool.Job) {
	ctx, cancel := context.WithCancel(n.ctx)
	n.jobs[job.ID] = cancel
	w, pool := n.workshopOf(job.Project), n.pool
	n.running.Go(func() {
		defer cancel()
		began := time.Now()
		outputs, err := n.compute(ctx, w, job)
		took := time.Since(began)
		if err != nil && ctx.Err() == nil {
			n.config.Log.Warn("cannot compute", "name", job.Manifest.Name, "error", err)
		}
		n.post(func() {
			if pool != n.pool {
				return // the pool was rebuilt meanwhile
			}
			delete(n.jobs, job.ID)
			n.stats.ComputeTime += took
			switch {
			case errors.Is(err, errNotDeterministic):
				n.pool.Erratic(job.ID, job.Manifest.Program.Known.Task)
			case err != nil:
				n.pool.Failed(job.ID, err.Error())
			default:
				n.stats.BlocksComputed += uint64(len(outputs))
				n.stats.TasksComputed += job.Manifest.WorkOf(job.Blocks).Count()
				n.pool.Computed(job.ID, outputs)
			}
		})
	})
}

func (n *Node) stopJob(id workpool.JobID) {
	if cancel := n.jobs[id]; cancel != nil {
		time.AfterFunc(stopGrace, cancel)
	}
}

// blockRunner computes some of a job's blocks together.
type blockRunner func(blocks record.Ranges, checkpoints kernels.Checkpoints) (run, error)

func (n *Node) compute(ctx context.Context, w *workshop, job workpool.Job) (record.Outputs, error) {
	e, first := w.engine, uint64(0)
	if job.Number > 0 {
		first = w.tasks.Manifest.Work() // it is mapped as if it came next after the manifest's own
		e.tasks = project.NewMap(w.tasks.Manifest, e.shelf.read, inputsOf(job.Round, meshShelf{n, job.Project}, n.added))
	}
	runBlocks := func(blocks record.Ranges, checkpoints kernels.Checkpoints) (run, error) {
		tasks, err := w.tasksOf(job.Manifest.WorkOf(blocks), first)
		if err != nil {
			return run{}, err
		}
		return e.run(ctx, tasks, checkpoints)
	}
	if job.Manifest.Program == nil {
		return computeBuiltin(job, runBlocks)
	}
	return n.computeProgram(ctx, w, job, runBlocks)
}

// tasksOf returns the tasks that are some work of a round, whose own begins at first.
func (w *workshop) tasksOf(work record.Ranges, first uint64) (tasks record.Ranges, _ error) {
	for _, part := range work {
		own, err := w.kept.Tasks(first+part.From, first+part.To)
		if err != nil {
			return nil, err
		}
		for _, r := range own {
			tasks = tasks.Append(r.From, r.To)
		}
	}
	return tasks, nil
}

// computeBuiltin sends a job's tasks to a runner together, and cuts the answer into blocks.
func computeBuiltin(job workpool.Job, runBlocks blockRunner) (record.Outputs, error) {
	r, err := runBlocks(job.Blocks, nil)
	if err != nil {
		return nil, err
	}
	outputs := make(record.Outputs, 0, job.Blocks.Count())
	var buffer []byte
	row := 0
	for block := range job.Blocks.All() {
		from, to := job.Manifest.BlockTasks(block)
		start, rows := len(buffer), int(to-from)
		buffer = r.Outputs.Encode(buffer, row, row+rows)
		outputs, row = append(outputs, record.Output{Block: block, Data: slices.Clip(buffer[start:])}), row+rows
	}
	return outputs, nil
}

// computeProgram starts the program afresh for each of a job's blocks.
func (n *Node) computeProgram(ctx context.Context, w *workshop, job workpool.Job, runBlocks blockRunner) (outputs record.Outputs, err error) {
	if err := w.prove(ctx, job.Own); err != nil {
		return nil, err
	}
	for block := range job.Blocks.All() {
		checkpoints, done := n.openCheckpoints(ctx, job, block)
		r, err := runBlocks(record.Span(block, block+1), checkpoints)
		done(err == nil)
		if err == nil && job.Manifest.Program.Module == nil && !job.Own {
			err = w.vouch(r)
		}
		if err != nil {
			return nil, err
		}
		o, err := n.packBlock(job.Project, block, r.Result)
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, o)
	}
	return outputs, nil
}
