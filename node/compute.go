package node

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/builtin"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
)

// stopGrace lets a job that is nearly done finish, which is cheaper than starting a new runner.
const stopGrace = 100 * time.Millisecond

// Kernel describes a built-in kernel.
type Kernel = kernels.Kernel

// Kernels lists the kernels that this program has.
func Kernels() []*Kernel { return builtin.All() }

func kernelOf(m *project.Manifest) *kernels.Kernel { return builtin.Find(m.Kernel, m.Revision) }

// lacks says why this program cannot compute a project. A peer's manifest may
// say anything, so it is held to what a project file could have asked for.
func lacks(m *project.Manifest) string {
	k := kernelOf(m)
	if k == nil {
		return fmt.Sprintf("its Covey lacks revision %d of kernel %s", m.Revision, m.Kernel)
	}
	sameColumn := func(a, b kernels.Field) bool { return a.Name == b.Name && a.Type == b.Type }
	unknown := func(a project.Axis) bool {
		if k.AnyNumbers {
			return a.Type != kernels.Float && a.Type != kernels.Int
		}
		return !slices.ContainsFunc(k.Params, func(p kernels.Param) bool { return sameColumn(p.Field, a.Field()) })
	}
	if m.BlockSize > project.MaxBlockSize(k) || !slices.EqualFunc(m.Outputs, k.Outputs, sameColumn) || slices.ContainsFunc(m.Params, unknown) {
		return "the project's blocks, parameters or outputs do not fit kernel " + m.Kernel
	}
	return ""
}

func (n *Node) startJob(job workpool.Job) {
	ctx, cancel := context.WithCancel(n.ctx)
	n.jobs[job.ID] = cancel
	n.running.Go(func() {
		defer cancel()
		began := time.Now()
		outputs, tasks, err := n.compute(ctx, job)
		took := time.Since(began)
		if err != nil && ctx.Err() == nil {
			n.config.Log.Warn("cannot compute", "name", job.Manifest.Name, "error", err)
		}
		n.post(func() {
			delete(n.jobs, job.ID)
			n.stats.ComputeTime += took
			if err != nil {
				n.pool.Failed(job.ID, err.Error())
				return
			}
			n.stats.BlocksComputed += uint64(len(outputs))
			n.stats.TasksComputed += uint64(tasks)
			n.pool.Computed(job.ID, outputs)
		})
	})
}

func (n *Node) stopJob(id workpool.JobID) {
	if cancel := n.jobs[id]; cancel != nil {
		time.AfterFunc(stopGrace, cancel)
	}
}

// compute sends a job's tasks to a runner together, and cuts the answer into blocks.
func (n *Node) compute(ctx context.Context, job workpool.Job) (outputs record.Outputs, tasks int, err error) {
	m := job.Manifest
	var wanted record.Ranges
	for _, r := range job.Blocks {
		from, _ := m.BlockTasks(r.From)
		_, to := m.BlockTasks(r.To - 1)
		wanted = wanted.Append(from, to)
	}
	out := kernels.NewTable(m.Outputs, 0)
	for uint64(out.Rows) < wanted.Count() {
		// A large block goes in parts, since inputs can far outweigh outputs.
		part, err := n.runners.Run(ctx, kernelOf(m), inputs(m, wanted.Slice(uint64(out.Rows), workpool.MaxJobTasks)))
		if err != nil {
			return nil, 0, err
		}
		out.Append(part)
	}
	outputs = make(record.Outputs, 0, job.Blocks.Count())
	var buffer []byte
	for block := range job.Blocks.All() {
		from, to := m.BlockTasks(block)
		start, rows := len(buffer), int(to-from)
		buffer = out.Encode(buffer, tasks, tasks+rows)
		outputs, tasks = append(outputs, record.Output{Block: block, Data: slices.Clip(buffer[start:])}), tasks+rows
	}
	return outputs, tasks, nil
}

// inputs returns the parameters of some ranges of tasks.
func inputs(m *project.Manifest, tasks record.Ranges) *kernels.Table {
	in := m.Grid(tasks[0].From, tasks[0].To)
	for _, r := range tasks[1:] {
		in.Append(m.Grid(r.From, r.To))
	}
	return in
}
