package main

import (
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// paceWindow is how far back a bar looks to estimate the time left.
const paceWindow = 30 * time.Second

// progress is a bar on standard error, which must be a terminal. It appears at the first update.
type progress struct {
	noun       string
	display    *mpb.Progress
	bar        *mpb.Bar
	label      atomic.Pointer[string] // read by the display's goroutine
	recent     []mark
	waitingFor string
}

type mark struct {
	at   time.Time
	done uint64
}

// update shows the time left, or else what the work is waiting for.
func (p *progress) update(done, total uint64, waitingFor string) {
	label := fmt.Sprintf("%s  %s of %s", percent(done, total), number(done), counted(total, p.noun))
	if waitingFor != "" {
		p.recent, label = nil, label+", waiting"
	} else if left, known := p.timeLeft(mark{time.Now(), done}, total); known {
		label += ", " + roughly(left) + " left"
	}
	p.label.Store(&label)
	if p.bar == nil {
		p.display = mpb.New(mpb.WithOutput(os.Stderr))
		// A total set afterwards keeps the bar from completing itself, so close can erase it.
		p.bar = p.display.AddBar(0, mpb.BarWidth(30), mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return *p.label.Load() })))
		p.bar.SetTotal(int64(total), false)
	}
	p.bar.SetCurrent(int64(done))
	if waitingFor != "" && waitingFor != p.waitingFor {
		// Above the bar, where a long reason is not cut short.
		fmt.Fprintln(p.display, "waiting for:", waitingFor)
	}
	p.waitingFor = waitingFor
}

// timeLeft returns seconds, at the recent pace: devices come and go.
func (p *progress) timeLeft(now mark, total uint64) (seconds float64, known bool) {
	if len(p.recent) == 0 || now.done != p.recent[len(p.recent)-1].done {
		p.recent = append(p.recent, now)
	}
	for len(p.recent) > 2 && now.at.Sub(p.recent[1].at) > paceWindow {
		p.recent = p.recent[1:]
	}
	first := p.recent[0]
	if now.done <= first.done {
		return 0, false
	}
	return now.at.Sub(first.at).Seconds() * float64(total-now.done) / float64(now.done-first.done), true
}

func roughly(seconds float64) string {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	switch {
	case seconds < 100:
		return fmt.Sprintf("%.0f s", max(seconds, 1))
	case seconds < 100*minute:
		return fmt.Sprintf("%.0f min", seconds/minute)
	case seconds < 2*day:
		return fmt.Sprintf("%.1f h", seconds/hour)
	}
	return fmt.Sprintf("%.0f days", seconds/day)
}

// close erases the bar.
func (p *progress) close() {
	if p.bar != nil {
		p.bar.Abort(true)
		p.display.Wait()
		p.bar = nil
	}
}
