package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
)

// computedRows count the computations of each block at quorum 2.
func computedRows() (rows []row) {
	prepare := spinning(400, 10*time.Millisecond, 2)
	for _, volunteers := range []int{2, 3} {
		m := measure{label: fmt.Sprintf("Computations per block, quorum 2, %d volunteers", volunteers), format: "%.3f", target: 2.05}
		rows = append(rows, spinRow("computed", m, volunteers, prepare, computations))
	}
	return rows
}

// computations takes the larger of two counts: status sees only those that led to a record.
func computations(t *trial, s spins) (float64, error) {
	id, _, err := t.complete(s.workload)
	if err != nil {
		return 0, err
	}
	var reported, counted float64
	for _, n := range t.volunteers {
		if err := n.AwaitIdle(t.ctx); err != nil {
			return 0, err
		}
		blocks, err := counter(t.ctx, n, "covey_blocks_computed_total")
		if err != nil {
			return 0, err
		}
		status, err := n.Status(t.ctx, id)
		if err != nil {
			return 0, err
		}
		reported, counted = max(reported, float64(status.Computed)), counted+blocks
	}
	return max(reported, counted) / float64(s.tasks), nil
}

// counter reads one of a node's Prometheus counters.
func counter(ctx context.Context, n *localmesh.Node, name string) (float64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, n.URL+"/metrics", nil)
	if err != nil {
		return 0, err
	}
	request.Header.Set("Authorization", "Bearer "+n.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if err != nil {
		return 0, err
	}
	metrics := families[name].GetMetric()
	if len(metrics) != 1 {
		return 0, fmt.Errorf("%s has no counter %s", n.Name, name)
	}
	return metrics[0].GetCounter().GetValue(), nil
}
