package main

import (
	"context"
	"io"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/workpool/project"
)

const (
	// watchEvery is how often a waiting command asks for the project's status.
	watchEvery = 250 * time.Millisecond
	// stallAfter passes over the moment that volunteers take to answer a new project.
	stallAfter = time.Second
)

func resultsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "results PROJECT",
		Short: "Write a project's verified results",
		Long: `Write a project's verified results, in task order, and save the files among them.
An unfinished project is an error without --wait or --partial.` + aboutProject,
		Example: `  covey results survey --wait -o survey.csv
  covey results survey -o survey.parquet
  covey results survey --reduced
  covey results survey --partial --format jsonl | head`,
		Args: asInUse,
	}
	var options client.ResultsOptions
	cmd.Flags().BoolVar(&options.Wait, "wait", false, "first wait for the project to end")
	cmd.Flags().BoolVar(&options.Partial, "partial", false, "write what is verified, even if that is not all")
	out := outputFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := out.prepare(); err != nil {
			return err
		}
		c, err := connect(cmd)
		if err != nil {
			return err
		}
		return saveResults(cmd.Context(), c, args[0], options, out)
	}
	return cmd
}

func saveResults(ctx context.Context, c *client.Client, ref string, options client.ResultsOptions, out *output) error {
	folder := out.filesFolder()
	defer folder.close()
	options.Format, options.Reduced, options.Folder = string(out.format), out.reduced, folder.Folder
	stream, err := awaitResults(ctx, c, ref, options)
	if err != nil {
		if s, unknown := c.Status(ctx, ref); unknown == nil && s.State == project.Halted {
			noteProjectFailures(ctx, c, s.ID)
		}
		return err
	}
	defer stream.Close()
	if stream.State != project.Complete {
		note("These results are partial: the project is %s.", stream.State)
	}
	err = out.write(ctx, func(ctx context.Context, w io.Writer) error {
		defer context.AfterFunc(ctx, func() { stream.Close() })()
		if _, err := io.Copy(w, stream); err != nil {
			return err
		}
		if folder.Count = stream.Files(); folder.Count == 0 || folder.Save == nil {
			return nil
		}
		options.Wait = false
		return c.Files(ctx, stream.ID, options, folder.save)
	})
	if err == nil {
		folder.note()
		noteProjectFailures(ctx, c, stream.ID)
	}
	return err
}

// awaitResults leaves the waiting to the node, and meanwhile shows how it is going.
func awaitResults(ctx context.Context, c *client.Client, ref string, options client.ResultsOptions) (*client.Results, error) {
	if options.Wait {
		var watching sync.WaitGroup
		defer watching.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		watching.Go(func() { watch(ctx, c, ref) })
	}
	return c.Results(ctx, ref, options)
}

// watch draws a bar on a terminal. Elsewhere it gives each reason for a stall once.
func watch(ctx context.Context, c *client.Client, ref string) {
	bar, terminal := progress{noun: "block"}, isTerminal(os.Stderr)
	defer bar.close()
	told, moving := map[string]bool{}, time.Now()
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(watchEvery):
		}
		s, err := c.Status(ctx, ref)
		if err != nil || s.State != project.Running {
			return // the request for results says why
		}
		ref = s.ID // a newer project may take the name
		if s.WaitingFor == "" {
			moving = time.Now()
		}
		if time.Since(moving) < stallAfter {
			s.WaitingFor = ""
		}
		if terminal {
			bar.update(s.Verified, s.Blocks, s.WaitingFor)
		} else if s.WaitingFor != "" && !told[s.WaitingFor] {
			told[s.WaitingFor] = true
			note("waiting for: %s", s.WaitingFor)
		}
	}
}
