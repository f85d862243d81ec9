package wasm

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/checkpoint"
	"github.com/covey-mesh/covey/kernels/internal/gotest"
)

var steppers = []string{"steps.c", "stepper"}

// tasks take allSteps steps.
const tasks, allSteps = "20 20000 100 1\n25 100000 1 2\n20 3000 7 1\n", 65

// stepped runs a guest of which each step takes longer than the time between
// checkpoints, and counts the steps.
func stepped(t *testing.T, m *Module, input string, s *gotest.Chains) (out string, steps int, err error) {
	start := starting(input, map[string]string{"data": write(t, strings.Repeat("0123456789abcdefg", 10))})
	if s != nil {
		start.Checkpoints = s
	}
	start.Stderr = writerFunc(func(p []byte) (int, error) {
		if string(p) == "." {
			steps++
			time.Sleep(2 * testLimits.Checkpoint)
		}
		return len(p), nil
	})
	synctest.Test(t, func(*testing.T) { out, err = output(m, start) })
	return out, steps, err
}

func TestAResumedRunHasTheBitsOfAnUnbrokenOne(t *testing.T) {
	for _, stepper := range steppers {
		t.Run(stepper, func(t *testing.T) {
			m, saved := open(t, build(t, stepper), testLimits), &gotest.Chains{}
			want, _, err := stepped(t, m, tasks, nil)
			check(t, err)
			if got, _, err := stepped(t, m, tasks, saved); err != nil || got != want || strings.Count(want, "\n") != 3 || len(saved.History) != allSteps {
				t.Fatalf("with %d checkpoints: %q and %v, want %q", len(saved.History), got, err, want)
			}
			for _, i := range []int{0, 1, 18, 19, 20, 33, 50, 51, 52, 64} {
				again := &gotest.Chains{Chain: saved.History[i]}
				got, steps, err := stepped(t, m, tasks, again)
				if err != nil || got != want || steps != allSteps-1-i {
					t.Fatalf("from checkpoint %d: %q and %v in %d steps, want %q", i, got, err, steps, want)
				}
				if i != 1 {
					continue
				}
				if len(again.History[0]) != 3 {
					t.Errorf("a chain of 2 frames went on as one of %d", len(again.History[0]))
				}
				if got, _, err = stepped(t, m, tasks, &gotest.Chains{Chain: again.History[30]}); err != nil || got != want {
					t.Errorf("resumed twice: %q and %v", got, err)
				}
			}
		})
	}
}

func TestChainsThatDoNotFitAreIgnored(t *testing.T) {
	path, saved := build(t, "steps.c"), &gotest.Chains{}
	m := open(t, path, testLimits)
	want, _, err := stepped(t, m, tasks, saved)
	check(t, err)
	damaged := slices.Clone(saved.History[9])
	damaged[5] = damaged[5][:len(damaged[5])-1]
	if got, steps, err := stepped(t, m, tasks, &gotest.Chains{Chain: damaged}); err != nil || got != want || steps != allSteps-5 {
		t.Errorf("from a damaged chain: %q and %v in %d steps", got, err, steps)
	}
	larger := testLimits
	larger.Memory *= 2
	for other, input := range map[*Module]string{m: tasks + "\n", open(t, path, larger): tasks, open(t, build(t, "stepper"), testLimits): tasks} {
		if _, steps, err := stepped(t, other, input, &gotest.Chains{Chain: saved.History[9]}); err != nil || steps != allSteps {
			t.Errorf("from a foreign chain: %v in %d steps", err, steps)
		}
	}
}

func TestAWellFormedLieIsNeverACrash(t *testing.T) {
	m, saved := open(t, build(t, "steps.c"), testLimits), &gotest.Chains{}
	want, _, err := stepped(t, m, tasks, saved)
	check(t, err)
	files := "\"/\" 0\n\"/data\" 170\n"
	subject := m.subject(starting(tasks, nil).Seed, files)
	for _, c := range []struct {
		name    string
		lie     func(state [][]byte)
		resumes bool
	}{
		{"a wild stack pointer", func(s [][]byte) { s[partGlobals] = bytes.Repeat([]byte{0x7f}, len(s[partGlobals])) }, true},
		{"more input than there is", func(s [][]byte) { s[partSystem][20] = 1 }, true},
		{"a missing global", func(s [][]byte) { s[partGlobals] = nil }, false},
		{"an unknown file", func(s [][]byte) { s[partSystem][len(s[partSystem])-12] = 99 }, false},
		{"a part of a page", func(s [][]byte) { s[partMemory] = append(s[partMemory], 1) }, false},
		{"too little memory", func(s [][]byte) { s[partMemory] = s[partMemory][:pageSize] }, false},
		{"too much memory", func(s [][]byte) { s[partMemory] = make([]byte, testLimits.Memory+pageSize) }, false},
	} {
		_, restored := checkpoint.Restore(&gotest.Chains{Chain: saved.History[3]}, subject, 1<<30)
		var state [][]byte
		for _, part := range restored {
			state = append(state, part.Bytes())
		}
		c.lie(state)
		forged := &gotest.Chains{}
		checkpoint.NewWriter(forged, subject).Save(state...)
		got, steps, err := stepped(t, m, tasks, forged)
		if _, crashed := errors.AsType[kernels.Crash](err); crashed || errors.Is(err, ErrResumed) != c.resumes || !c.resumes && (got != want || steps != allSteps) {
			t.Errorf("%s: %q and %v in %d steps", c.name, got, err, steps)
		}
	}
}
