package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	// A peer's run is thrown away if other programs used more than quietCores
	// meanwhile, or if it failed. It is then tried again, up to spareRuns times.
	quietCores = 0.15
	spareRuns  = 2
)

var peerNames = [...]string{"dask", "ray", "vine"}

// peers says where the peers' scripts and environments are.
type peers struct {
	scripts, envs string
	known         map[*peerJob]peerFigure
}

// peerJob is the arguments of run.sh, and how to read a figure from its report.
type peerJob struct {
	tasks  [len(peerNames)]int
	busyMS int
	mode   string
	env    []string
	read   func(report) float64
}

// report is what a run printed, by key. Its last line is under "rate".
type report map[string]float64

func rate(r report) float64 { return r["rate"] }

// peerFigure has no name if no peer was measured.
type peerFigure struct {
	name  string
	value float64
}

func (b *bench) bestPeer(m measure) (best peerFigure, err error) {
	if known, ok := b.peers.known[m.peers]; ok || m.peers == nil || b.peers.scripts == "" {
		return known, nil
	}
	missing := false
	for i, name := range peerNames {
		samples := b.samplePeer(m, i)
		if err := b.ctx.Err(); err != nil {
			return best, err
		}
		if len(samples) == 0 {
			missing = true
		} else if value := m.best(samples); best.name == "" || m.reaches(value, best.value) {
			best = peerFigure{name, value}
		}
	}
	if missing && best.name != "" {
		best.name += " (not every peer gave a quiet run)"
	}
	if b.peers.known == nil {
		b.peers.known = map[*peerJob]peerFigure{}
	}
	b.peers.known[m.peers] = best
	return best, nil
}

func (b *bench) samplePeer(m measure, peer int) (samples []float64) {
	for run := 0; run < b.repeats+spareRuns && len(samples) < b.repeats && b.ctx.Err() == nil; run++ {
		r, err := b.peers.run(m.peers, peer)
		switch name := peerNames[peer]; {
		case err != nil:
			progress("  %s failed: %v", name, err)
		case r["foreign_cores"] > quietCores:
			progress("  %s: "+m.format+", discarded: other programs used %.2f cores", name, m.peers.read(r), r["foreign_cores"])
		default:
			samples = append(samples, m.peers.read(r))
			progress("  %s: "+m.format, name, m.peers.read(r))
		}
	}
	return samples
}

// run leaves the script to end by itself, since it has a time limit and cleans up.
func (p *peers) run(job *peerJob, peer int) (report, error) {
	name := peerNames[peer]
	scripts, err := filepath.Abs(p.scripts)
	if err != nil {
		return nil, err
	}
	env, err := filepath.Abs(filepath.Join(p.envs, name))
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(filepath.Join(scripts, "run.sh"), name, strconv.Itoa(job.tasks[peer]), strconv.Itoa(job.busyMS), job.mode)
	cmd.Env = append(append(os.Environ(), "PEER_ENV="+env), job.env...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, stderr.String())
	}
	return parseReport(string(out))
}

func parseReport(text string) (r report, err error) {
	r = report{}
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for _, line := range lines {
		key, number, _ := strings.Cut(line, " ")
		if value, err := strconv.ParseFloat(number, 64); err == nil {
			r[key] = value
		}
	}
	r["rate"], err = strconv.ParseFloat(lines[len(lines)-1], 64)
	return r, err
}
