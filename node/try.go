package node

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"sync"
	"time"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/runner"
	"github.com/covey-mesh/covey/ledger/blob"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
	"github.com/covey-mesh/covey/workpool/project/results"
	"github.com/covey-mesh/covey/workpool/project/search"
)

// TryConfig is how a project is tried.
type TryConfig struct {
	// Runner is a command that calls runner.Serve, and Cache a folder for compiled modules.
	Runner []string
	Cache  string
	Cores  int
	// Progress is told of each task that is computed, once. Warn is told what the user may not expect.
	Progress func(results.Chunk)
	Warn     func(message string)
}

// Try computes a project once on this device, with no node or network.
type Try struct {
	*draft
	config TryConfig
	spool  *spool
}

// NewTry reads a project. The caller must close it.
func NewTry(ctx context.Context, c TryConfig, s Submission) (*Try, error) {
	dir, err := os.MkdirTemp("", "covey-try-")
	if err != nil {
		return nil, err
	}
	runners := &runner.Pool{Command: c.Runner, Folder: c.Cache}
	d, err := newDraft(ctx, s, blob.Folder(dir), runners)
	if err != nil {
		runners.Close()
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	t := &Try{draft: d, config: c, spool: &spool{dir: dir}}
	t.warn(d.warnings)
	return t, nil
}

func (t *Try) warn(messages []string) {
	for _, message := range messages {
		t.config.Warn(message)
	}
}

// Manifest is the project as it would be published.
func (t *Try) Manifest() *project.Manifest { return t.manifest }

// Close ends the runners, and deletes the copies of the project's files.
func (t *Try) Close() error {
	t.runners.Close()
	t.spool.close()
	return os.RemoveAll(string(t.folder))
}

// Run returns the results of the tasks from up to to, which are computed as they are read.
func (t *Try) Run(ctx context.Context, from, to uint64) (*Results, error) {
	whole, err := t.chooseBlocks(ctx, to-from)
	if err != nil {
		return nil, err
	}
	compute := func(from uint64) iter.Seq2[results.Chunk, error] { return t.compute(ctx, t.engine, from, to, whole) }
	return &Results{Set: results.Set{Map: t.tasks, Chunks: t.spool.replay(from, compute, t.manifest.Program != nil, t.config.Progress)}}, nil
}

// Search runs the project's search to its end, or until it has computed the tasks
// from up to to, and returns those.
func (t *Try) Search(ctx context.Context, from, to uint64) (*Results, error) {
	m := t.manifest
	whole, err := t.chooseBlocks(ctx, t.tasks.Tasks())
	if err != nil {
		return nil, err
	}
	s := search.New(m)
	var rounds []project.Round
	for first := uint64(0); s.Tasks() != nil && first < to; {
		round, e := listed(s.Tasks()), t.engine
		e.tasks = project.NewMap(m, t.folder.Read, round)
		var scores []float64
		for c, err := range t.compute(ctx, e, 0, round.Tasks, whole) {
			if err != nil {
				return nil, err
			}
			c.First += first
			t.config.Progress(c)
			if err := t.spool.add(clip(c, from, to)); err != nil {
				return nil, err
			}
			scores = append(scores, search.Scores(m.Search, c.Outputs)...)
		}
		s.Advance(scores)
		rounds, first = append(rounds, round), first+round.Tasks
	}
	set := results.Set{Map: project.NewMap(m, t.folder.Read, rounds...), Chunks: t.spool.chunks}
	return &Results{Status: project.Status{Search: s.Status(), Rounds: len(rounds)}, Set: set, Answer: s.Answer()}, nil
}

// chooseBlocks gives a program the blocks that publishing would. It reports
// whether the project file fixes them, so that only whole ones will do.
func (t *Try) chooseBlocks(ctx context.Context, tasks uint64) (whole bool, err error) {
	m := t.manifest
	if m.Program == nil {
		return false, nil
	}
	whole, limit := m.BlockSize > 0, programTrialLimit
	if tasks < min(t.tasks.Tasks(), leastBlocks) {
		limit = briefTrial // a replay should not keep its user waiting
	}
	report, err := t.tryProgram(ctx, limit)
	if errors.Is(err, errNotDeterministic) {
		report.warnings, err = append(report.warnings, "This could not be published, because "+err.Error()+"."), nil
	}
	if t.warn(report.warnings); err != nil && ctx.Err() == nil {
		return false, fmt.Errorf("this device cannot run the kernel: %w", err)
	}
	if !whole {
		m.BlockSize = max(1, min(m.BlockSize, tasks/uint64(t.config.Cores)))
	}
	return whole, err
}

// compute yields the outputs of the tasks from up to to, in order.
func (t *Try) compute(ctx context.Context, e engine, from, to uint64, whole bool) iter.Seq2[results.Chunk, error] {
	type outcome struct {
		chunk results.Chunk
		took  time.Duration
		err   error
	}
	return func(yield func(results.Chunk, error) bool) {
		var running sync.WaitGroup
		defer running.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		cores, program := t.config.Cores, t.manifest.Program != nil
		next, end, size := from, to, uint64(1)
		if program {
			size = t.manifest.BlockSize
		}
		if whole {
			next, end = from/size*size, min((to+size-1)/size*size, e.tasks.Tasks())
		}
		// Twice as many batches as cores are under way, so that a slow one at
		// the front leaves no core idle.
		var queue []chan outcome
		free := make(chan struct{}, cores)
		for ; next < end || len(queue) > 0; queue = queue[1:] {
			for ; next < end && len(queue) < 2*cores; next += size {
				if !program {
					size = max(1, min(size, (end-next)/uint64(cores)))
				}
				tasks, done := record.Span(next, min(next+size, end)), make(chan outcome, 1)
				queue = append(queue, done)
				running.Go(func() {
					free <- struct{}{}
					began := time.Now()
					r, err := e.run(ctx, tasks, nil)
					done <- outcome{results.Chunk{First: tasks[0].From, Outputs: r.Outputs, Logs: r.Logs}, time.Since(began), err}
					<-free
				})
			}
			o := <-queue[0]
			if o.err != nil {
				yield(results.Chunk{}, o.err)
				return
			}
			if !yield(clip(o.chunk, from, to), nil) {
				return
			}
			if rows := uint64(o.chunk.Outputs.Rows); !program {
				size = min(rows*uint64(blockSpan)/uint64(max(o.took, 1)), 4*rows, chunkRows)
			}
		}
	}
}

// clip returns the part of a chunk that lies among the tasks from up to to.
func clip(c results.Chunk, from, to uint64) results.Chunk {
	rows := uint64(c.Outputs.Rows)
	end := int(min(max(to, c.First)-c.First, rows))
	skip := min(int(min(max(from, c.First)-c.First, rows)), end)
	part := results.Chunk{First: c.First + uint64(skip), Outputs: c.Outputs.Slice(skip, end)}
	for _, log := range c.Logs {
		if skip <= log.Row && log.Row < end {
			part.Logs = append(part.Logs, kernels.Log{Row: log.Row - skip, Text: log.Text})
		}
	}
	return part
}
