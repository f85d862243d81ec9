package app

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/kernels/builtin"
	"github.com/covey-mesh/covey/kernels/runner"
	"github.com/covey-mesh/covey/node"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "runner" {
		if runner.Serve(builtin.Find) != nil {
			os.Exit(1)
		}
		return
	}
	m.Run()
}

const (
	smallProject = "name = 'small'\nkernel = 'sum'\nblock_size = 2\n[params]\na = [1, 2, 3]\nb = 10\n"
	smallResults = "task,a,b,sum,error\n0,1,10,11,\n1,2,10,12,\n2,3,10,13,\n"
)

// served is a real node behind its API.
type served struct {
	*client.Client
	t *testing.T
	// stop returns once Serve has.
	stop func()
}

func serve(t *testing.T, cores int) served {
	l, err := Listen("localhost:0")
	check(t, err)
	n, err := node.Start(node.Config{
		Dir: t.TempDir(), Name: "tester", Listen: []string{"/ip4/127.0.0.1/tcp/0"}, Cores: cores, Runner: []string{os.Args[0], "runner"},
	})
	check(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- Serve(ctx, l, n, slog.New(slog.DiscardHandler)) }()
	stop := sync.OnceFunc(func() {
		cancel()
		check(t, <-done)
	})
	t.Cleanup(func() {
		stop()
		check(t, n.Close())
	})
	return served{&client.Client{Address: client.Address{URL: URL(l), Token: n.Token()}}, t, stop}
}

// request sends the token, unless one of the headers, given as names and values, replaces it.
func (s served) request(method, path string, body io.Reader, headers ...string) *http.Response {
	s.t.Helper()
	r, err := http.NewRequest(method, s.URL+path, body)
	check(s.t, err)
	r.Header.Set("Authorization", "Bearer "+s.Token)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	response, err := (&http.Transport{DisableKeepAlives: true, ExpectContinueTimeout: time.Minute}).RoundTrip(r)
	check(s.t, err)
	s.t.Cleanup(func() { response.Body.Close() })
	if response.Header.Get("X-Content-Type-Options") != "nosniff" {
		s.t.Errorf("%s %s may be sniffed", method, path)
	}
	return response
}

func (s served) get(path string, headers ...string) string {
	s.t.Helper()
	return s.read(s.request(http.MethodGet, path, nil, headers...), http.StatusOK)
}

func (s served) read(r *http.Response, status int) string {
	s.t.Helper()
	text, err := io.ReadAll(r.Body)
	check(s.t, err)
	if r.StatusCode != status || strings.Contains(string(text), "$schema") {
		s.t.Fatalf("%s %s: want %d and no $schema, got %d: %.300s", r.Request.Method, r.Request.URL, status, r.StatusCode, text)
	}
	return string(text)
}

// problem requires a problem document with that status, which mentions something.
func (s served) problem(r *http.Response, status int, mention string) (p client.Problem) {
	s.t.Helper()
	check(s.t, json.Unmarshal([]byte(s.read(r, status)), &p))
	if kind := r.Header.Get("Content-Type"); kind != client.ProblemType || p.Status != status || p.Title == "" || !strings.Contains(p.Detail, mention) {
		s.t.Errorf("%s %s: want a problem that mentions %q, got %s %#v", r.Request.Method, r.Request.URL, mention, kind, p)
	}
	return p
}

func (s served) publish(sets ...string) client.Outcome {
	s.t.Helper()
	o, err := s.Publish(s.t.Context(), []byte(smallProject), sets...)
	check(s.t, err)
	return o
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
