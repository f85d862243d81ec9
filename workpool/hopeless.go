package workpool

import (
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

// A project halts early on the evidence of fixed blocks, its probes, spread over
// all of it. So nodes agree, and a corner of a sweep that fails halts nothing.
const (
	mostProbes, fewestProbes = 64, 8
	fewestProbedTasks        = 16
	// hopelessPercent of the probes' tasks must fail.
	hopelessPercent = 90
)

// probes returns none if the round is not one that may halt the project.
func (w *work) probes() record.Ranges {
	blocks := w.all.End()
	n := min(mostProbes, max(blocks/4, fewestProbes, (fewestProbedTasks-1)/w.manifest.BlockSize+1))
	if w.failed == 0 && !w.plan.hopeless || w.round.Number > 0 || w.manifest.KeepGoing || 2*n > blocks {
		return nil
	}
	return project.Scatter(blocks, n, 1)
}

// probesFail reports whether the probes are all verified, and nearly all their tasks failed.
func (w *work) probesFail() bool {
	probes := w.probes()
	if len(probes) == 0 || w.verified(probes).Count() < probes.Count() || len(w.unaudited(probes)) > 0 {
		return false
	}
	failed, _ := w.failures(w.outputs(probes))
	return uint64(failed)*100 >= w.manifest.WorkOf(probes).Count()*hopelessPercent
}

// suspects returns the probes if most results so far are failures, so that they are computed first.
func (w *work) suspects() record.Ranges {
	if uint64(w.failed)*2 <= w.done.Count()*w.manifest.BlockSize {
		return nil
	}
	return w.probes()
}

// failing returns those of some probes in which a reveal has most tasks fail.
// They could halt the project, so an audit draws them all.
func (w *work) failing(r *record.Record, probes record.Ranges) (blocks record.Ranges) {
	if len(probes) == 0 {
		return nil
	}
	for _, o := range r.Outputs().Only(probes) {
		from, to := w.manifest.BlockTasks(o.Block)
		if failed, _ := w.failures(record.Outputs{o}); 2*uint64(failed) > to-from {
			blocks = blocks.Append(o.Block, o.Block+1)
		}
	}
	return blocks
}
