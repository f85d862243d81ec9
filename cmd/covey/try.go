package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/covey-mesh/covey/node"
	"github.com/covey-mesh/covey/workpool/project"
	"github.com/covey-mesh/covey/workpool/project/results"
)

func tryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "try FILE",
		Short: "Compute a project once on this device",
		Long: `Compute a project once on this device, with no node or network, and write its results.
They are the same, byte for byte, as a mesh's.`,
		Example: `  covey try survey.toml --tasks 0-9
  covey try survey.toml --set velocity.count=20 -o small.parquet`,
		Args: asInUse,
	}
	tasks := cmd.Flags().String("tasks", "", "compute only tasks `A-B`, both included, or task A; the first is 0")
	cores := cmd.Flags().Int("cores", runtime.GOMAXPROCS(0), "compute on `N` cores")
	sets, out := setFlag(cmd), outputFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkCount("--cores", *cores, node.MaxCores); err != nil {
			return err
		}
		t := try{cores: *cores, out: out, cache: cacheDir(cmd)}
		if cmd.Flags().Changed("tasks") {
			t.tasks = tasks
		}
		return t.run(cmd.Context(), args[0], *sets)
	}
	return cmd
}

// parseTasks returns the tasks of --tasks, from up to to.
func parseTasks(text string, tasks uint64) (from, to uint64, err error) {
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	from, errFirst := strconv.ParseUint(strings.TrimSpace(first), 10, 64)
	to, errLast := strconv.ParseUint(strings.TrimSpace(last), 10, 64)
	switch {
	case errFirst != nil || errLast != nil:
		return 0, 0, misuse("--tasks %.40q is not a task like 7, or a range like 0-99", text)
	case from > to:
		return 0, 0, misuse("--tasks %s runs backward", text)
	case to >= tasks:
		return 0, 0, misuse("--tasks %s goes past the project's last task, %d", text, tasks-1)
	}
	return from, to + 1, nil
}

// try is one run of `covey try`.
type try struct {
	// tasks is nil if all are wanted.
	tasks *string
	cores int
	cache string
	out   *output

	began       time.Time
	bar         progress
	done, total uint64
}

func (t *try) run(ctx context.Context, path string, sets []string) error {
	f, err := openProject(path, sets)
	if err != nil {
		return err
	}
	if old, err := os.Stat(t.out.path); err == nil && old.Mode().IsRegular() && f.needs(old) {
		return misuse("-o %s is the project file itself, or a file that it names", t.out.path)
	}
	runner, err := runnerCommand()
	if err != nil {
		return err
	}
	// The copies of the project's files must go, however this ends.
	ctx, stop := interruptible(ctx)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // commands would inherit Ignore
	config := node.TryConfig{
		Runner: runner, Cache: t.cache, Cores: t.cores,
		Progress: t.progress, Warn: func(message string) { note("Warning: %s", message) },
	}
	local, err := node.NewTry(ctx, config, node.Submission{File: f.text, Sets: sets, Files: f.files})
	if _, bad := errors.AsType[*project.FileError](err); bad {
		return f.blame(err)
	} else if err != nil {
		return err
	}
	defer local.Close()
	if err := t.out.prepareFor(local.Manifest()); err != nil {
		return err
	}
	return t.compute(ctx, local)
}

func (t *try) compute(ctx context.Context, local *node.Try) (err error) {
	m, run := local.Manifest(), local.Run
	from, all := uint64(0), m.Tasks()
	if m.Search != nil {
		run, all = local.Search, uint64(m.Search.MaxTasks)
	}
	to := all
	if t.tasks != nil {
		if from, to, err = parseTasks(*t.tasks, all); err != nil {
			return err
		}
	}
	t.began, t.bar, t.total = time.Now(), progress{noun: "task"}, to-from
	defer t.bar.close()
	var search *project.SearchStatus
	digest, err := t.out.writeLocal(ctx, func(ctx context.Context) (results.Set, []uint64, error) {
		r, err := run(ctx, from, to)
		if err != nil {
			return results.Set{}, nil, err
		}
		t.bar.close()
		if search = r.Status.Search; search != nil && t.tasks != nil {
			// Only now is the search's last task known.
			if _, _, err := parseTasks(*t.tasks, r.Set.Map.Tasks()); err != nil {
				return results.Set{}, nil, err
			}
		}
		return r.Set, r.Answer, nil
	})
	if err != nil {
		return err
	}
	note("Computed %s in %v on %s.", counted(t.done, "task"), time.Since(t.began).Round(time.Millisecond), counted(uint64(t.cores), "core"))
	if search != nil {
		note("%s", search)
	}
	if to-from == all {
		note("digest %s", digest)
	}
	return nil
}

func (t *try) progress(c results.Chunk) {
	// Rows on the terminal show progress themselves, and a bar would garble them.
	if t.done += uint64(c.Outputs.Rows); t.done >= t.total {
		t.bar.close()
	} else if time.Since(t.began) > watchEvery && isTerminal(os.Stderr) && !t.out.onTerminal() {
		t.bar.update(t.done, t.total, "")
	}
}
