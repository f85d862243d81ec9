package app

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/covey-mesh/covey/app/client"
)

// guard stands before every route.
func (s *server) guard(mux *http.ServeMux) http.Handler {
	room := newRoom()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.handling.RLock()
		defer s.handling.RUnlock()
		limitBody(w, r)
		header, admitted := w.Header(), s.admits(r)
		if admitted {
			w = timedWriter{w, writeTimeout}
		} else { // or the device's other users could sit on all the connections
			w = timedWriter{w, headerTimeout}
			header.Set("Connection", "close")
		}
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		header.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'")
		if p := s.check(header, r, admitted); p != nil {
			writeProblem(w, p)
		} else if refuse, pattern := mux.Handler(r); pattern == "" {
			refuse.ServeHTTP(unrouted{w, r}, r)
		} else if admitted {
			room.serve(mux, w, r)
		} else {
			mux.ServeHTTP(w, r)
		}
	})
}

func (s *server) admits(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(strings.TrimSpace(token)), []byte(s.node.Token())) == 1
}

// check keeps out web pages, even one whose name has been pointed at loopback,
// and the device's other users.
func (s *server) check(reply http.Header, r *http.Request, admitted bool) *client.Problem {
	if _, ok := loopback((&url.URL{Host: r.Host}).Hostname()); !ok {
		return problem(http.StatusForbidden, "Host %.100q is not localhost or a loopback address", r.Host)
	}
	for _, origin := range r.Header.Values("Origin") {
		if !strings.EqualFold(origin, "http://"+r.Host) {
			return problem(http.StatusForbidden, "Origin %.100q is not this API's own", origin)
		}
	}
	if public := r.URL.Path == "/" || r.URL.Path == "/openapi.json"; !admitted && !public {
		reply.Set("WWW-Authenticate", "Bearer")
		return problem(http.StatusUnauthorized, "send `Authorization: Bearer TOKEN`, with the token that `covey info --json` shows")
	}
	// Otherwise the pairs at fault would be dropped in silence.
	if _, err := url.ParseQuery(r.URL.RawQuery); err != nil {
		return problem(http.StatusBadRequest, "the query must be percent-encoded: %v", err)
	}
	if limit := limitOf(r); r.ContentLength > limit.bytes {
		return tooLarge(limit)
	}
	return nil
}

// timedWriter limits each write, since a whole response may rightly take days.
type timedWriter struct {
	http.ResponseWriter
	timeout time.Duration
}

func (w timedWriter) Write(p []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(w.timeout))
	return w.ResponseWriter.Write(p)
}

func (w timedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// unrouted turns the mux's plain 404 or 405 into a problem document.
type unrouted struct {
	http.ResponseWriter
	request *http.Request
}

func (w unrouted) WriteHeader(status int) {
	writeProblem(w.ResponseWriter, problem(status, "there is no %.20s %.200q: /openapi.json lists the routes", w.request.Method, w.request.URL.Path))
}

func (w unrouted) Write(p []byte) (int, error) { return len(p), nil }
