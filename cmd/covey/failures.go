package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/workpool/project/results"
)

// notedFailures is how many failures come with results.
const notedFailures = 3

func failuresCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "failures PROJECT",
		Short: "Show a project's failed tasks",
		Long: `Show a project's first failed tasks, each with its input, its error and the end of its standard error.
The project need not be finished.` + aboutProject,
		Example: `  covey failures survey
  covey failures survey --limit 1000 --json`,
	}
	limit := cmd.Flags().Int("limit", client.DefaultFailures, "show at most `N` tasks")
	cmd.PreRunE = func(*cobra.Command, []string) error { return checkCount("--limit", *limit, client.MaxFailures) }
	return asksAbout(cmd, func(c *client.Client, ctx context.Context, ref string) (results.Failures, error) {
		return c.Failures(ctx, ref, *limit)
	}, func(w io.Writer, f results.Failures) { showFailures(w, f, "--limit shows more.") })
}

// noteProjectFailures adds to a command that has done its work, so it never fails.
func noteProjectFailures(ctx context.Context, c *client.Client, id string) {
	f, err := c.Failures(ctx, id, notedFailures)
	if err != nil {
		note("Cannot tell whether any task failed: %v", err)
	}
	noteFailures(f, fmt.Sprintf("`covey failures %s` shows more.", id))
}

func noteFailures(f results.Failures, more string) {
	if f.Count > 0 {
		showFailures(os.Stderr, f, more)
	}
}

// showFailures ends with more if it leaves any out.
func showFailures(w io.Writer, f results.Failures, more string) {
	fmt.Fprintf(w, "%s failed.\n", counted(f.Count, "task"))
	for _, failure := range f.First {
		fmt.Fprintf(w, "\ntask %d\n", failure.Task)
		showPeerText(w, "input", string(failure.Input))
		showPeerText(w, "error", string(failure.Error))
		showPeerText(w, "stderr", string(failure.Stderr))
	}
	if shown := uint64(len(f.First)); shown < f.Count {
		fmt.Fprintf(w, "\nThat is %s of %s. %s\n", number(shown), number(f.Count), more)
	}
}

// showPeerText keeps the lines and spaces of a traceback. Every line is
// indented, so that none can pass for Covey's own.
func showPeerText(w io.Writer, label, text string) {
	text = strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(text)
	for line := range strings.Lines(strings.TrimRight(text, "\n")) {
		safe := fmt.Appendf(nil, "  %-8s", label)
		for _, r := range strings.TrimSuffix(line, "\n") {
			safe = kernels.AppendRune(safe, r)
		}
		_, _ = w.Write(append(safe, '\n'))
		label = ""
	}
}
