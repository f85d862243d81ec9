package runner

import (
	"slices"
	"strings"
	"time"

	"github.com/covey-mesh/covey/kernels"
)

// A pool spends on explain up to logCredit, and one part in logShare of its time.
const logCredit, logShare = 3 * time.Second, 20

// log keeps the end of a task's standard error, if the task is among the first to have any.
func (v *solver) log(row int, stderr string) {
	stderr = strings.TrimSpace(strings.ToValidUTF8(stderr, "\uFFFD"))
	if stderr = strings.ToValidUTF8(stderr[max(0, len(stderr)-kernels.MaxLog):], ""); stderr == "" {
		return
	}
	logs := v.result.Logs
	at, _ := slices.BinarySearchFunc(logs, row, func(l kernels.Log, row int) int { return l.Row - row })
	logs = slices.Insert(logs, at, kernels.Log{Row: row, Text: stderr})
	v.result.Logs = logs[:min(len(logs), kernels.MaxLogs)]
}

// explain runs tasks that gave errors again alone, which is the only way to tell
// their standard error from that of the others. The block has taken so long.
func (v *solver) explain(took time.Duration) error {
	debt := &v.pool.logDebt
	if debt.Add(-int64(took/logShare)) < 0 {
		debt.Store(0)
	}
	for _, row := range v.unexplained {
		credit := logCredit + took/logShare - time.Duration(debt.Load())
		if credit < logCredit/2 || credit < took/time.Duration(v.Inputs.Rows) {
			break
		}
		began := time.Now()
		a, err := v.start(row, row+1, min(credit, v.limits.Time), false)
		if debt.Add(int64(time.Since(began))); err != nil {
			return v.ctx.Err() // a fault costs only the log
		}
		if t, err := kernels.Unpack(a.body); err == nil && t.Error(0) == v.result.Outputs.Error(row) {
			v.log(row, a.Stderr)
		}
	}
	return nil
}
