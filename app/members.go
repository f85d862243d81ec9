package app

import (
	"cmp"
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/node"
)

func (s *server) memberRoutes(api huma.API) {
	route(api, operation(http.MethodGet, "/node", "node", "Describe this node"), s.info)
	route(api, operation(http.MethodGet, "/peers", "peers", "List the connected members"), s.peers)
	route(api, operation(http.MethodGet, "/kernels", "kernels", "List the built-in kernels"),
		func(context.Context, *struct{}) ([]*node.Kernel, error) { return Kernels(), nil })
	route(api, operation(http.MethodGet, "/invites", "invites", "List the invites that this node knows of"), s.invites)
	invite := operation(http.MethodPost, "/invites", "invite", "Make tickets, each for a new voter")
	invite.DefaultStatus, invite.MaxBodyBytes, invite.BodyReadTimeout = http.StatusCreated, 4<<10, requestTimeout
	huma.Register(api, invite, s.invite)
	revoke := operation(http.MethodPost, "/revocations", "revoke", "Withdraw an invite, with all below it")
	revoke.MaxBodyBytes, revoke.BodyReadTimeout = 64<<10, requestTimeout
	route(api, revoke, s.revoke)
	route(api, operation(http.MethodPost, "/backup", "backup", "Get the ticket of this node's own invite, which restores it"),
		func(context.Context, *struct{}) (client.Backup, error) {
			b, err := s.node.Backup()
			return client.Backup(b), err
		})
	route(api, operation(http.MethodGet, "/doctor", "doctor", "Say what is wrong, and what to do"),
		func(ctx context.Context, _ *struct{}) ([]client.Finding, error) {
			found, err := s.node.Diagnose(ctx)
			return Findings(found), err
		})
}

// Kernels lists the built-in kernels as JSON shows them, with no list null.
func Kernels() (all []*node.Kernel) {
	for _, k := range node.Kernels() {
		shown := *k
		shown.Params = orEmpty(k.Params)
		all = append(all, &shown)
	}
	return all
}

func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

func (s *server) info(ctx context.Context, _ *struct{}) (client.Info, error) {
	i, err := s.node.Info(ctx)
	return client.Info{
		ID: i.ID, Name: i.Name, API: s.url, Token: s.node.Token(), Mesh: i.Mesh, Founded: i.Founded,
		Invite: i.Invite, Voter: i.Voter, Role: i.Role, Steward: i.Steward, Revoked: i.Revoked,
		Addrs: i.Addrs, Peers: i.Peers, Cores: i.Cores, DiskUsed: i.DiskUsed, DiskBudget: i.DiskBudget, State: i.State, Reason: i.Reason,
	}, err
}

func (s *server) peers(context.Context, *struct{}) ([]client.Peer, error) {
	return convert(s.node.Peers(), func(p node.Peer) client.Peer { return client.Peer(p) }), nil
}

// tickets keeps its warning in a header, since its body is only a list.
type tickets struct {
	Warning string `header:"Covey-Warning" doc:"Why devices elsewhere cannot use the tickets, and what to do."`
	Body    []string
}

func (s *server) invite(_ context.Context, in *struct{ Body *client.Invitation }) (*tickets, error) {
	i := *cmp.Or(in.Body, &client.Invitation{})
	i.Count = cmp.Or(i.Count, 1)
	made, err := s.node.Invite(node.Invitation(i))
	if err != nil {
		return nil, problemOf(err)
	}
	return &tickets{s.node.TicketWarning(), made}, nil
}

func (s *server) invites(ctx context.Context, _ *struct{}) ([]client.Invite, error) {
	all, err := s.node.Invites(ctx)
	return convert(all, shownInvite), err
}

func shownInvite(i *node.Invite) client.Invite {
	return client.Invite{
		Name: i.Name, Number: i.Number, Voter: i.Voter, Role: i.Role, By: i.By, ByVoter: i.ByVoter, Made: i.Made, Revoked: i.Revoked,
		Computed: i.Computed, Devices: convert(i.Devices, func(d *node.Device) client.Device { return client.Device(*d) }),
	}
}

func (s *server) revoke(ctx context.Context, in *struct{ Body client.Withdrawal }) (client.Revocation, error) {
	r, err := s.node.Revoke(ctx, in.Body.Who)
	return client.Revocation{
		Invites: convert(r.Invites, shownInvite), Already: r.Already, Standing: r.Standing,
		Cancelled: orEmpty(r.Cancelled), Delivered: r.Delivered, Warnings: r.Warnings,
	}, err
}

// Findings lists a node's findings as JSON shows them.
func Findings(all []node.Finding) []client.Finding {
	return convert(all, func(f node.Finding) client.Finding { return client.Finding(f) })
}

// convert never returns nil, which JSON would show as null.
func convert[From, To any](list []From, to func(From) To) []To {
	out := make([]To, len(list))
	for i, v := range list {
		out[i] = to(v)
	}
	return out
}
