package app

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/node"
	"github.com/covey-mesh/covey/workpool/project"
)

// The routes come from the API's description, so a new one is covered too.
func TestEveryRouteIsGuarded(t *testing.T) {
	s := serve(t, 0)
	var description struct{ Paths map[string]map[string]any }
	check(t, json.Unmarshal([]byte(s.get("/openapi.json", "Authorization", "")), &description))
	equal(t, len(description.Paths), 17)
	for _, path := range []string{"/", "/openapi.json", "/metrics", "/nowhere"} {
		description.Paths[path] = map[string]any{"get": nil}
	}
	for path, methods := range description.Paths {
		for method := range methods {
			with := func(header ...string) *http.Response { return s.request(strings.ToUpper(method), path, nil, header...) }
			for _, host := range []string{"example.com", "localhost.example.com:7420", "127.0.0.1.example.com", "0.0.0.0"} {
				s.problem(with("Host", host), http.StatusForbidden, "Host")
			}
			for _, origin := range []string{"http://example.com", "null", "http://127.0.0.1:1", s.URL + ".example.com"} {
				s.problem(with("Origin", origin), http.StatusForbidden, "Origin")
			}
			if path == "/" || path == "/openapi.json" {
				equal(t, strings.Contains(s.get(path, "Authorization", ""), s.Token), false)
				continue
			}
			for _, credentials := range []string{"", "Bearer", "Bearer " + s.Token[1:], "Basic " + s.Token, s.Token} {
				r := with("Authorization", credentials)
				s.problem(r, http.StatusUnauthorized, "covey info")
				equal(t, r.Header.Get("WWW-Authenticate"), "Bearer")
			}
		}
	}
	s.get("/api/v1/node", "Origin", s.URL, "Authorization", "bearer "+s.Token)
	s.get("/api/v1/node", "Host", "LOCALHOST:9000", "Origin", "http://localhost:9000")
	s.get("/api/v1/node", "Host", "[::1]:9000")
}

func TestErrorsAreProblemDocuments(t *testing.T) {
	s := serve(t, 0)
	s.publish()
	for _, c := range []struct {
		method, path, body string
		status             int
		mention            string
	}{
		{"GET", "/nowhere", "", 404, "/nowhere"},
		{"PUT", "/node", "", 405, "PUT"},
		{"GET", "/projects/smal", "", 404, `did you mean "small"`},
		{"GET", "/projects/small/results", "", 409, "--wait"},
		{"GET", "/projects/small/results?format=parqet", "", 400, `did you mean "parquet"`},
		{"GET", "/projects/small/results?wait=maybe", "", 422, "query.wait"},
		{"GET", "/projects/small/results?fromat=jsonl", "", 422, "query.fromat"},
		{"POST", "/projects?set=name=a;b", smallProject, 400, "percent-encoded"},
		{"POST", "/projects?set=block_size=0", smallProject, 422, "block_size"},
		{"POST", "/projects", "", 422, "kernel"},
		{"POST", "/invites", `{"count": -1}`, 400, "count"},
		{"POST", "/invites", `{"name": "\u001b[2J"}`, 400, "printable"},
		{"POST", "/invites", `{"cuont": 2}`, 422, "cuont"},
		{"POST", "/invites", `{`, 400, "JSON"},
	} {
		s.problem(s.request(c.method, "/api/v1"+c.path, strings.NewReader(c.body), "Accept", "text/html"), c.status, c.mention)
	}
	equal(t, s.request("PUT", "/api/v1/node", nil).Header.Get("Allow"), "GET, HEAD")

	// This length is refused before the body is asked for.
	huge := strings.NewReader(strings.Repeat("#", project.MaxFileBytes+1))
	s.problem(s.request("POST", "/api/v1/projects", huge, "Expect", "100-continue"), 413, "4 MiB")
	// With no length given, the body is read up to the limit.
	s.problem(s.request("POST", "/api/v1/projects", io.MultiReader(huge)), 413, "4 MiB")

	p := s.problem(s.request("POST", "/api/v1/projects", io.MultiReader(strings.NewReader("kernel = 'spin'\n[params]\nruonds = 1\n"))), 422, `"rounds"`)
	equal(t, p.Line, 3)
	equal(t, p.Key, "params.ruonds")
	all, err := s.Projects(t.Context())
	check(t, err)
	equal(t, len(all), 1)
}

func TestListen(t *testing.T) {
	for _, address := range []string{":7420", "0.0.0.0:0", "[::]:0", "192.0.2.1:0", "example.com:0", "7420", "127.0.0.1", "127.0.0.1:65536"} {
		_, err := Listen(address)
		if r, ok := errors.AsType[*node.Refusal](err); !ok || r.Cause != node.BadInput || !strings.Contains(r.Message, address) {
			t.Errorf("--api %s: got %v", address, err)
		}
	}
	first, err := Listen("")
	check(t, err)
	defer first.Close()
	second, err := Listen("")
	check(t, err)
	defer second.Close()
	equal(t, strings.HasPrefix(URL(second), "http://127.0.0.1:"), true)
	taken := second.Addr().String()
	if _, err := Listen(taken); err == nil || !strings.Contains(err.Error(), taken) {
		t.Errorf("a port in use: got %v", err)
	}
}
