package runner

import (
	"fmt"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/semaphore"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/command"
	"github.com/covey-mesh/covey/kernels/internal/process"
)

// scratchPerMemory is how many times its memory a command may write to its folder.
const scratchPerMemory = 4

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

func errTime(limit time.Duration) error {
	return kernels.Crash(fmt.Sprintf("the task ran for more than %v: raise limits.time", limit))
}

func errMemory(limit int64) error {
	return kernels.Crash("the task used more than " + size(limit) + " of memory: raise limits.memory")
}

func errScratch(memory int64) error {
	return kernels.Crash(fmt.Sprintf("the task's files took more than %s of disk, which is %d times its memory: raise limits.memory", size(scratchPerMemory*memory), scratchPerMemory))
}

func errOutput(limit int64) error {
	return kernels.Crash("the task wrote more than " + size(limit) + " of output: raise limits.output")
}

// deviceMemory is shared out among the blocks that run, by their limits.
var deviceMemory = sync.OnceValue(func() *semaphore.Weighted { return semaphore.NewWeighted(process.Memory()) })

// Lacks says why this device cannot run a program, or returns "".
func Lacks(p *kernels.Program) string {
	if why := lacksMemory(p); why != "" || len(p.Command) == 0 {
		return why
	}
	return command.Lacks(p.Command)
}

func lacksMemory(p *kernels.Program) string {
	if have := process.Memory(); have < p.Limits.Memory {
		return "it has " + size(have) + " of memory, and limits.memory is " + size(p.Limits.Memory)
	}
	return ""
}
