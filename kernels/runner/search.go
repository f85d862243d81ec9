package runner

import "time"

const (
	// growth is how many times more tasks a probe has than one that passed.
	growth = 4
	// probeSlack is added to the time that a probe is expected to take.
	probeSlack = 2 * tick
)

// search looks for culprits among tasks that failed together, from a guess at the first.
func (v *solver) search(from, to, guess int) error {
	if v.cleared == nil {
		v.cleared = make([]time.Duration, v.Inputs.Rows)
	}
	v.suspected = true
	defer func() { v.suspected = false }()
	known := len(v.culprits)
	if guess < from+2 && to > from+2 && !v.looped {
		if err := v.tryPair(from); err != nil || v.apart {
			return err
		}
		guess = from + 2
	}
	if err := v.scan(guess, to); err != nil || len(v.culprits) > known {
		return err
	}
	return v.scan(from, guess)
}

// tryPair sets apart if two tasks pass alone and fail together, as when a program reads
// one line or ends none. Halving would find that out again for every pair in the block.
func (v *solver) tryPair(from int) error {
	err := v.scan(from, from+2)
	took, cleared := v.clearedTime(from, from+2)
	if err != nil || !cleared {
		return err
	}
	a, err := v.start(from, from+2, v.limits.Time+2*took, true)
	v.apart = v.apart || err == nil && a.Crash != ""
	return err
}

// scan makes each task cleared or a culprit. Probes grow while they pass, and
// halve what has failed. Once a start has run out of time, only a single task is
// given the whole limit, so a loop is found without waiting for that at each step.
func (v *solver) scan(from, to int) error {
	// failing is the end of the last probe that failed, until its culprit is found.
	size, failing := 1, 0
	var passedSize int
	var passedTime time.Duration
	for from < to {
		if v.cleared[from] > 0 {
			from++
			continue
		}
		var a *response
		var err error
		began := time.Now()
		if size = min(size, to-from); size == 1 {
			a, err = v.alone(from, true)
		} else if !v.looped {
			a, err = v.start(from, from+size, v.limits.Time, true)
		} else {
			expected := passedTime * time.Duration(max(1, (size+passedSize-1)/passedSize))
			a, err = v.start(from, from+size, min(v.limits.Time, 2*expected+probeSlack), true)
		}
		switch took := time.Since(began); {
		case err != nil:
			return err
		case a.Crash == "":
			v.clear(from, size, took)
			from, passedSize, passedTime = from+size, size, took
			if size *= growth; failing > from {
				size = max(1, (failing-from)/2)
			}
		case size == 1:
			from, failing = from+1, 0
		case a.Done > 0:
			v.clear(from, a.Done, took)
			from, size, failing, v.suspected = from+a.Done, 1, from+size, true
		default:
			size, failing, v.suspected = size/2, from+size, true
		}
	}
	return nil
}

func (v *solver) clear(from, tasks int, took time.Duration) {
	for row := from; row < from+tasks; row++ {
		v.cleared[row] = took/time.Duration(tasks) + 1
	}
}

// clearedTime returns how long some tasks took, if all of them are cleared.
func (v *solver) clearedTime(from, to int) (total time.Duration, all bool) {
	if v.cleared == nil {
		return 0, false
	}
	for _, took := range v.cleared[from:to] {
		if took == 0 {
			return 0, false
		}
		total += took
	}
	return total, true
}
