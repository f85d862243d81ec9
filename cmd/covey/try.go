package main

import (
	"context"
	"os"
	"runtime"
	"strconv"
	"strings"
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
		file, m, err := readProject(args[0], *sets)
		if err != nil {
			return err
		}
		t := try{submission: node.Submission{File: file, Sets: *sets}, manifest: m, to: m.Tasks(), cores: *cores}
		if cmd.Flags().Changed("tasks") {
			if t.from, t.to, err = parseTasks(*tasks, m.Tasks()); err != nil {
				return err
			}
		}
		if err := out.prepareFor(m); err != nil {
			return err
		}
		if in, err := os.Stat(args[0]); err == nil && out.stream == nil && os.SameFile(in, out.old) {
			return misuse("-o %s is the project file itself", out.path)
		}
		return t.run(cmd.Context(), out)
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

// try is a run of the tasks from up to to.
type try struct {
	submission node.Submission
	manifest   *project.Manifest
	from, to   uint64
	cores      int
}

func (t try) run(ctx context.Context, out *output) error {
	runner, err := runnerCommand()
	if err != nil {
		return err
	}
	local, err := node.NewTry(ctx, node.TryConfig{Runner: runner, Cores: t.cores, Progress: func(results.Chunk) {}, Warn: func(message string) { note("Warning: %s", message) }}, t.submission)
	if err != nil {
		return err
	}
	defer local.Close()
	began, digest, total := time.Now(), results.NewDigest(t.manifest), t.to-t.from
	var done, failed uint64
	err = out.write(ctx, func(ctx context.Context, w io.Writer) error {
		// Rows on the terminal show progress themselves, and a bar would garble them.
		bar, drawn := progress{noun: "task"}, isTerminal(os.Stderr) && !out.onTerminal()
		defer bar.close()
		r, err := local.Run(ctx, t.from, t.to)
		if err != nil {
			return err
		}
		return results.Write(w, out.format, t.manifest, func(yield func(results.Chunk, error) bool) {
			for chunk, err := range r.Chunks {
				if err == nil {
					digest.Add(chunk.Outputs)
					failed += uint64(chunk.Outputs.Failures(0, chunk.Outputs.Rows))
					if done += uint64(chunk.Outputs.Rows); drawn && time.Since(began) > watchEvery {
						bar.update(done, total, "")
					}
				}
				if !yield(chunk, err) {
					return
				}
			}
		}}, nil, nil
	})
	if err != nil {
		return err
	}
	note("Computed %s in %v on %s.", counted(total, "task"), time.Since(began).Round(time.Millisecond), counted(uint64(t.cores), "core"))
	if total == t.manifest.Tasks() {
		note("digest %s", digest)
	}
	return nil
}
