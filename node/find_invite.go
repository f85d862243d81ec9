package node

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
	"github.com/covey-mesh/covey/workpool/project"
)

// findInvite returns the one invite that a user means, and the list that it is in.
func (n *Node) findInvite(ctx context.Context, who string) (target *Invite, all []*Invite, err error) {
	who = strings.TrimSpace(who)
	var others []record.Chain
	matches := func(i *Invite) bool {
		return len(who) >= shortestPrefix && strings.HasPrefix(i.Voter, who) ||
			who == strings.TrimSpace(i.Name) || who == InviteLabel(i.Name, i.Number)
	}
	node, isDevice := mesh.ParsePeerID(who)
	switch {
	case who == "":
		return nil, nil, refuse(BadInput, "say whose invite to revoke")
	case isDevice:
		matches = func(i *Invite) bool { return i.devices[node] != nil }
	case len(who) > record.MaxName+len("#10000"): // longer than any name, so it is not echoed
		ticket, err := record.ParseTicket(who)
		if err != nil {
			return nil, nil, refuse(BadInput, "%v", err)
		}
		if ticket.Mesh != n.self.Identity.Mesh {
			return nil, nil, refuse(BadInput, "the ticket is of another mesh")
		}
		others = append(others, ticket.Chain)
		matches = func(i *Invite) bool { return slices.Equal(i.path, ticket.Chain.Path()) }
	}
	if all, err = n.invites(ctx, others...); err != nil {
		return nil, nil, err
	}
	// A whole key is never a name: a steward could name an invite so.
	if isKey := func(i *Invite) bool { return i.Voter == who }; slices.ContainsFunc(all, isKey) {
		matches = isKey
	}
	found := slices.DeleteFunc(slices.Clone(all), func(i *Invite) bool { return !matches(i) })
	// A name may be given again once its invite is revoked.
	if live := slices.DeleteFunc(slices.Clone(found), func(i *Invite) bool { return i.Revoked }); len(live) > 0 {
		found = live
	}
	switch len(found) {
	case 1:
		return found[0], all, nil
	case 0:
		return nil, nil, noSuchInvite(who, all)
	}
	var choices []string
	for _, i := range found[:min(len(found), 20)] {
		choices = append(choices, i.describe())
	}
	return nil, nil, refuse(BadInput, "%q could be any of %d invites; give its key:\n  %s", who, len(found), strings.Join(choices, "\n  "))
}

func noSuchInvite(who string, all []*Invite) error {
	var names []string
	for _, i := range all {
		names = append(names, i.Name)
	}
	hint := "`covey invites` lists them, and a ticket names its own"
	if likely := project.Suggest(who, slices.Compact(names)); likely != "" {
		hint = fmt.Sprintf("did you mean %q?", likely)
	}
	return refuse(NotFound, "this node knows of no invite %q: %s", who, hint)
}

func (i *Invite) describe() string {
	text := fmt.Sprintf("%s (%q", i.Voter, InviteLabel(i.Name, i.Number))
	if i.ByVoter != "" {
		text += fmt.Sprintf(", from %q", i.By)
	}
	if len(i.Devices) > 0 && i.Devices[0].Name != "" {
		text += fmt.Sprintf(", on %q", i.Devices[0].Name)
	}
	return text + ")"
}
