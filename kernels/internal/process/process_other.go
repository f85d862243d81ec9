//go:build !linux

package process

import (
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// starvation is the longest that these systems leave a ready thread without a core.
const starvation = 5 * time.Second

func descendants(root int) []int {
	all, _ := process.Pids()
	children := map[int][]int{}
	for _, pid := range all {
		if parent, err := (&process.Process{Pid: pid}).Ppid(); err == nil {
			children[int(parent)] = append(children[int(parent)], int(pid))
		}
	}
	tree := []int{root}
	for i := 0; i < len(tree); i++ {
		for _, child := range children[tree[i]] {
			// On Windows an orphan keeps the ID of its parent, which a newer process may have.
			if !slices.Contains(tree, child) && started(child) >= started(tree[i]) {
				tree = append(tree, child)
			}
		}
	}
	return tree[1:]
}

func started(pid int) int64 {
	at, _ := (&process.Process{Pid: int32(pid)}).CreateTime()
	return at
}

// Meter measures one tree from time to time.
type Meter struct {
	Root int
	// Precise is of use on Linux only.
	Precise int64

	cpu    time.Duration
	worked time.Time
}

// Measure returns what the tree takes now.
func (m *Meter) Measure() (u Usage) {
	for _, pid := range append(descendants(m.Root), m.Root) {
		p := process.Process{Pid: int32(pid)}
		if times, err := p.Times(); err == nil {
			u.CPU += time.Duration((times.User + times.System) * float64(time.Second))
		}
		if memory, err := p.MemoryInfo(); err == nil && pid == m.Root {
			u.Own = int64(memory.RSS)
		} else if err == nil {
			u.Below += int64(memory.RSS)
		}
	}
	if u.CPU != m.cpu {
		m.cpu, m.worked = u.CPU, time.Now()
	}
	u.Ready = time.Since(m.worked) < starvation
	return u
}

// KillMarked does nothing here.
func KillMarked(string) {}

// Shortages is always the same here, since these systems swap rather than kill.
func Shortages() string { return "" }

func allowance(memory int64) int64 { return memory }
