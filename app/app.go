// Package app serves a node's HTTP API and its web page, on loopback.
package app

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"golang.org/x/net/netutil"

	"github.com/covey-mesh/covey/node"
)

const (
	maxConnections = 1024
	maxHeaderBytes = 256 << 10

	headerTimeout  = 10 * time.Second
	requestTimeout = 30 * time.Second
	idleTimeout    = time.Minute
	// writeTimeout is for each write, and is long because results get piped into pagers.
	writeTimeout = time.Hour
	// stopTimeout is how long open requests have to say that the node is stopping.
	stopTimeout = 250 * time.Millisecond
)

//go:embed index.html
var indexPage []byte

// URL returns the base URL of the API on a listener.
func URL(l net.Listener) string { return "http://" + l.Addr().String() }

type server struct {
	node *node.Node
	url  string
	log  *slog.Logger
	// handling is read-locked by every request, so that Serve can wait for the last.
	handling sync.RWMutex
}

// Serve answers on a listener from Listen until ctx ends. When it returns, no
// request is using the node.
func Serve(ctx context.Context, l net.Listener, n *node.Node, log *slog.Logger) error {
	s := &server{node: n, url: URL(l), log: log}
	web := &http.Server{
		Handler:           s.guard(s.routes()),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: requestTimeout, IdleTimeout: idleTimeout,

		DisableGeneralOptionsHandler: true,
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(netutil.LimitListener(l, maxConnections)) }()
	var err error
	select {
	case err = <-failed:
		err = fmt.Errorf("the API stopped: %w", err)
	case <-ctx.Done():
		limited, cancel := context.WithTimeout(context.Background(), stopTimeout)
		defer cancel()
		_ = web.Shutdown(limited) // Close cuts off whatever is left
	}
	err = errors.Join(err, web.Close())
	s.handling.Lock()
	defer s.handling.Unlock()
	return err
}

func (s *server) routes() *http.ServeMux {
	config := huma.DefaultConfig("Covey", "1")
	config.Info.Description = "The local API of one Covey node. `covey info --json` shows its URL and token."
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	// No $schema links in answers, and no page that loads scripts from elsewhere.
	config.CreateHooks, config.SchemasPath, config.DocsPath, config.OpenAPIPath = nil, "", "", ""
	config.RejectUnknownQueryParameters = true

	mux := http.NewServeMux()
	api := humago.New(mux, config)
	s.memberRoutes(api)
	s.projectRoutes(api)
	s.proofRoutes(api)
	s.eventsRoute(api)

	description := sync.OnceValues(api.OpenAPI().MarshalJSON)
	mux.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, _ *http.Request) {
		text, err := description()
		if err != nil {
			writeProblem(w, problemOf(err))
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(text)
	})
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = w.Write(indexPage)
	})
	metrics := sync.OnceValue(s.metrics)
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) { metrics().ServeHTTP(w, r) })
	return mux
}

// answer is a JSON response.
type answer[T any] struct{ Body T }

// route registers an operation that answers with JSON.
func route[In, Out any](api huma.API, op huma.Operation, handle func(context.Context, *In) (Out, error)) {
	huma.Register(api, op, func(ctx context.Context, in *In) (*answer[Out], error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, problemOf(err)
		}
		return &answer[Out]{out}, nil
	})
}

func operation(method, path, id, summary string) huma.Operation {
	return huma.Operation{Method: method, Path: "/api/v1" + path, OperationID: id, Summary: summary}
}
