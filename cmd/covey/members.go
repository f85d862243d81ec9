package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/skip2/go-qrcode"
	"github.com/spf13/cobra"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/node"
)

func infoCommand() *cobra.Command {
	return asksNode(&cobra.Command{
		Use:   "info",
		Short: "Describe this node",
		Long:  "Describe this node. Only --json shows the token of its HTTP API.",
		Example: `  covey info
  covey info --json | jq -r .token`,
	}, (*client.Client).Info, func(w io.Writer, i client.Info) {
		field(w, "name", i.Name)
		field(w, "id", i.ID)
		field(w, "state", strings.TrimSuffix(i.State+": "+i.Reason, ": "))
		field(w, "cores", fmt.Sprint(i.Cores))
		field(w, "peers", fmt.Sprint(i.Peers))
		field(w, "mesh", i.Mesh)
		invite := cmp.Or(i.Invite, i.Voter)
		if i.Steward {
			invite += " (may invite others)"
		}
		field(w, "invite", invite)
		field(w, "api", i.API)
		field(w, "addresses", strings.Join(i.Addrs, "\n"))
	})
}

func peersCommand() *cobra.Command {
	return asksNode(&cobra.Command{
		Use:   "peers",
		Short: "List the connected members",
		Long:  "List the connected members. Devices with the same VOTER share one vote.",
		Example: `  covey peers
  covey peers --json | jq -r '.[].name'`,
	}, (*client.Client).Peers, func(w io.Writer, peers []client.Peer) {
		if len(peers) == 0 {
			note("No member is connected. One must be running and within reach: on this network, or at an address given with --peer.\n" +
				"The founder or a steward adds members with `covey invite`.")
			return
		}
		row(w, "NAME", "INVITE", "VOTER", "ADDRESS", "ID")
		for _, p := range peers {
			row(w, p.Name, cmp.Or(p.Invite, "-"), fmt.Sprintf("%.8s", p.Voter), p.Addr, p.ID)
		}
	})
}

func inviteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "invite",
		Short: "Print tickets that let others join this mesh",
		Long: `Print new tickets, one a line. A ticket is a secret, and is one vote however many
devices join with it: give each person their own. The founder and stewards may invite.`,
		Example: `  covey invite --name Ada
  covey invite --name class --count 30 > tickets.txt
  covey invite --steward --qr`,
	}
	var wanted client.Invitation
	cmd.Flags().StringVar(&wanted.Name, "name", "", "`WHO` the tickets are for")
	cmd.Flags().IntVar(&wanted.Count, "count", 1, "print `N` tickets, each a separate vote")
	cmd.Flags().BoolVar(&wanted.Steward, "steward", false, "let the holder invite others, and cancel any project")
	qr := cmd.Flags().Bool("qr", false, "also draw each ticket as a QR code, on standard error")
	cmd.PreRunE = func(*cobra.Command, []string) error { return checkCount("--count", wanted.Count, node.MaxInvites) }
	return asksNode(cmd, func(c *client.Client, ctx context.Context) ([]string, error) {
		tickets, err := c.Invite(ctx, wanted)
		if err == nil && *qr {
			err = drawCodes(tickets)
		}
		return tickets, err
	}, func(w io.Writer, tickets []string) { fmt.Fprintln(w, strings.Join(tickets, "\n")) })
}

func drawCodes(tickets []string) error {
	for _, ticket := range tickets {
		// Capitals make a smaller code, and a ticket's case does not count.
		code, err := qrcode.New(strings.ToUpper(ticket), qrcode.Low)
		if err != nil {
			return fmt.Errorf("cannot draw the ticket as a QR code: %w", err)
		}
		note("%s", code.ToSmallString(false))
	}
	return nil
}
