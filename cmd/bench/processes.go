package main

import (
	"os"
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
)

// process is a node, a command on its data folder, or a runner of either.
type process struct {
	procfs.Proc
	stat procfs.ProcStat
}

// processesOf relies on localmesh starting each node and command as the leader of a process group.
func processesOf(nodes ...*localmesh.Node) (found []process, err error) {
	all, err := procfs.AllProcs()
	leaders := map[int]bool{}
	for _, p := range all {
		if stat, err := p.Stat(); err == nil {
			found = append(found, process{p, stat})
			if stat.PPID == os.Getpid() {
				arguments, _ := p.CmdLine()
				leaders[p.PID] = slices.ContainsFunc(nodes, func(n *localmesh.Node) bool { return slices.Contains(arguments, n.Dir()) })
			}
		}
	}
	return slices.DeleteFunc(found, func(p process) bool { return !leaders[p.stat.PGRP] }), err
}

// cpuSeconds adds up what some nodes have used so far, with their runners and without.
func cpuSeconds(nodes []*localmesh.Node) (total, own float64, err error) {
	all, err := processesOf(nodes...)
	for _, p := range all {
		retired := procfs.ProcStat{UTime: uint(p.stat.CUTime), STime: uint(p.stat.CSTime)}
		if total += p.stat.CPUTime() + retired.CPUTime(); p.stat.PGRP == p.PID {
			own += p.stat.CPUTime()
		}
	}
	return total, own, err
}

// watch calls look again and again, until stop is called.
func watch(every time.Duration, look func()) (stop func()) {
	done := make(chan struct{})
	go func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(every):
				look()
			}
		}
	}()
	return func() { done <- struct{}{} }
}
