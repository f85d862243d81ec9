package app

import (
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/workpool/project"
)

// bodyLimit is the most bytes in a request, and what a larger one is told.
type bodyLimit struct {
	bytes int64
	why   string
}

var (
	smallBody = bodyLimit{project.MaxFileBytes, fmt.Sprintf("a project file holds at most %d MiB", project.MaxFileBytes>>20)}
	tasksBody = bodyLimit{project.MaxTasksBody, fmt.Sprintf("add at most %d MiB of tasks at once", project.MaxTasksBody>>20)}
	formBody  = bodyLimit{project.MaxUploadBytes, fmt.Sprintf("a project's files hold at most %d GiB", project.MaxUploadBytes>>30)}
)

func limitOf(r *http.Request) bodyLimit {
	if r.URL.Path == "/api/v1/projects" && isForm(r) {
		return formBody
	}
	if matched, _ := path.Match("/api/v1/projects/*/tasks", r.URL.EscapedPath()); matched {
		return tasksBody
	}
	return smallBody
}

func isForm(r *http.Request) bool {
	return r.Method == http.MethodPost && strings.HasPrefix(strings.ToLower(r.Header.Get("Content-Type")), "multipart/")
}

func tooLarge(l bodyLimit) *client.Problem {
	return problem(http.StatusRequestEntityTooLarge, "the request is too large: %s", l.why)
}

func limitBody(w http.ResponseWriter, r *http.Request) {
	limit := limitOf(r)
	if r.Body = http.MaxBytesReader(w, r.Body, limit.bytes); limit == formBody {
		r.Body = &timedReader{ReadCloser: r.Body, connection: http.NewResponseController(w)}
	}
}

// timedReader limits each read, since a whole upload may rightly take hours.
type timedReader struct {
	io.ReadCloser
	connection *http.ResponseController
	err        error
}

func (r *timedReader) Read(p []byte) (n int, _ error) {
	// After the end, a deadline would cancel the request while the node is still at work on it.
	if r.err == nil {
		_ = r.connection.SetReadDeadline(time.Now().Add(requestTimeout))
		n, r.err = r.ReadCloser.Read(p)
	}
	return n, r.err
}
