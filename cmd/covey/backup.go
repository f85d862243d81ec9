package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/ledger/blob"
	"github.com/covey-mesh/covey/node"
)

// savedBackup leaves out the secret.
type savedBackup struct {
	File string `json:"file"`
	Mesh string `json:"mesh"`
	Role string `json:"role"`
}

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup",
		Short: "Save this node's invite, such as the founder's key",
		Long: `Save the key of this node's invite in a new file that only you can read. The node need not be running.
The file is a ticket: "covey join - < FILE" on another device restores the invite there, with its
powers. The founder's cannot be replaced or revoked, so keep it safe. It holds no projects or results.`,
		Example: `  covey backup -o founder.ticket
  covey backup -o - | gpg --symmetric -o founder.gpg
  covey join - < founder.ticket`,
	}
	path := cmd.Flags().StringP("output", "o", "", "the new `FILE` to write, or - for a pipe")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		switch {
		case *path == "":
			return misuse("a backup is a secret, so say where it goes: add -o FILE")
		case *path == "-" && isTerminal(os.Stdout):
			return misuse("a backup is a secret, and is not shown on a terminal: give -o FILE")
		case *path == "-" && cmd.Flag("json").Changed:
			return misuse("give -o - or --json, not both: each writes to standard output")
		}
		return nil
	}
	return reports(cmd, func([]string) (saved savedBackup, err error) {
		save := func(w io.Writer) error {
			b, err := getBackup(cmd)
			if err == nil {
				_, err = fmt.Fprintln(w, b.Ticket)
			}
			saved = savedBackup{*path, b.Mesh, b.Role}
			return err
		}
		if *path == "-" {
			err = save(os.Stdout)
		} else {
			err = writeSecret(*path, save)
		}
		return saved, err
	}, func(_ io.Writer, b savedBackup) {
		note("Saved the key of this node's invite (%s). Whoever has it can act as that invite, so keep it safe, and off this device.\n"+
			"To restore it, run `covey join - < FILE` on another.", b.Role)
	})
}

func getBackup(cmd *cobra.Command) (client.Backup, error) {
	if c, err := connect(cmd); err == nil {
		return c.Backup(cmd.Context())
	}
	b, err := node.BackupOf(dataDir(cmd))
	return client.Backup(b), err
}

// writeSecret makes a file for its owner alone. It replaces nothing, and follows no link.
func writeSecret(path string, fill func(io.Writer) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and a backup replaces nothing: choose another name", path)
	} else if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, withoutPath(err))
	}
	if err := cmp.Or(fill(f), f.Sync(), f.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	_ = blob.SyncDir(filepath.Dir(path)) // not every drive can
	return nil
}
