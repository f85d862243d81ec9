package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

// measure is one line of the table.
type measure struct {
	label, format string
	// higher says that more is better.
	higher bool
	// target is 0 if there is none. With timesPeer, it is a multiple of the best peer's figure.
	target    float64
	timesPeer bool
	// peers is how they are measured at the same job, if they can be.
	peers *peerJob
}

func (m measure) reaches(value, goal float64) bool {
	return value == goal || value > goal == m.higher
}

func (m measure) best(samples []float64) float64 {
	if m.higher {
		return slices.Max(samples)
	}
	return slices.Min(samples)
}

// figure is a measure with what was found.
type figure struct {
	measure
	samples []float64
	peer    peerFigure
}

func median(samples []float64) float64 {
	s := slices.Sorted(slices.Values(samples))
	return (s[(len(s)-1)/2] + s[len(s)/2]) / 2
}

// verdict returns the target in words, and whether it is met.
func (f figure) verdict() (target, met string) {
	goal := f.target
	switch {
	case goal == 0:
		return "", ""
	case f.timesPeer:
		target, goal = fmt.Sprintf("%g x best peer", goal), goal*f.peer.value
		if f.peer.name == "" {
			return target, "needs -peers"
		}
	case f.higher:
		target = fmt.Sprintf(">= "+f.format, goal)
	default:
		target = fmt.Sprintf("<= "+f.format, goal)
	}
	switch {
	case f.reaches(median(f.samples), goal):
		return target, "yes"
	case f.reaches(f.best(f.samples), goal):
		return target, "best only"
	}
	return target, "NO"
}

func printTable(to io.Writer, figures []figure) {
	if len(figures) == 0 {
		return
	}
	w := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	defer w.Flush()
	fmt.Fprintln(w, "Measure\tBest\tMedian\tTarget\tMet\tBest peer\tCovey/peer")
	for _, f := range figures {
		best, peer, ratio := f.best(f.samples), "", ""
		if f.peer.name != "" {
			peer, ratio = fmt.Sprintf(f.format+" %s", f.peer.value, f.peer.name), fmt.Sprintf("%.2f", best/f.peer.value)
		}
		target, met := f.verdict()
		fmt.Fprintf(w, "%s\t"+f.format+"\t"+f.format+"\t%s\t%s\t%s\t%s\n", f.label, best, median(f.samples), target, met, peer, ratio)
	}
}
