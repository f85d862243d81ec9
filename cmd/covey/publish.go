package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/workpool/project"
)

func publishCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "publish FILE",
		Short: "Start a project, and print its ID",
		Long: `Start the project that a project file describes, and print its ID. FILE may be a folder with a covey.toml.
Once a second node holds the project, this one may be switched off.`,
		Example: `  covey publish survey.toml
  covey publish survey.toml --set density=2e7 --set 'name=Denser stars'
  covey publish survey.toml --set velocity.to=2e9 --reuse survey
  covey results "$(covey publish survey.toml)" --wait -o survey.csv`,
	}
	var s client.Submission
	sets := setFlag(cmd)
	cmd.Flags().StringVar(&s.Reuse, "reuse", "", "keep the results of `PROJECT` where the kernel and the inputs are the same")
	cmd.Flags().StringVar(&s.OnlyFailed, "only-failed", "", "compute again only the tasks that failed in `PROJECT`")
	return reports(cmd, func(args []string) (o client.Outcome, err error) {
		f, err := openProject(args[0], *sets)
		if err != nil {
			return o, err
		}
		s.File, s.Sets, s.Files, s.Paths = f.text, *sets, f.files, f.inputs
		c, err := connect(cmd)
		if err != nil {
			return o, err
		}
		o, err = c.Submit(cmd.Context(), s)
		if p, ok := errors.AsType[*client.Problem](err); ok && p.Status == http.StatusUnprocessableEntity {
			return o, f.blame(err)
		} else if err != nil {
			return o, err
		}
		for _, warning := range o.Warnings {
			note("Warning: %s", warning)
		}
		soFar := ""
		if o.Search != nil {
			soFar = " so far, and the search will add more"
		}
		note("Published %q: %s in %s%s.", o.Name, counted(o.Tasks, "task"), counted(o.Blocks, "block"), soFar)
		if s.Reuse != "" || s.OnlyFailed != "" {
			note("Reused the results of %s.", counted(o.ReusedTasks, "task"))
		}
		if p := f.draft.Program; p != nil && p.Module == nil {
			note("A command runs only on nodes that trust this one. Volunteers start theirs with: --trust %s", o.Publisher)
		}
		note("%s", delivery(o))
		return o, nil
	}, showID)
}

func addCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add PROJECT FILE",
		Short: "Add tasks to a project that this node published",
		Long: `Add tasks to a project that this node published, and print its ID. FILE holds each task's inputs, as CSV,
a JSON array or JSON lines; - is standard input. An input with one value in the project may be left out.`,
		Example: `  covey add survey more.csv
  echo '{"velocity": 3e8}' | covey add survey -`,
	}
	return reports(cmd, func(args []string) (o client.Outcome, err error) {
		tasks, err := readFile(args[1], project.MaxTasksBody)
		if err != nil {
			return o, misuse("cannot read %s: %w", args[1], withoutPath(err))
		}
		c, err := connect(cmd)
		if err != nil {
			return o, err
		}
		if o, err = c.AddTasks(cmd.Context(), args[0], tasks); err == nil {
			note("%q now has %s.\n%s", o.Name, counted(o.Tasks, "task"), delivery(o))
		}
		return o, err
	}, showID)
}

func showID(w io.Writer, o client.Outcome) { row(w, o.ID) }

func delivery(o client.Outcome) string {
	if !o.Delivered {
		return "No second node holds it yet, so keep this one running."
	}
	text := fmt.Sprintf("A second node holds it, so this one may be switched off. Finishing then takes %s.", counted(uint64(o.Quorum), "other voter"))
	if o.Audits != nil {
		text += "\nIt is complete only once this node has run its audits, for which it needs a core."
	}
	return text
}

func setFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("set", nil, "change a key of the file, as `KEY=VALUE`; repeatable")
}
