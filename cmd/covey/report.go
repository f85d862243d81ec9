package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/workpool/project"
)

// reports completes a command that gets a value and prints it: with show, whose
// tabs line up as columns, or as JSON.
func reports[T any](cmd *cobra.Command, get func(args []string) (T, error), show func(io.Writer, T)) *cobra.Command {
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.Args = asInUse
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		value, err := get(args)
		if err != nil {
			return err
		}
		if *asJSON {
			out := json.NewEncoder(os.Stdout)
			out.SetIndent("", "  ")
			out.SetEscapeHTML(false)
			return out.Encode(value)
		}
		out := bufio.NewWriter(os.Stdout)
		columns := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		show(columns, value)
		_ = columns.Flush() // out keeps the first error
		return out.Flush()
	}
	return cmd
}

// asksNode is reports, for a value that the node has.
func asksNode[T any](cmd *cobra.Command, get func(*client.Client, context.Context) (T, error), show func(io.Writer, T)) *cobra.Command {
	return asksAbout(cmd, func(c *client.Client, ctx context.Context, _ string) (T, error) { return get(c, ctx) }, show)
}

// asksAbout is asksNode, for a command whose argument is a project.
func asksAbout[T any](cmd *cobra.Command, get func(*client.Client, context.Context, string) (T, error), show func(io.Writer, T)) *cobra.Command {
	return reports(cmd, func([]string) (value T, err error) {
		c, err := connect(cmd)
		if err != nil {
			return value, err
		}
		return get(c, cmd.Context(), cmd.Flags().Arg(0))
	}, show)
}

// row writes one line of a table.
func row(w io.Writer, cells ...string) {
	fmt.Fprintln(w, strings.Join(cells, "\t"))
}

// field writes a label and its value, if there is one. Every line of the value
// is indented, so that a publisher's text cannot pass for another field.
func field(w io.Writer, label, value string) {
	for line := range strings.Lines(value) {
		row(w, label, strings.Join(strings.Fields(line), " "))
		label = ""
	}
}

func number(n uint64) string { return humanize.Comma(int64(n)) }

// counted returns "1 block" or "2,000 blocks".
var counted = project.Counted

func isTerminal(f *os.File) bool { return isatty.IsTerminal(f.Fd()) }
