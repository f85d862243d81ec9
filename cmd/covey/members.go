package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/covey-mesh/covey/app/client"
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
		field(w, "disk", humanize.IBytes(uint64(i.DiskUsed))+" of "+humanize.IBytes(uint64(i.DiskBudget)))
		field(w, "peers", fmt.Sprint(i.Peers))
		field(w, "mesh", i.Mesh)
		field(w, "invite", cmp.Or(i.Invite, i.Voter))
		switch {
		case i.Revoked:
			field(w, "role", i.Role+" (revoked)")
		case i.Steward:
			field(w, "role", i.Role+" (may invite others)")
		case i.Role == "open":
			field(w, "role", "open (cannot publish, and votes only in crowd projects)")
		default:
			field(w, "role", i.Role)
		}
		field(w, "api", i.API)
		field(w, "addresses", strings.Join(i.Addrs, "\n"))
	})
}

func peersCommand() *cobra.Command {
	return asksNode(&cobra.Command{
		Use:   "peers",
		Short: "List the connected members",
		Long:  "List the connected members. Devices with the same VOTER share one vote.\nA relayed connection goes through another member.",
		Example: `  covey peers
  covey peers --json | jq -r '.[].name'`,
	}, (*client.Client).Peers, func(w io.Writer, peers []client.Peer) {
		if len(peers) == 0 {
			note("No member is connected. One must be running and within reach: on this network, or at an address given with --peer.\n" +
				"The founder or a steward adds members with `covey invite`, and `covey doctor` says why dials fail.")
			return
		}
		row(w, "NAME", "INVITE", "VOTER", "CONNECTION", "ADDRESS", "ID")
		for _, p := range peers {
			row(w, p.Name, cmp.Or(p.Invite, "-"), fmt.Sprintf("%.8s", p.Voter), p.Connection, p.Addr, p.ID)
		}
	})
}
