package app

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/node"
	"github.com/covey-mesh/covey/workpool/project"
)

type publishRequest struct {
	Sets []string `query:"set,explode" doc:"KEY=VALUE, which changes a key of the file. Later ones win."`
	raw  *http.Request
}

// Resolve keeps the request, because huma reads a body as raw or as multipart but not as either.
func (p *publishRequest) Resolve(c huma.Context) []error {
	p.raw, _ = humago.Unwrap(c)
	return nil
}

func (s *server) publishRoute(api huma.API) {
	op := operation(http.MethodPost, "/projects", "publish", "Publish a project")
	op.DefaultStatus = http.StatusCreated
	route(api, op, func(ctx context.Context, in *publishRequest) (client.Outcome, error) {
		file, err := projectFile(in.raw)
		if err != nil {
			return client.Outcome{}, bodyProblem(err)
		}
		outcome, err := s.node.Publish(ctx, node.Submission{File: file, Sets: in.Sets})
		return client.Outcome(outcome), err
	})
	// Described afterwards, so that huma leaves the body unread.
	api.OpenAPI().Paths[op.Path].Post.RequestBody = &huma.RequestBody{
		Description: "A project file, under any Content-Type, or as the one part of a form.",
		Required:    true,
		Content: map[string]*huma.MediaType{
			"application/toml":    {Schema: fileSchema()},
			"multipart/form-data": {Schema: &huma.Schema{Type: huma.TypeObject, Properties: map[string]*huma.Schema{"project": fileSchema()}}},
		},
	}
}

func projectFile(r *http.Request) ([]byte, error) {
	read := func(body io.Reader) ([]byte, error) {
		return io.ReadAll(http.MaxBytesReader(nil, io.NopCloser(body), project.MaxFileBytes))
	}
	if !strings.HasPrefix(strings.ToLower(r.Header.Get("Content-Type")), "multipart/") {
		return read(r.Body)
	}
	form, err := r.MultipartReader()
	if err != nil {
		return nil, err
	}
	part, err := form.NextPart()
	if err != nil {
		return nil, err
	}
	file, err := read(part)
	if err != nil {
		return nil, err
	}
	if _, err := form.NextPart(); err != io.EOF {
		return nil, errors.Join(errors.New("the form must end after one part, the project file"), err)
	}
	return file, nil
}

func bodyProblem(err error) *client.Problem {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge()
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return problem(http.StatusRequestTimeout, "the request took more than %v to arrive", requestTimeout)
	}
	return problem(http.StatusBadRequest, "cannot read the project file: %v", err)
}
