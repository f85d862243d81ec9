package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
)

// process is a node or a command that the benchmark started, or a runner of one.
type process struct {
	procfs.Proc
	stat procfs.ProcStat
	// name and dir are the flags of the node or command.
	name, dir string
}

func (p process) isRunner() bool { return p.stat.PGRP != p.PID }

// processes relies on localmesh giving each child a process group.
func processes() (found []process, err error) {
	all, err := procfs.AllProcs()
	groups := map[int][]procfs.ProcStat{}
	for _, p := range all {
		if stat, err := p.Stat(); err == nil {
			groups[stat.PGRP] = append(groups[stat.PGRP], stat)
		}
	}
	for _, p := range all {
		group := groups[p.PID]
		if !slices.ContainsFunc(group, func(s procfs.ProcStat) bool { return s.PID == p.PID && s.PPID == os.Getpid() }) {
			continue
		}
		arguments, _ := p.CmdLine()
		flag := func(name string) string {
			if i := slices.Index(arguments, name); i >= 0 {
				return arguments[i+1]
			}
			return ""
		}
		for _, stat := range group {
			if member, err := procfs.NewProc(stat.PID); err == nil {
				found = append(found, process{member, stat, flag("--name"), flag("--dir")})
			}
		}
	}
	return found, err
}

func dataFolder(n *localmesh.Node) (string, error) {
	all, err := processes()
	for _, p := range all {
		if p.name == n.Name {
			return p.dir, nil
		}
	}
	return "", cmp.Or(err, fmt.Errorf("%s has no process", n.Name))
}

// cpuSeconds adds up what the nodes have used so far, with and without their runners.
func cpuSeconds() (total, nodes float64, err error) {
	all, err := processes()
	for _, p := range all {
		ended := procfs.ProcStat{UTime: uint(p.stat.CUTime), STime: uint(p.stat.CSTime)}
		if total += p.stat.CPUTime() + ended.CPUTime(); !p.isRunner() {
			nodes += p.stat.CPUTime()
		}
	}
	return total, nodes, err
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
