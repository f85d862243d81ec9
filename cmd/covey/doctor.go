package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/covey-mesh/covey/app"
	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/node"
)

// doctorTimeout is when a node that does not answer is itself the finding.
const doctorTimeout = 10 * time.Second

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say what is wrong with this node, and what to do",
		Long: `Check the data folder, the disk, the invite, the network and the projects, and say what to do
about each fault. It exits 1 if any finding is a problem. The node need not be running.`,
		Example: `  covey doctor
  covey doctor --json | jq -r '.[] | select(.level == "problem") | .detail'`,
	}
	var found []client.Finding
	cmd.PostRunE = func(*cobra.Command, []string) error {
		var problems uint64
		for _, f := range found {
			if f.Level == node.LevelProblem {
				problems++
			}
		}
		if problems > 0 {
			return fmt.Errorf("found %s", counted(problems, "problem"))
		}
		return nil
	}
	return reports(cmd, func([]string) ([]client.Finding, error) {
		found = diagnose(cmd)
		return found, nil
	}, func(w io.Writer, found []client.Finding) {
		for _, f := range found {
			if f.Advice != "" {
				f.Detail += "\nTo do: " + f.Advice
			}
			field(w, fmt.Sprintf("%-8s %s", f.Level, f.Check), f.Detail)
		}
	})
}

func diagnose(cmd *cobra.Command) []client.Finding {
	c, err := connect(cmd)
	if err != nil {
		return app.Findings(node.DiagnoseFolder(dataDir(cmd)))
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), doctorTimeout)
	defer cancel()
	found, err := c.Doctor(ctx)
	if err != nil {
		return []client.Finding{{Check: "node", Level: node.LevelProblem, Detail: err.Error(), Advice: "it may be suspended, stuck or an older Covey: stop it, and start it again"}}
	}
	return found
}
