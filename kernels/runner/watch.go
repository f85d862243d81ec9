package runner

import (
	"errors"
	"sync"
	"time"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/command"
	"github.com/covey-mesh/covey/kernels/internal/process"
)

const (
	// tick is the time between two looks at a command, if looking is quick.
	tick = 25 * time.Millisecond
	// ticksPerWalk spaces out the measuring of a command's folder.
	ticksPerWalk = 4
	// Compiling a module gets this much time, and this much memory beside the module's own.
	compileTime   = 5 * time.Minute
	compileMemory = 2 << 30
)

var (
	errCompileTime  = errors.New("the kernel took more than 5 minutes to compile")
	errRunnerMemory = errors.New("the sandbox needed more than 2 GiB beside the kernel's own memory")
)

// watch holds one start to its limits. It runs in the parent, which a task
// can neither starve nor block.
type watch struct {
	limits kernels.Limits
	// patience is how long the start may go without progress.
	patience time.Duration
	runner   *child
	// workspace is nil for a module.
	workspace *command.Workspace

	mu        sync.Mutex // guards the rest
	timer     *time.Timer
	wait      time.Duration
	meter     process.Meter
	looks     int
	cpu       time.Duration
	charged   time.Duration
	moved     bool
	preparing bool
	shipped   int64
	// verdict is a kernels.Crash, or a fault of the device.
	verdict error
	stopped bool
}

func (w *watch) begin() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.meter, w.moved = process.Meter{Root: w.runner.cmd.Process.Pid, Precise: w.limits.Memory}, true
	w.wait = tick
	w.timer = time.AfterFunc(tick, w.look)
}

// hear starts the clock afresh.
func (w *watch) hear(a *response) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.moved = true; a.News != progressed {
		w.preparing, w.shipped = a.News == preparing, a.Shipped
	}
}

func (w *watch) stop() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = true
	w.timer.Stop()
	return w.verdict
}

func (w *watch) look() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped {
		return
	}
	began := time.Now()
	if w.verdict == nil {
		w.verdict = w.judge(w.meter.Measure())
	}
	wait := tick
	switch {
	case w.verdict != nil && w.workspace == nil:
		_ = w.runner.cmd.Process.Kill()
	case w.verdict != nil:
		process.KillBelow(w.meter.Root)
	case w.workspace == nil && !w.preparing:
		// The sandbox caps memory, so only time is of concern.
		wait = min(max(tick, w.patience/20), 10*tick)
	default:
		wait = min(max(tick, 20*time.Since(began)), 10*tick)
	}
	w.wait = wait + time.Since(began)
	w.timer.Reset(wait)
}

func (w *watch) judge(u process.Usage) error {
	// The time that was waited for is used, and not the clock's: the node may have been suspended.
	switch {
	case w.moved:
		w.charged, w.moved = 0, false
	case u.Ready:
		// The system counts processor time in steps of up to a tick.
		w.charged += min(max(u.CPU-w.cpu, 0), w.wait+tick/2)
	default:
		w.charged += w.wait
	}
	w.cpu = u.CPU
	w.looks++
	switch {
	case w.preparing && w.workspace != nil:
		return nil
	case w.preparing && w.charged > compileTime:
		return errCompileTime
	case !w.preparing && w.charged > w.patience:
		return errTime(w.limits.Time)
	case w.workspace == nil:
		// A checkpoint is a second copy of the memory, and its frames a third and a fourth.
		if (u.Own-compileMemory)/4 > w.limits.Memory || w.preparing && u.Own > compileMemory+w.limits.Memory {
			return errRunnerMemory
		}
		return nil
	case u.Below > w.limits.Memory:
		return errMemory(w.limits.Memory)
	}
	if full := process.Room(w.workspace.Path) < 0; full || w.looks%ticksPerWalk == 0 {
		if scratch := w.workspace.Size() - w.shipped; scratch/scratchPerMemory > w.limits.Memory {
			return errScratch(w.limits.Memory)
		} else if full && scratch > 0 {
			return command.ErrDiskFull
		}
	}
	return nil
}
