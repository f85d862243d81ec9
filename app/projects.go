package app

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/workpool/project"
)

// Ref is the project that a path names. huma fills only exported embedded types.
type Ref struct {
	ID string `path:"id" doc:"A project's ID, a unique prefix of one, or its name, percent-encoded."`
}

func (s *server) projectRoutes(api huma.API) {
	route(api, operation(http.MethodGet, "/projects", "projects", "List the projects, the newest first"),
		func(ctx context.Context, _ *struct{}) ([]project.Status, error) { return s.node.Projects(ctx) })
	route(api, operation(http.MethodGet, "/projects/{id}", "status", "Show a project's progress"),
		func(ctx context.Context, in *Ref) (project.Status, error) { return s.node.Status(ctx, in.ID) })
	route(api, operation(http.MethodDelete, "/projects/{id}", "remove", "Delete this node's copy of a project"),
		func(ctx context.Context, in *Ref) (project.Status, error) { return s.node.Remove(ctx, in.ID) })
	route(api, operation(http.MethodPost, "/projects/{id}/cancel", "cancel", "End a project for everyone"),
		func(ctx context.Context, in *Ref) (client.Outcome, error) {
			outcome, err := s.node.Cancel(ctx, in.ID)
			return client.Outcome(outcome), err
		})
	s.publishRoutes(api)
	s.resultsRoutes(api)
}
