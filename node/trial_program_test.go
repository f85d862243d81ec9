package node

import (
	"fmt"
	"testing"
	"time"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/runner"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

func TestBlocksAreWorthAProgramsStart(t *testing.T) {
	const start = 200 * time.Millisecond
	for _, c := range []struct {
		tasks, sample int
		perTask       time.Duration
		want          uint64
	}{
		{27, 27, 5 * time.Millisecond, 50},
		{27, 8, 40 * time.Millisecond, 10},
		{27, 2, time.Second, 1},
		{1000, 64, 5 * time.Millisecond, 100},
		{1e6, 64, 5 * time.Millisecond, 500},
	} {
		m, err := project.Parse(fmt.Appendf(nil, "command = ['model']\nparams.n = { from = 1, to = %d }", c.tasks), nil, project.Env{})
		if err != nil {
			t.Fatal(err)
		}
		run := func(tasks int) run {
			return run{Result: runner.Result{Outputs: &kernels.Table{Rows: tasks}}, tasks: record.Span(0, uint64(tasks)), took: start + time.Duration(tasks)*c.perTask}
		}
		trial := programTrial{engine: engine{tasks: project.NewMap(m, nil)}, first: run(1), last: run(c.sample), alone: run(1).took}
		if got := trial.blockSize(); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
