package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/kernels/builtin"
	"github.com/covey-mesh/covey/workpool/project"
)

func publishCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "publish FILE",
		Short: "Start a project, and print its ID",
		Long: `Start the project that a project file describes, and print its ID.
Once a second node holds the project, this one may be switched off.`,
		Example: `  covey publish survey.toml
  covey publish survey.toml --set density=2e7 --set 'name=Denser stars'
  covey results "$(covey publish survey.toml)" --wait -o survey.csv`,
	}
	sets := setFlag(cmd)
	return reports(cmd, func(args []string) (o client.Outcome, err error) {
		// Read here too, so that a mistake is found with no node running.
		file, _, err := readProject(args[0], *sets)
		if err != nil {
			return o, err
		}
		c, err := connect(cmd)
		if err != nil {
			return o, err
		}
		if o, err = c.Publish(cmd.Context(), file, *sets...); err == nil {
			note("Published %q: %s in %s.\n%s", o.Name, counted(o.Tasks, "task"), counted(o.Blocks, "block"), delivery(o))
		}
		return o, err
	}, func(w io.Writer, o client.Outcome) { row(w, o.ID) })
}

func delivery(o client.Outcome) string {
	if o.Delivered {
		return fmt.Sprintf("A second node holds it, so this one may be switched off. Finishing then takes %s.", counted(uint64(o.Quorum), "other voter"))
	}
	return "No second node holds it yet, so keep this one running."
}

func setFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("set", nil, "change a key of the file, as `KEY=VALUE`; repeatable")
}

// readProject reads a project file, or standard input for "-".
func readProject(path string, sets []string) (file []byte, m *project.Manifest, err error) {
	in := os.Stdin
	if path != "-" {
		if in, err = os.Open(path); err == nil {
			defer in.Close()
		}
	}
	if err == nil {
		file, err = io.ReadAll(io.LimitReader(in, project.MaxFileBytes+1))
	}
	if err != nil {
		return nil, nil, misuse("cannot read project file %s: %w", path, withoutPath(err))
	}
	if m, err = project.Parse(file, sets, project.Env{Kernels: builtin.All()}); err != nil {
		return nil, nil, usageError{fmt.Errorf("%s: %w", path, err)}
	}
	return file, m, nil
}
