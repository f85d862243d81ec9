package app

import (
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/covey-mesh/covey/workpool/project"
)

const (
	// maxStreams is the most event streams, results, files and exports that are sent at once.
	maxStreams = 256
	// bodyRoom is the bytes of request bodies that are worked on at once.
	bodyRoom = 2 * project.MaxTasksBody
)

// room bounds the requests that hold memory for long.
type room struct{ streams, bodies *semaphore.Weighted }

func newRoom() room { return room{semaphore.NewWeighted(maxStreams), semaphore.NewWeighted(bodyRoom)} }

// serve makes a body wait its turn. It refuses a stream, since those before it may never end.
func (m room) serve(next http.Handler, w http.ResponseWriter, r *http.Request) {
	if size := bodyBytes(r); size > 0 {
		if m.bodies.Acquire(r.Context(), size) != nil {
			writeProblem(w, problemOf(r.Context().Err()))
			return
		}
		defer m.bodies.Release(size)
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(requestTimeout))
	}
	if isStream(r) {
		if !m.streams.TryAcquire(1) {
			writeProblem(w, problem(http.StatusTooManyRequests, "%d streams of events or results are open, which is the limit: close one", maxStreams))
			return
		}
		defer m.streams.Release(1)
	}
	next.ServeHTTP(w, r)
}

// bodyBytes is the most of a request's body that is held in memory.
func bodyBytes(r *http.Request) int64 {
	most := limitOf(r).bytes
	if limitOf(r) == formBody {
		most = smallBody.bytes // the rest goes to disk
	}
	if r.ContentLength < 0 {
		return most
	}
	return min(r.ContentLength, most)
}

func isStream(r *http.Request) bool {
	rest, ofProject := strings.CutPrefix(r.URL.Path, "/api/v1/projects/")
	return r.Method != http.MethodPost && (ofProject && strings.Contains(rest, "/") || r.URL.Path == "/api/v1/events")
}
