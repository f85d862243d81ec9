package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/node"
	"github.com/covey-mesh/covey/workpool/project"
	"github.com/covey-mesh/covey/workpool/project/results"
)

// huma takes these two settings only as globals.
func init() {
	huma.DefaultArrayNullable = false
	huma.NewError = func(status int, message string, causes ...error) huma.StatusError {
		for _, cause := range causes {
			if d, ok := errors.AsType[*huma.ErrorDetail](cause); ok {
				message += fmt.Sprintf(": %.100s: %.200s", d.Location, d.Message)
				break
			}
		}
		return problem(status, "%s", message)
	}
}

func problem(status int, format string, args ...any) *client.Problem {
	return &client.Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

var refusalStatus = map[node.Cause]int{
	node.BadInput: http.StatusBadRequest, node.NotFound: http.StatusNotFound, node.Conflict: http.StatusConflict,
}

func problemOf(err error) *client.Problem {
	if p, ok := errors.AsType[*client.Problem](err); ok {
		return p
	}
	if mistake, ok := errors.AsType[*project.FileError](err); ok {
		p := problem(http.StatusUnprocessableEntity, "%v", mistake)
		p.Line, p.Key = mistake.Line, mistake.Key
		return p
	}
	if r, ok := errors.AsType[*node.Refusal](err); ok {
		return problem(refusalStatus[r.Cause], "%v", r)
	}
	if r, ok := errors.AsType[results.Refusal](err); ok {
		return problem(http.StatusConflict, "%v", r)
	}
	if errors.Is(err, context.Canceled) { // or else the caller is gone, and reads nothing
		return problem(http.StatusServiceUnavailable, "the node is shutting down")
	}
	return problem(http.StatusInternalServerError, "%v", err)
}

func writeProblem(w http.ResponseWriter, p *client.Problem) {
	w.Header().Set("Content-Type", client.ProblemType)
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p)
}
