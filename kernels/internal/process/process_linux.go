package process

import (
	"bytes"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/procfs"
)

// clockTick is the unit of processor time in /proc.
const clockTick = 10 * time.Millisecond

// family remembers every process's parent, since few of them change between two looks.
var family struct {
	sync.Mutex
	listed   time.Time
	parents  map[int]int
	children map[int][]int
}

// children returns each process's children, as they were no longer ago than age.
func children(age time.Duration) map[int][]int {
	family.Lock()
	defer family.Unlock()
	since := time.Since(family.listed)
	if since < age {
		return family.children
	}
	if since > time.Second {
		family.parents = nil // IDs get reused
	}
	all, _ := procfs.AllProcs()
	parents := make(map[int]int, len(all))
	for _, p := range all {
		parents[p.PID] = 0
	}
	family.children = map[int][]int{}
	for _, p := range all {
		parent, known := family.parents[p.PID]
		if _, lives := parents[parent]; !known || !lives && parent != 0 {
			s, _ := p.Stat()
			parent = s.PPID
		}
		parents[p.PID], family.children[parent] = parent, append(family.children[parent], p.PID)
	}
	family.parents, family.listed = parents, time.Now()
	return family.children
}

type member struct {
	procfs.Proc
	stat procfs.ProcStat
}

// tree returns the root, and then its descendants.
func tree(root int, age time.Duration) (members []member) {
	children, inside := children(age), map[int]bool{}
	for queue := []int{root}; len(queue) > 0; queue = queue[1:] {
		p, err := procfs.NewProc(queue[0])
		if err != nil || inside[p.PID] {
			continue
		}
		// What was remembered is checked, so that no stranger is ever killed.
		if s, err := p.Stat(); err == nil && (p.PID == root || inside[s.PPID]) {
			members, inside[p.PID], queue = append(members, member{p, s}), true, append(queue, children[p.PID]...)
		}
	}
	return members
}

func descendants(root int) (pids []int) {
	for _, m := range tree(root, 0) {
		if m.PID != root {
			pids = append(pids, m.PID)
		}
	}
	return pids
}

// Meter measures one tree from time to time.
type Meter struct {
	Root int
	// Precise is the memory above which pages that processes share count only once.
	Precise int64
}

// Measure returns what the tree takes now.
func (m *Meter) Measure() (u Usage) {
	members := tree(m.Root, 50*time.Millisecond)
	for _, p := range members {
		u.CPU += clockTick * time.Duration(int64(p.stat.UTime+p.stat.STime)+int64(p.stat.CUTime+p.stat.CSTime))
		u.Ready = u.Ready || p.ready() || p.PID == m.Root && p.stat.State == "T"
		status, _ := p.NewStatus()
		if held := int64(status.RssAnon + status.RssShmem + status.VmSwap); p.PID == m.Root {
			u.Own = held
		} else {
			u.Below += held
		}
	}
	if u.Below > m.Precise && len(members) > 2 {
		var shares int64
		for _, p := range members[1:] {
			pages, _ := p.ProcSMapsRollup()
			shares += int64(pages.Pss + pages.SwapPss)
		}
		u.Below = min(u.Below, shares)
	}
	return u
}

func (m member) ready() bool {
	if m.stat.State == "R" || m.stat.NumThreads == 1 {
		return m.stat.State == "R"
	}
	threads, _ := procfs.AllThreads(m.PID)
	return slices.ContainsFunc(threads, func(t procfs.Proc) bool {
		s, _ := t.Stat()
		return s.State == "R"
	})
}

// KillMarked kills the processes that were started with an entry, NAME=VALUE, in their environment.
func KillMarked(entry string) {
	all, _ := procfs.AllProcs()
	for _, p := range all {
		if environment, _ := p.Environ(); slices.Contains(environment, entry) {
			kill(p.PID)
		}
	}
}

// Shortages counts the processes that the system has killed for lack of memory.
func Shortages() string {
	counts, _ := os.ReadFile("/proc/vmstat")
	_, counts, _ = bytes.Cut(counts, []byte("\noom_kill "))
	count, _, _ := bytes.Cut(counts, []byte("\n"))
	return string(count)
}

// allowance lowers a device's memory to what this process's control groups may have.
func allowance(memory int64) int64 {
	groups, _ := os.ReadFile("/proc/self/cgroup")
	_, group, _ := strings.Cut(string(groups), "0::")
	for group = path.Clean("/" + strings.TrimSpace(group)); ; group = path.Dir(group) {
		text, _ := os.ReadFile(path.Join("/sys/fs/cgroup", group, "memory.max"))
		if most, err := strconv.ParseInt(string(bytes.TrimSpace(text)), 10, 64); err == nil {
			memory = min(memory, most)
		}
		if group == "/" {
			return memory
		}
	}
}
