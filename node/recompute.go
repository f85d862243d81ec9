package node

import (
	"bytes"
	"cmp"
	"context"
	crand "crypto/rand"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/runner"
	"github.com/covey-mesh/covey/ledger/blob"
	"github.com/covey-mesh/covey/ledger/car"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
	"github.com/covey-mesh/covey/workpool/project/reuse"
)

// RecomputeConfig is how some of an export's blocks are computed again.
type RecomputeConfig struct {
	// Runner is a command that calls runner.Serve, and Cache a folder for compiled modules.
	Runner []string
	Cache  string
	Cores  int
	// Trust has the peer IDs of the publishers whose commands may run here.
	Trust []string
	// Progress is told how many blocks are done, by one goroutine at a time.
	Progress func(blocks uint64)
}

// Recompute computes a random sample of the verified blocks on this device, and
// fails at the first whose outputs differ.
func (v *Verified) Recompute(ctx context.Context, c RecomputeConfig, blocks uint64) error {
	if err := v.mayRun(ctx, c.Trust); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "covey-verify-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	runners := &runner.Pool{Command: c.Runner, Folder: c.Cache}
	defer runners.Close()

	m, blocks := v.Manifest(), min(blocks, v.Report.Verified)
	w := &workshop{engine: engine{runners, &fileShelf{Index: v.blobs, folder: blob.Folder(dir)}, v.Results(ctx).Map}, kept: reuse.Open(m, v.blobs.Read)}
	batch := uint64(1) // a program is started for each block
	if m.Program == nil {
		batch = max(1, min(chunkRows/m.BlockSize, blocks/uint64(16*c.Cores)))
	} else if blocks > 0 {
		if err := w.prove(ctx, false); err != nil {
			return cannotRun(ctx, err)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(c.Cores)
	r, firsts := v.reading, v.reading.firsts()
	r.ctx = ctx
	var counting sync.Mutex
	for s, err := range r.sample(blocks, v.Report.Verified, int(batch)) {
		group.Go(func() error {
			if err != nil {
				return err
			}
			if err := w.compare(ctx, r.rounds[s.round], firsts[s.round], s.outputs); err != nil {
				return err
			}
			counting.Lock()
			defer counting.Unlock()
			v.Report.Recomputed += uint64(len(s.outputs))
			c.Progress(v.Report.Recomputed)
			return nil
		})
	}
	return group.Wait()
}

func (v *Verified) mayRun(ctx context.Context, trust []string) error {
	trusted, err := parseTrust(trust)
	m, why := v.Manifest(), ""
	switch {
	case err != nil:
		return err
	case m.Program == nil:
		why = lacksBuiltin(m)
	case m.Program.Module == nil && !slices.Contains(trusted, v.reading.project.Publisher):
		return fmt.Errorf("its kernel is a command, which would run with no sandbox: if you trust its publisher with all that your account can do, add --trust %s", v.Report.Publisher)
	default:
		why = runner.Lacks(&m.Program.Run)
	}
	if why != "" {
		return cannotRun(ctx, errors.New(why))
	}
	return nil
}

// cannotRun keeps to plain text, since a runner's error may quote the module.
func cannotRun(ctx context.Context, err error) error {
	return cmp.Or(ctx.Err(), errors.New("this device cannot run its kernel: "+record.Printable(err.Error(), record.MaxReason)))
}

// drawn is the verified outputs of some blocks of one round.
type drawn struct {
	round   int
	outputs record.Outputs
}

// sample draws so many of all the verified blocks, with the same chance for each, and yields them in batches.
func (r reading) sample(blocks, all uint64, batch int) iter.Seq2[drawn, error] {
	return func(yield func(drawn, error) bool) {
		var seed [32]byte
		crand.Read(seed[:]) // whoever made the file must not foresee the draw
		random, recent := rand.New(rand.NewChaCha8(seed)), newRecentOutputs()
		var d drawn
		for _, source := range r.sources {
			var chosen record.Ranges
			for block := source.From; block < source.To && blocks > 0; block, all = block+1, all-1 {
				if random.Uint64N(all) < blocks {
					chosen, blocks = chosen.Append(block, block+1), blocks-1
				}
			}
			if len(chosen) == 0 {
				continue
			}
			outputs, err := r.outputs(source.Record, recent)
			if err != nil {
				yield(d, err)
				return
			}
			for _, o := range outputs.Only(chosen) {
				if len(d.outputs) == batch || len(d.outputs) > 0 && d.round != source.Round {
					if !yield(d, nil) {
						return
					}
					d.outputs = nil
				}
				o.Data, o.Log = bytes.Clone(o.Data), nil // or a sparse batch would hold many records in memory
				d.round, d.outputs = source.Round, append(d.outputs, o)
			}
		}
		if len(d.outputs) > 0 {
			yield(d, nil)
		}
	}
}

// compare computes some blocks of a round, whose work begins at first.
func (w *workshop) compare(ctx context.Context, round workpool.Round, first uint64, claimed record.Outputs) (err error) {
	m := round.Manifest
	var last run
	runBlocks := func(blocks record.Ranges, _ kernels.Checkpoints) (_ run, err error) {
		tasks, err := w.tasksOf(m.WorkOf(blocks), first)
		if err == nil {
			last, err = w.run(ctx, tasks, nil)
		}
		return last, err
	}
	var own record.Outputs
	if m.Program == nil {
		own, err = computeBuiltin(workpool.Job{Round: round, Blocks: claimed.Blocks()}, runBlocks)
	} else if _, err = runBlocks(claimed.Blocks(), nil); err == nil {
		data, _ := project.PackBlock(last.Outputs)
		own = record.Outputs{{Block: claimed[0].Block, Data: data}}
	}
	if err != nil {
		return cannotRun(ctx, err)
	}
	wrong := claimed.Differ(own).Slice(0, 1)
	if len(wrong) == 0 {
		return nil
	}
	tasks, err := w.tasksOf(m.WorkOf(wrong), first)
	if err != nil {
		return err
	}
	which, failed := fmt.Sprintf("task %d", tasks[0].From), ""
	if tasks.Count() > 1 {
		which = fmt.Sprintf("tasks %d to %d", tasks[0].From, tasks.End()-1)
	}
	for row := 0; m.Program != nil && row < last.Outputs.Rows && failed == ""; row++ {
		if last.Outputs.Error(row) != "" {
			failed = fmt.Sprintf(", where task %d fails: %s", tasks.Slice(uint64(row), 1)[0].From, last.explain(row))
		}
	}
	return fmt.Errorf("its outputs for the block of %s differ from those computed here%s", which, failed)
}

// fileShelf copies an export's blobs to a folder as they are needed, under their CIDs.
type fileShelf struct {
	*car.Index
	folder  blob.Folder
	copying sync.Mutex
}

func (s *fileShelf) read(b record.Blob) ([]byte, error) { return s.Read(b) }

func (s *fileShelf) paths(ctx context.Context, blobs []record.Blob) ([]string, error) {
	s.copying.Lock()
	defer s.copying.Unlock()
	for _, b := range blobs {
		if s.folder.Has(b) {
			continue
		}
		w, err := s.folder.Create()
		if err != nil {
			return nil, err
		}
		if err = cmp.Or(ctx.Err(), s.Copy(w, b)); err == nil {
			_, err = w.Commit()
		}
		if w.Discard(); err != nil {
			return nil, err
		}
	}
	return pathsIn(s.folder, blobs), nil
}
