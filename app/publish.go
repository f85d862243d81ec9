package app

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/node"
	"github.com/covey-mesh/covey/workpool/project"
)

// Unread keeps the request, because huma would hold all of a body in memory, and takes only one type of it.
type Unread struct{ request *http.Request }

// Resolve implements huma.Resolver.
func (b *Unread) Resolve(c huma.Context) []error {
	b.request, _ = humago.Unwrap(c)
	return nil
}

type publishRequest struct {
	Unread
	Sets       []string `query:"set,explode" doc:"KEY=VALUE, which changes a key of the file. Later ones win."`
	Reuse      string   `query:"reuse" doc:"A project whose results to keep, where the kernel and the inputs are the same."`
	OnlyFailed string   `query:"only_failed" doc:"A project whose failed tasks to compute again."`
}

type tasksRequest struct {
	Ref
	Unread
}

func (s *server) publishRoutes(api huma.API) {
	op := operation(http.MethodPost, "/projects", "publish", "Publish a project")
	op.DefaultStatus = http.StatusCreated
	route(api, op, s.publish)
	// Described afterwards, so that huma leaves the body unread.
	api.OpenAPI().Paths[op.Path].Post.RequestBody = &huma.RequestBody{
		Description: "A project file, under any Content-Type. Or a form with it as the part `project`, and a part for each of its files, named by its path as written there.",
		Required:    true,
		Content: map[string]*huma.MediaType{
			"application/toml": {Schema: fileSchema()},
			"multipart/form-data": {Schema: &huma.Schema{
				Type: huma.TypeObject, Properties: map[string]*huma.Schema{client.ProjectPart: fileSchema()}, AdditionalProperties: fileSchema(),
			}},
		},
	}

	op = operation(http.MethodPost, "/projects/{id}/tasks", "add", "Add tasks to a project that this node published")
	route(api, op, func(ctx context.Context, in *tasksRequest) (client.Outcome, error) {
		body, err := io.ReadAll(in.request.Body)
		if err != nil {
			return client.Outcome{}, bodyProblem(in.request, err)
		}
		outcome, err := s.node.AddTasks(ctx, in.ID, body)
		return client.Outcome(outcome), err
	})
	api.OpenAPI().Paths[op.Path].Post.RequestBody = &huma.RequestBody{
		Description: "Each task's inputs: a JSON array of objects, JSON lines or CSV, under any Content-Type.",
		Required:    true,
		Content: map[string]*huma.MediaType{
			"application/json":     {Schema: &huma.Schema{Type: huma.TypeArray, Items: &huma.Schema{Type: huma.TypeObject}}},
			"application/x-ndjson": {Schema: fileSchema()},
			"text/csv":             {Schema: fileSchema()},
		},
	}
}

func (s *server) publish(ctx context.Context, in *publishRequest) (o client.Outcome, err error) {
	if err := s.node.MayPublish(); err != nil {
		return o, err // before the upload
	}
	submission := node.Submission{Sets: in.Sets, Reuse: in.Reuse, OnlyFailed: in.OnlyFailed}
	if isForm(in.request) {
		f := &form{node: s.node, submission: &submission}
		defer f.remove()
		err = f.receive(in.request)
	} else {
		submission.File, err = readProjectFile(in.request.Body)
	}
	if err != nil {
		return o, bodyProblem(in.request, err)
	}
	outcome, err := s.node.Publish(ctx, submission)
	return client.Outcome(outcome), err
}

func readProjectFile(body io.Reader) ([]byte, error) {
	file, err := io.ReadAll(io.LimitReader(body, project.MaxFileBytes+1))
	if len(file) > project.MaxFileBytes {
		return nil, tooLarge(smallBody)
	}
	return file, err
}

func bodyProblem(r *http.Request, err error) error {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge(limitOf(r))
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return problem(http.StatusRequestTimeout, "the request kept the node waiting for more than %v", requestTimeout)
	}
	if p := problemOf(err); p.Status != http.StatusInternalServerError {
		return p
	}
	if onDisk, ok := errors.AsType[*os.PathError](err); ok {
		return problem(http.StatusInsufficientStorage, "the node cannot store the files: %v", onDisk.Err)
	}
	return problem(http.StatusBadRequest, "cannot read the request: %v", err)
}
