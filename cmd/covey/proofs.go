package main

import (
	"context"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/covey-mesh/covey/ledger/blob"
	"github.com/covey-mesh/covey/workpool/project"
)

func proofCommands() []*cobra.Command { return []*cobra.Command{exportCommand(), verifyCommand()} }

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export PROJECT",
		Short: "Write a project, its results and their proofs to one file",
		Long: `Write a project's manifest, kernel, inputs, results and proofs to one CAR file, which anyone
can check with "covey verify". It holds no secret, but does name the invites that took part.
An unfinished project is an error without --partial.` + aboutProject,
		Example: `  covey export survey -o survey.car
  covey export survey | zstd > survey.car.zst`,
		Args: asInUse,
	}
	out := new(output)
	cmd.Flags().StringVarP(&out.path, "output", "o", "", "write to `FILE` (default: standard output)")
	partial := cmd.Flags().Bool("partial", false, "export what there is, even if that is not all")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := out.open(); err != nil {
			return out.cannotWrite(err)
		}
		if out.onTerminal() {
			return misuse("an export is not text: add -o FILE.car")
		}
		c, err := connect(cmd)
		if err != nil {
			return err
		}
		stream, err := c.Export(cmd.Context(), args[0], *partial)
		if err != nil {
			return err
		}
		defer stream.Close()
		var size int64
		err = out.write(cmd.Context(), func(ctx context.Context, w io.Writer) (err error) {
			defer context.AfterFunc(ctx, func() { stream.Close() })()
			if size, err = blob.Pour(w, stream); err != nil || out.stream != nil {
				return err
			}
			// Its owner may well remove the project next.
			return w.(interface{ Sync() error }).Sync()
		})
		if err != nil {
			return err
		}
		note("Exported project %s, in %s.", stream.ID, humanize.Bytes(uint64(size)))
		if stream.State != project.Complete {
			note("This export is partial: the project is %s.", stream.State)
		}
		return nil
	}
	return cmd
}
