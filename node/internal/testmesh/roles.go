package testmesh

import "github.com/covey-mesh/covey/ledger/record"

// OpenInvite makes a ticket that is for posting in public.
func OpenInvite() *record.Ticket {
	ticket, _ := founder.Invite(record.NewSecret(), record.Open, "")
	return ticket
}
