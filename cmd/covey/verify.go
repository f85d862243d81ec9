package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/covey-mesh/covey/node"
	"github.com/covey-mesh/covey/workpool/project/reduce"
	"github.com/covey-mesh/covey/workpool/project/results"
)

// verify is one run of `covey verify`.
type verify struct {
	want      node.Expected
	recompute string
	config    node.RecomputeConfig
	asJSON    bool
	// out is nil unless the results are asked for.
	out *output

	report node.Report
}

func verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify FILE",
		Short: "Check an export, with no node or network",
		Long: `Check every byte, signature and vote of a file from "covey export", with no node or network,
and say what its results rest on. Anyone can found a mesh and sign anything in it, so take
--project, --mesh or --digest from a source that you trust. Only --recompute finds voters who
agreed on a wrong result. Results are written only if asked for, once all checks have passed.`,
		Example: `  covey verify survey.car
  covey verify survey.car --project bafkrei... --recompute 5%
  covey verify survey.car -o survey.csv`,
	}
	v, flags := new(verify), cmd.Flags()
	flags.StringVar(&v.want.Project, "project", "", "fail unless the project has this whole `ID`")
	flags.StringVar(&v.want.Mesh, "mesh", "", "fail unless the mesh has this `KEY`")
	flags.StringVar(&v.want.Digest, "digest", "", "fail unless the results have this `DIGEST`")
	flags.BoolVar(&v.want.Partial, "partial", false, "accept a project that is not complete")
	flags.StringVar(&v.recompute, "recompute", "", "compute `N` random blocks again here, or a share like 5%, or all")
	flags.StringArrayVar(&v.config.Trust, "trust", nil, "let --recompute run the command, with no sandbox, of the publisher with this `PEER_ID`")
	flags.IntVar(&v.config.Cores, "cores", runtime.GOMAXPROCS(0), "recompute on `N` cores")
	out := outputFlags(cmd)
	flags.Lookup("output").Usage = "write the results to `FILE`, in the format of its extension, or - for standard output"
	cmd.PreRunE = func(*cobra.Command, []string) error {
		// A script's unset variable must not turn a check off.
		for _, name := range []string{"project", "mesh", "digest", "recompute"} {
			if f := flags.Lookup(name); f.Changed && f.Value.String() == "" {
				return misuse("--%s is empty", name)
			}
		}
		if slices.ContainsFunc([]string{"output", "format", "files", "reduced"}, flags.Changed) {
			v.out = out
		}
		v.config.Cache = cacheDir(cmd)
		v.asJSON, _ = flags.GetBool("json")
		return nil
	}
	return reports(cmd, func(args []string) (node.Report, error) {
		err := v.run(cmd.Context(), args[0])
		return v.report, err
	}, v.show)
}

// parseSample reads --recompute, and returns how many of a project's blocks it asks for.
func parseSample(text string) (func(blocks uint64) uint64, error) {
	if text == "all" {
		text = "100%"
	}
	if n, err := strconv.ParseUint(text, 10, 64); text == "" || err == nil && n > 0 {
		return func(uint64) uint64 { return n }, nil
	}
	digits, isShare := strings.CutSuffix(text, "%")
	if share, err := strconv.ParseFloat(digits, 64); isShare && err == nil && 0 < share && share <= 100 {
		return func(blocks uint64) uint64 { return max(1, uint64(math.Ceil(float64(blocks)*share/100))) }, nil
	}
	return nil, misuse("--recompute %.40q is not a count of blocks like 100, a share like 5%%, or all", text)
}

func (v *verify) run(ctx context.Context, path string) error {
	sample, err := parseSample(v.recompute)
	if err != nil {
		return err
	}
	if err := checkCount("--cores", v.config.Cores, node.MaxCores); err != nil {
		return err
	}
	if err := v.prepare(path); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", path, withoutPath(err))
	}
	defer file.Close()
	verified, err := node.Verify(ctx, file, v.want)
	if err == nil && v.out != nil && v.out.reduced {
		if err := reduce.Check(verified.Manifest(), v.out.format); err != nil {
			return err
		}
	}
	if err == nil && v.recompute != "" {
		err = v.computeAgain(ctx, verified, sample(verified.Report.Verified))
	}
	if _, refused := errors.AsType[*node.Refusal](err); refused {
		return err
	} else if err != nil {
		return fmt.Errorf("%s is not verified: %w", path, err)
	}
	if v.report = verified.Report; v.out != nil {
		_, err = v.out.writeLocal(ctx, func(ctx context.Context) (results.Set, []uint64, error) {
			r := verified.Results(ctx)
			return r.Set, r.Answer, nil
		})
	}
	return err
}

func (v *verify) prepare(path string) error {
	// Opening a pipe would wait for its writer.
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", path, withoutPath(err))
	}
	if !info.Mode().IsRegular() {
		return misuse("%s is not a plain file, and an export must be read more than once", path)
	}
	if v.out == nil {
		return nil
	}
	if old, err := os.Stat(v.out.path); err == nil && os.SameFile(old, info) {
		return misuse("-o %s is the export itself", v.out.path)
	}
	if err := v.out.prepare(); err != nil {
		return err
	}
	if v.asJSON && v.out.stream == os.Stdout {
		return misuse("--json and the results cannot both go to standard output: add -o FILE")
	}
	return nil
}

func (v *verify) computeAgain(ctx context.Context, verified *node.Verified, blocks uint64) (err error) {
	if v.config.Runner, err = runnerCommand(); err != nil {
		return err
	}
	// The copies of the project's files must go, however this ends.
	ctx, stop := interruptible(ctx)
	defer stop()
	bar, began, total := progress{noun: "block"}, time.Now(), min(blocks, verified.Report.Verified)
	defer bar.close()
	v.config.Progress = func(done uint64) {
		if time.Since(began) > watchEvery && isTerminal(os.Stderr) {
			bar.update(done, total, "")
		}
	}
	return verified.Recompute(ctx, v.config, blocks)
}
