package app

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/covey-mesh/covey/workpool/project"
)

func (s *server) metrics() http.Handler {
	process := prometheus.NewRegistry()
	process.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		now, err := s.measure(r.Context())
		if err != nil {
			writeProblem(w, problemOf(err))
			return
		}
		// A compressor's buffers would cost an idle node more than they save on loopback.
		promhttp.HandlerFor(prometheus.Gatherers{process, now}, promhttp.HandlerOpts{DisableCompression: true}).ServeHTTP(w, r)
	})
}

// measure returns the node's figures as they stand.
func (s *server) measure(ctx context.Context) (prometheus.Gatherer, error) {
	stats, err := s.node.Stats(ctx)
	if err != nil {
		return nil, err
	}
	projects, err := s.node.Projects(ctx)
	if err != nil {
		return nil, err
	}
	registry := prometheus.NewRegistry()
	counter := func(name, help string, value float64) {
		registry.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, func() float64 { return value }))
	}
	counter("covey_blocks_computed_total", "Blocks that this node has computed.", float64(stats.BlocksComputed))
	counter("covey_tasks_computed_total", "Tasks that this node has computed.", float64(stats.TasksComputed))
	counter("covey_compute_seconds_total", "Time that its runners have spent on blocks.", stats.ComputeTime.Seconds())
	counter("covey_records_stored_total", "Records synced to disk.", float64(stats.RecordsStored))
	counter("covey_stored_bytes_total", "Bytes of records synced to disk.", float64(stats.BytesStored))
	counter("covey_records_rejected_total", "Invalid records received.", float64(stats.RecordsRejected))

	peers := prometheus.NewGauge(prometheus.GaugeOpts{Name: "covey_peers", Help: "Connected members."})
	peers.Set(float64(len(s.node.Peers())))
	byState := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "covey_projects", Help: "Projects on this node."}, []string{"state"})
	for _, state := range []project.State{project.Running, project.Complete, project.Halted, project.Cancelled} {
		byState.WithLabelValues(string(state)).Set(0)
	}
	for _, p := range projects {
		byState.WithLabelValues(string(p.State)).Inc()
	}
	registry.MustRegister(peers, byState)
	return registry, nil
}
