package runner

import (
	"time"

	"github.com/covey-mesh/covey/kernels"
)

// Requests and responses cross the pipe as gobs.

// request asks for a built-in kernel's outputs, one start of a program, or a module's declaration.
type request struct {
	Idle     bool
	Kernel   string
	Revision uint32
	Fields   []kernels.Field
	Rows     int
	Inputs   []byte

	// Setup is nil if it is that of the request before.
	Setup *setup
	// Tasks are a program's inputs, which unlike Inputs may have gaps and long texts.
	Tasks    *kernels.Table
	Describe bool
	// Probe asks only whether the start succeeds.
	Probe bool
	// Save asks for checkpoints, and Chain is the one to resume from.
	Save  bool
	Chain [][]byte
}

// setup is what all the starts for a block have in common.
type setup struct {
	Program kernels.Program
	Files   []File
	// These are for a module.
	Module, Cache string
	// These are for a command.
	Workspace   string
	Environment []string
}

// news is what a response says. Each request gets any number of the others, and then ended.
type news uint8

const (
	ended news = iota
	// preparing begins time that is the runner's own, and running ends it.
	preparing
	running
	progressed
	logged
	checkpointed
)

type response struct {
	News  news
	Fault string
	// body is the outputs, or a checkpoint's frame. Its Size bytes follow the gob, which would copy them.
	body []byte
	Size int

	// Crash is why a start gave no outputs.
	Crash string
	// Done guesses how many tasks are over.
	Done int
	// Stderr is the end of a single task's standard error.
	Stderr string
	// Shipped is the size of a command's files.
	Shipped int64
	// Oversized counts the tasks whose files broke the limit on output.
	Oversized int
	// Cuts, if any, say where to split the tasks, since one may have overwritten another's file.
	Cuts []int

	Base     bool
	Progress time.Duration

	Declaration *kernels.Declaration
	// TakesAny is for a nil Declaration.Params, which a gob cannot tell from an empty one.
	TakesAny bool
}
