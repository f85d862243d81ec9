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
	s.publishRoute(api)

	op := operation(http.MethodGet, "/projects/{id}/results", "results", "Stream the verified results, in task order")
	content := map[string]*huma.MediaType{}
	for _, f := range []results.Format{results.CSV, results.JSONL, results.Parquet} {
		content[f.ContentType()] = &huma.MediaType{Schema: fileSchema()}
	}
	op.Responses = map[string]*huma.Response{"200": {Description: "The results. A failure part-way breaks the connection.", Content: content}}
	huma.Register(api, op, s.results)
}

func fileSchema() *huma.Schema { return &huma.Schema{Type: huma.TypeString, Format: "binary"} }

type resultsRequest struct {
	Ref
	Format  string `query:"format" doc:"csv (the default), jsonl or parquet."`
	Wait    bool   `query:"wait" doc:"First wait for the project to end."`
	Partial bool   `query:"partial" doc:"Accept a project that is not complete."`
}

func (s *server) results(ctx context.Context, in *resultsRequest) (*huma.StreamResponse, error) {
	format, err := results.ParseFormat(cmp.Or(in.Format, string(results.CSV)))
	if err != nil {
		return nil, problem(http.StatusBadRequest, "%v", err)
	}
	r, err := s.node.Results(ctx, in.ID, in.Wait, in.Partial)
	if err != nil {
		return nil, problemOf(err)
	}
	return &huma.StreamResponse{Body: func(c huma.Context) {
		_, w := humago.Unwrap(c)
		w.Header().Set("Content-Type", format.ContentType())
		w.Header().Set(client.StateHeader, string(r.Status.State))
		_ = http.NewResponseController(w).Flush() // tells the caller that the wait is over
		if err := results.Write(w, format, r.Map.Manifest, r.Chunks); err != nil {
			if ctx.Err() == nil {
				s.log.Warn("cannot send results", "name", r.Status.Name, "error", err)
			}
			// A response that ended cleanly would pass for all of the results.
			panic(http.ErrAbortHandler)
		}
	}}, nil
}
