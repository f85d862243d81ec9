// Covey runs a node of a volunteer computer that has no server, and is the
// command line to that node.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/adrg/xdg"
	"github.com/spf13/cobra"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/kernels/builtin"
	"github.com/covey-mesh/covey/kernels/runner"
)

// runnerArgument makes this program a node's or a try's child process.
const runnerArgument = "runner"

func main() {
	runtime.MemProfileRate = 0 // nothing reads the profile, and its table is resident
	var err error
	if len(os.Args) == 2 && os.Args[1] == runnerArgument {
		err = runner.Serve(builtin.Find)
	} else {
		err = execute()
	}
	if errors.Is(err, errUnread) {
		os.Exit(141) // as a shell reports SIGPIPE
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	if err != nil {
		note("covey: %v", err)
		os.Exit(exitCode(err))
	}
}

func execute() error {
	root := &cobra.Command{
		Use:   "covey",
		Short: "Covey shares out scientific work among volunteers' devices, and verifies it, with no server.",
		Example: `  covey node                         run this device's node; the first run founds a mesh
  covey invite --name Ada            print a ticket, for "covey join" on another device
  covey publish survey.toml          start a project
  covey results survey --wait -o survey.csv`,
		SilenceErrors: true, SilenceUsage: true,
	}
	cobra.EnableCommandSorting = false
	root.AddCommand(
		demoCommand(),
		nodeCommand(),
		joinCommand(),
		inviteCommand(),
		invitesCommand(),
		revokeCommand(),
		backupCommand(),
		infoCommand(),
		peersCommand(),
		doctorCommand(),
		kernelsCommand(),
		newCommand(),
		tryCommand(),
		publishCommand(),
		addCommand(),
		projectsCommand(),
		statusCommand(),
		resultsCommand(),
		failuresCommand(),
		cancelCommand(),
		removeCommand(),
	)
	root.AddCommand(proofCommands()...)
	root.PersistentFlags().String("dir", cmp.Or(os.Getenv("COVEY_DIR"), filepath.Join(xdg.DataHome, "covey")), "the node's data `FOLDER`, also set by COVEY_DIR")
	root.SetFlagErrorFunc(explainFlag)
	// Whatever fails before a command begins is a mistake in the command line.
	began := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if dataDir(cmd) == "" {
			return errors.New("--dir is empty")
		}
		began = true
		return nil
	}
	err := root.Execute()
	if err != nil && !began {
		return usageError{err}
	}
	return err
}

func dataDir(cmd *cobra.Command) string { return cmd.Flag("dir").Value.String() }

// connect returns a client of the node in the command's data folder.
func connect(cmd *cobra.Command) (*client.Client, error) { return client.Open(dataDir(cmd)) }

// runnerCommand starts this program as a runner.
func runnerCommand() ([]string, error) {
	self, err := os.Executable()
	return append(emulator(), self, runnerArgument), err
}

// interruptible is for a command that has something to clean up. The first
// SIGINT or SIGTERM ends the context, and a second ends the process.
func interruptible(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// note writes a line that is not data.
func note(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
