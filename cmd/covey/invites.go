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

func inviteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "invite",
		Short: "Print tickets that let others join this mesh",
		Long: `Print new tickets, one a line. A ticket is a secret, and is one vote however many
devices join with it: give each person their own. The founder and stewards may invite.

An --open ticket is for posting in public. Its devices cannot publish, and vote only in
projects with crowd = true, but they can read every project of the mesh.`,
		Example: `  covey invite --name Ada
  covey invite --name class --count 30 > tickets.txt
  covey invite --steward --qr
  covey invite --open --name website`,
	}
	var wanted client.Invitation
	cmd.Flags().StringVar(&wanted.Name, "name", "", "`WHO` the tickets are for")
	cmd.Flags().IntVar(&wanted.Count, "count", 1, "print `N` tickets, each a separate vote")
	cmd.Flags().BoolVar(&wanted.Steward, "steward", false, "let the holder invite others, and cancel any project")
	cmd.Flags().BoolVar(&wanted.Open, "open", false, "make a ticket to post in public, for crowd projects")
	qr := cmd.Flags().Bool("qr", false, "also draw each ticket as a QR code, on standard error")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if wanted.Open && wanted.Steward {
			return misuse("give --open or --steward, not both: anyone could then make votes")
		}
		return checkCount("--count", wanted.Count, node.MaxInvites)
	}
	return asksNode(cmd, func(c *client.Client, ctx context.Context) ([]string, error) {
		tickets, warning, err := c.InviteWithWarning(ctx, wanted)
		if err == nil && *qr {
			err = drawCodes(tickets)
		}
		if err == nil && wanted.Open {
			note("Whoever has an open ticket can read every project of this mesh, past and future, and see its members' addresses.")
		}
		if warning != "" {
			note("%s", warning)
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

func invitesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "invites",
		Short: "List the invites, with their devices and work",
		Long: `List the invites that this node has made, met, or has records of. Tickets that it made
together are numbered by line, as in class#7. BLOCKS is the work that an invite's devices
have reported, in the projects that this node has.`,
		Example: `  covey invites
  covey invites --devices
  covey invites --json | jq -r '.[] | select(.devices == []) | .voter'`,
	}
	devices := cmd.Flags().Bool("devices", false, "list each invite's devices below it")
	return asksNode(cmd, (*client.Client).Invites, func(w io.Writer, all []client.Invite) {
		row(w, "NAME", "VOTER", "ROLE", "FROM", "STATE", "DEVICES", "BLOCKS")
		for _, i := range all {
			state, connected := "away", 0
			for _, d := range i.Devices {
				if d.Connected {
					connected++
				}
			}
			switch {
			case i.Revoked:
				state = "revoked"
			case connected > 0:
				state = fmt.Sprintf("%d connected", connected)
			case len(i.Devices) == 0:
				state = "not seen"
			}
			row(w, cmp.Or(node.InviteLabel(i.Name, i.Number), "-"), fmt.Sprintf("%.8s", i.Voter), i.Role,
				cmp.Or(i.By, fmt.Sprintf("%.8s", i.ByVoter), "-"), state, fmt.Sprint(len(i.Devices)), number(i.Computed))
			for _, d := range i.Devices {
				if state := map[bool]string{true: "connected", false: "away"}[d.Connected]; *devices {
					row(w, "  "+cmp.Or(d.Name, "-"), "", "", "", state, d.ID, number(d.Computed))
				}
			}
		}
	})
}

func revokeCommand() *cobra.Command {
	return asksAbout(&cobra.Command{
		Use:   "revoke WHO",
		Short: "Withdraw an invite, for good",
		Long: `Withdraw an invite for good, with all of its devices and every invite below it. Their votes
stop counting, except in finished projects. The founder may, or a steward above the invite.

WHO is the invite's name, its voter key or a unique prefix of that, its ticket (- reads one
from standard input), or the peer ID of one of its devices.`,
		Example: `  covey revoke Ada
  covey revoke class#7
  covey revoke - < ticket.txt`,
	}, func(c *client.Client, ctx context.Context, arg string) (client.Revocation, error) {
		who, err := readTicket(arg)
		if err != nil {
			return client.Revocation{}, err
		}
		return c.Revoke(ctx, who)
	}, showRevocation)
}

func showRevocation(_ io.Writer, r client.Revocation) {
	first, devices := r.Invites[0], 0
	for _, i := range r.Invites {
		devices += len(i.Devices)
	}
	who := fmt.Sprintf("%q (%.8s)", node.InviteLabel(first.Name, first.Number), first.Voter)
	switch below := uint64(len(r.Invites) - 1); {
	case r.Already:
		note("%s was already revoked.", who)
	case first.Role == "steward":
		note("Revoked %s and every invite below it. This node knows of %s there, and %s in all.", who, counted(below, "invite"), counted(uint64(devices), "device"))
	default:
		note("Revoked %s, with %s that this node knows of.", who, counted(uint64(devices), "device"))
	}
	if !r.Already {
		note("Its work in finished projects stands (%s). The rest will be computed again.", counted(uint64(r.Standing), "record"))
	}
	for _, id := range r.Cancelled {
		note("Cancelled its unfinished project %s.", id)
	}
	for _, warning := range r.Warnings {
		note("%s", warning)
	}
	if r.Delivered {
		note("A second node has the revocation, and will pass it on.")
	} else {
		note("No second node knows yet, so keep this one running.")
	}
}
