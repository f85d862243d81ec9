package runner

import (
	"time"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/command"
	"github.com/covey-mesh/covey/kernels/jsonl"
)

// solver works out a block's result. A task that fails alone is a culprit, and each
// run of tasks between culprits gets one start. So a program that carries state
// from task to task gives the same outputs however the culprits were found.
type solver struct {
	*session
	limits kernels.Limits
	result Result
	// outputs is nil while nothing has been accepted. It stays so if one start serves the block.
	outputs *jsonl.Outputs
	resumed bool

	culprits map[int]failure
	// cleared has the time that each task took in a probe, or 0 if it has been in none.
	cleared []time.Duration
	// suspected is set from the failure of several tasks until a culprit is found.
	suspected bool
	// looped is set once a start has run out of time.
	looped bool
	// apart gives each task a start of its own. It is set once a start has written extra lines,
	// which could make up for missing ones unseen, or if the program cannot serve two tasks.
	apart bool
	// unexplained has the first tasks that gave errors in a start with others, and with standard error.
	unexplained []int
}

type failure struct{ message, stderr string }

func (s *session) solveBlock() (Result, error) {
	v := &solver{session: s, limits: s.Program.Limits}
	began, tasks, step := time.Now(), s.Inputs.Rows, s.Inputs.Rows
	if s.Module == "" && (v.limits.Checkpoint > 0 || command.PerTask(s.Program.Command, s.Inputs)) {
		step = 1
	}
	for from := 0; from < tasks; from += step {
		if err := v.solve(from, from+step); err != nil {
			return Result{}, err
		}
	}
	if v.result.Outputs == nil {
		v.result.Outputs = v.gathered().Table()
	}
	err := v.explain(time.Since(began))
	return v.result, err
}

func (v *solver) gathered() *jsonl.Outputs {
	if v.outputs == nil {
		v.outputs = jsonl.NewOutputs(v.Inputs.Rows)
	}
	return v.outputs
}

// start starts the program for the tasks from up to to.
func (v *solver) start(from, to int, patience time.Duration, probe bool) (*response, error) {
	q := &request{Tasks: v.Inputs.Slice(from, to), Probe: probe}
	// A block has one chain, so it is for a start that has all of its tasks.
	if q.Save = v.Checkpoints != nil && v.limits.Checkpoint > 0 && to-from == v.Inputs.Rows; q.Save && !v.resumed {
		q.Chain, v.resumed = v.Checkpoints.Load(), true
	}
	a, err := v.ask(q, patience)
	if err == nil && a.Crash != "" && len(q.Chain) > 0 {
		return v.start(from, to, patience, probe) // the checkpoint may be to blame
	}
	if err == nil && a.Crash != "" {
		v.looped = v.looped || a.Crash == errTime(v.limits.Time).Error()
		v.apart = v.apart || a.Crash == errTooMany.Error()
	}
	return a, err
}

// alone runs one task until it succeeds or has had its retries.
func (v *solver) alone(row int, probe bool) (a *response, err error) {
	runs := 1 + v.limits.Retries
	if v.suspected {
		runs = max(1, v.limits.Retries) // it has failed once, among others
	}
	for range runs {
		if a, err = v.start(row, row+1, v.limits.Time, probe); err != nil || a.Crash == "" {
			return a, err
		}
	}
	if v.suspected = false; v.culprits == nil {
		v.culprits = map[int]failure{}
	}
	f := failure{message: a.Crash}
	if len(v.culprits) < 2*kernels.MaxLogs { // they are found nearly in order
		f.stderr = a.Stderr
	}
	v.culprits[row] = f
	return a, nil
}

// solve adds the outputs of the tasks from up to to, of which none is a known culprit.
func (v *solver) solve(from, to int) error {
	if from == to || v.outputs != nil && v.outputs.Full() {
		return nil
	}
	if v.apart && to-from > 1 {
		return v.solveParts(from, to, everyRow(to-from)...)
	}
	var a *response
	var err error
	took, cleared := v.clearedTime(from, to)
	if to-from == 1 {
		a, err = v.alone(from, false)
	} else {
		// Tasks that are each within the limit may be over it together, and show no progress.
		a, err = v.start(from, to, v.limits.Time+2*took, false)
	}
	switch {
	case err != nil:
		return err
	case len(a.Cuts) > 0:
		return v.solveParts(from, to, a.Cuts...)
	case a.Crash == "":
		return v.accept(from, a)
	case to-from == 1:
		v.convict(from)
		return nil
	case v.apart:
		return v.solve(from, to)
	case cleared:
		// They fail only together, as when memory leaks.
		return v.solveParts(from, to, (to-from)/2)
	}
	if err := v.search(from, to, from+a.Done); err != nil {
		return err
	}
	for row := from; row < to; row++ {
		if _, guilty := v.culprits[row]; guilty {
			if err := v.solve(from, row); err != nil {
				return err
			}
			v.convict(row)
			from = row + 1
		}
	}
	return v.solve(from, to)
}

func (v *solver) solveParts(from, to int, cuts ...int) error {
	next := from
	for _, cut := range append(cuts, to-from) {
		if err := v.solve(next, from+cut); err != nil {
			return err
		}
		next = from + cut
	}
	return nil
}

// everyRow returns the cuts that give each of so many tasks a start of its own.
func everyRow(tasks int) (cuts []int) {
	for row := 1; row < tasks; row++ {
		cuts = append(cuts, row)
	}
	return cuts
}

func (v *solver) accept(from int, a *response) error {
	t, err := kernels.Unpack(a.body)
	if err != nil {
		return err
	}
	if v.result.Crashes += a.Oversized; t.Rows == v.Inputs.Rows {
		v.result.Outputs = t
	} else {
		v.gathered().AddTable(t)
	}
	for row, message := range t.Errors {
		if message == "" || a.Stderr == "" {
			continue
		}
		if t.Rows == 1 {
			v.log(from, a.Stderr)
		} else if len(v.unexplained) < kernels.MaxLogs {
			v.unexplained = append(v.unexplained, from+row)
		}
	}
	return nil
}

func (v *solver) convict(row int) {
	if !v.gathered().Full() {
		v.outputs.Fail(v.culprits[row].message)
		v.log(row, v.culprits[row].stderr)
		v.result.Crashes++
	}
}
