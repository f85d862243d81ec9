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
	invite := operation(http.MethodPost, "/invites", "invite", "Make tickets, each for a new voter")
	invite.DefaultStatus, invite.MaxBodyBytes, invite.BodyReadTimeout = http.StatusCreated, 4<<10, requestTimeout
	route(api, invite, s.invite)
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
		Invite: i.Invite, Voter: i.Voter, Steward: i.Steward,
		Addrs: i.Addrs, Peers: i.Peers, Cores: i.Cores, State: i.State, Reason: i.Reason,
	}, err
}

func (s *server) peers(context.Context, *struct{}) ([]client.Peer, error) {
	peers := []client.Peer{}
	for _, p := range s.node.Peers() {
		peers = append(peers, client.Peer(p))
	}
	return peers, nil
}

func (s *server) invite(_ context.Context, in *struct{ Body *client.Invitation }) ([]string, error) {
	i := cmp.Or(in.Body, &client.Invitation{})
	return s.node.Invite(i.Name, cmp.Or(i.Count, 1), i.Steward)
}
