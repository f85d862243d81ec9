package node

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/runner"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
	"github.com/covey-mesh/covey/workpool/project/search"
)

// shelf is where one project's blobs are to be had: from the mesh, or from a folder.
type shelf interface {
	// paths returns a local file for each blob.
	paths(context.Context, []record.Blob) ([]string, error)
	read(record.Blob) ([]byte, error)
}

// engine computes a project's tasks, for a node, a trial or a try alike.
type engine struct {
	runners *runner.Pool
	shelf   shelf
	tasks   *project.Map
}

// firstTasks maps the tasks that a project starts with.
func firstTasks(m *project.Manifest, read project.ReadBlob) *project.Map {
	if m.Search != nil {
		return project.NewMap(m, read, listed(search.New(m).Tasks()))
	}
	return project.NewMap(m, read)
}

func listed(inputs *kernels.Table) project.Round {
	return project.Round{Tasks: uint64(inputs.Rows), Inputs: func() (*kernels.Table, error) { return inputs, nil }}
}

// run is some tasks that have been computed.
type run struct {
	runner.Result
	tasks record.Ranges
	// took leaves out the reading of inputs.
	took time.Duration
}

// explain gives a failed task's error, and the last line of its log, on one line.
func (r run) explain(row int) string {
	text := r.Outputs.Error(row)
	for _, log := range r.Logs {
		if lines := strings.TrimSpace(log.Text); log.Row == row && lines != "" {
			text += " (" + strings.TrimSpace(lines[strings.LastIndexByte(lines, '\n')+1:]) + ")"
		}
	}
	return record.Printable(text, record.MaxReason)
}

// run computes some tasks. A program gets them all in one start.
func (e engine) run(ctx context.Context, tasks record.Ranges, checkpoints kernels.Checkpoints) (r run, err error) {
	m := e.tasks.Manifest
	if r.tasks = tasks; m.Program != nil {
		block, err := e.block(ctx, tasks)
		if err != nil {
			return r, err
		}
		block.Checkpoints = checkpoints
		began := time.Now()
		r.Result, err = e.runners.RunBlock(ctx, block)
		r.took = time.Since(began)
		return r, err
	}
	k, out := kernelOf(m), kernels.NewTable(m.Outputs, 0)
	for total := tasks.Count(); uint64(out.Rows) < total; {
		// A large block goes in parts, since inputs can far outweigh outputs.
		in, err := e.inputs(tasks.Slice(uint64(out.Rows), workpool.MaxJobTasks))
		if err != nil {
			return r, err
		}
		began := time.Now()
		r.Outputs, err = e.runners.Run(ctx, k, project.ForKernel(k, in))
		if r.took += time.Since(began); err != nil || uint64(in.Rows) == total {
			return r, err
		}
		out.Append(r.Outputs)
	}
	r.Outputs = out
	return r, nil
}

func (e engine) inputs(tasks record.Ranges) (in *kernels.Table, err error) {
	for _, r := range tasks {
		more, err := e.tasks.Inputs(r.From, r.To)
		if err != nil {
			return nil, err
		}
		if in == nil {
			in = more
		} else {
			in.Append(more)
		}
	}
	return in, nil
}

// block gathers what a program needs for some tasks, and nothing else.
func (e engine) block(ctx context.Context, tasks record.Ranges) (b runner.Block, err error) {
	p := e.tasks.Manifest.Program
	files := slices.Clone(p.Files)
	for _, r := range tasks {
		own, err := e.tasks.Files(r.From, r.To)
		if err != nil {
			return b, err
		}
		// Tasks that share a file follow each other.
		files = slices.Compact(append(files, own...))
	}
	var blobs []record.Blob
	for _, f := range files {
		blobs = append(blobs, f.Blob)
	}
	if p.Module != nil {
		blobs = append(blobs, *p.Module)
	}
	paths, err := e.shelf.paths(ctx, blobs)
	if err != nil {
		return b, err
	}
	for i, f := range files {
		b.Files = append(b.Files, runner.File{Name: f.Name, Path: paths[i], Executable: f.Executable})
	}
	if p.Module != nil {
		b.Module = paths[len(files)]
	}
	b.Program = &p.Run
	b.Inputs, err = e.inputs(tasks)
	return b, err
}
