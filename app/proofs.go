package app

import (
	"context"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/covey-mesh/covey/node"
)

type exportRequest struct {
	Ref
	Partial bool `query:"partial" doc:"Accept a project that is not complete."`
}

func (s *server) proofRoutes(api huma.API) {
	op := operation(http.MethodGet, "/projects/{id}/export", "export", "Stream a project with its results and their proofs, as a CAR file")
	op.Responses = map[string]*huma.Response{"200": {
		Description: "A stream. A failure part-way breaks the connection.",
		Content:     map[string]*huma.MediaType{node.ExportType: {Schema: fileSchema()}},
	}}
	huma.Register(api, op, func(ctx context.Context, in *exportRequest) (*huma.StreamResponse, error) {
		x, err := s.node.Export(ctx, in.ID, in.Partial)
		if err != nil {
			return nil, problemOf(err)
		}
		return s.stream(&node.Results{Status: x.Status}, node.ExportType, func(w io.Writer, header http.Header) error {
			download(header, x.Status.ID+".car")
			return x.Write(ctx, w)
		}), nil
	})
}
