package localmesh

import "github.com/prometheus/procfs"

// Usage counts the live processes of the child's group, itself included, and
// their resident bytes.
func (p *Process) Usage() (processes, resident int, err error) {
	all, err := procfs.AllProcs()
	for _, q := range all {
		if s, err := q.Stat(); err == nil && s.PGRP == p.cmd.Process.Pid && s.State != "Z" {
			// Unlike the count in stat, this one is exact.
			memory, _ := q.ProcSMapsRollup()
			processes, resident = processes+1, resident+int(memory.Rss)
		}
	}
	return processes, resident, err
}
