package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/command"
)

// describeTime is how long a module may take to say what it declares.
const describeTime = 10 * time.Second

// File is a file in a program's working folder.
type File = command.File

// Block is some tasks of a program.
type Block struct {
	Program *kernels.Program
	// Module is the path of a file that is named by its content, or "" for a command.
	Module string
	// Files are the shared ones and the block's own. Their content never changes either.
	Files  []File
	Inputs *kernels.Table
	// Checkpoints may be nil.
	Checkpoints kernels.Checkpoints
}

// Result is what a program gave for a block.
type Result struct {
	// Outputs has its columns in the order first written.
	Outputs *kernels.Table
	// Logs are in the order of their rows.
	Logs []kernels.Log
	// Crashes counts the tasks that failed by a crash, a limit or a bad line.
	Crashes int
}

// RunBlock computes every task of a block, as docs/failures.md describes. It waits
// while the memory limits of other blocks leave no room for this one's. An error
// is a fault of the device, never a result.
func (p *Pool) RunBlock(ctx context.Context, b Block) (Result, error) {
	if why := lacksMemory(b.Program); why != "" {
		return Result{}, errors.New(why)
	}
	if err := deviceMemory().Acquire(ctx, b.Program.Limits.Memory); err != nil {
		return Result{}, err
	}
	defer deviceMemory().Release(b.Program.Limits.Memory)
	s := p.newSession(ctx, b)
	defer s.close()
	return s.solveBlock()
}

// Describe returns what a module declares, or why it cannot be run.
func (p *Pool) Describe(ctx context.Context, module string, files ...File) (*kernels.Declaration, error) {
	s := p.newSession(ctx, Block{Program: &kernels.Program{Limits: kernels.DefaultLimits}, Module: module, Files: files})
	defer s.close()
	a, err := s.ask(&request{Describe: true}, describeTime)
	switch {
	case err != nil:
		return nil, err
	case a.Crash != "":
		return nil, fmt.Errorf("the kernel did not end within %v when it was given no tasks: it should read them from standard input", describeTime)
	case !a.TakesAny && a.Declaration.Params == nil:
		a.Declaration.Params = []kernels.Param{}
	}
	return a.Declaration, nil
}

// session gives the starts for one block to a runner, and to another if that one is killed.
type session struct {
	Block
	pool   *Pool
	ctx    context.Context
	setup  setup
	runner *child
}

func (p *Pool) newSession(ctx context.Context, b Block) *session {
	s := &session{Block: b, pool: p, ctx: ctx, setup: setup{Program: *b.Program, Files: b.Files, Module: b.Module}}
	if b.Module == "" {
		s.setup.Environment = os.Environ()
	} else if p.Folder != "" {
		s.setup.Cache = filepath.Join(p.Folder, "compiled")
	}
	p.sweep.Do(func() { command.Sweep(p.workspaces()) })
	return s
}

func (p *Pool) workspaces() string {
	if p.Folder == "" {
		return os.TempDir()
	}
	return filepath.Join(p.Folder, "workspaces")
}

func (s *session) close() {
	if s.runner != nil {
		s.runner.setup = nil
		s.pool.put(s.runner)
	}
}

// connect finds a runner, if there is none.
func (s *session) connect() (err error) {
	if s.runner != nil {
		return nil
	}
	program := cmp.Or(s.Module, strings.Join(s.Program.Command, " "))
	if s.runner, err = s.pool.take(program); err != nil {
		return err
	}
	s.runner.warmFor(program)
	if s.Module != "" {
		return nil
	}
	if s.runner.claim == nil {
		if s.runner.claim, err = command.NewClaim(s.pool.workspaces()); err != nil {
			return fmt.Errorf("cannot make a working folder: %w", err)
		}
	}
	s.setup.Workspace = s.runner.claim.Path
	return nil
}

// ask has the runner answer a request under the program's limits. Breaking one is
// the response's Crash, and so is going without progress for longer than patience.
func (s *session) ask(q *request, patience time.Duration) (*response, error) {
	if err := s.connect(); err != nil {
		return nil, err
	}
	r := s.runner
	if q.Idle = s.pool.Idle; r.setup != &s.setup {
		q.Setup, r.setup = &s.setup, &s.setup
	}
	w := &watch{limits: s.Program.Limits, patience: patience, runner: r}
	if s.Module == "" {
		w.workspace = &r.claim.Workspace
	}
	last := new(response)
	w.begin()
	a, err := r.ask(s.ctx, q, func(a *response) {
		switch a.News {
		case checkpointed:
			s.Checkpoints.Save(a.body, a.Base, a.Progress)
		case logged:
			last.Stderr = a.Stderr
		default:
			last.Done = max(last.Done, a.Done)
			w.hear(a)
		}
	})
	verdict := w.stop()
	crash, broke := verdict.(kernels.Crash)
	if err != nil {
		s.runner = nil
	} else if a.Fault != "" || verdict != nil && (s.Module != "" || !broke || verdict == errScratch(w.limits.Memory)) {
		// It answered as it was being killed, or its workspace may be filling the disk.
		r.end()
		s.runner = nil
	}
	switch {
	case s.ctx.Err() != nil:
		return nil, s.ctx.Err()
	case broke:
		a = cmp.Or(a, last)
		return &response{Crash: string(crash), Done: a.Done, Stderr: a.Stderr}, nil
	case verdict != nil || err != nil:
		return nil, cmp.Or(verdict, err)
	case a.Fault != "":
		return nil, errors.New(a.Fault)
	case s.Module == "":
		// How much a command flushed differs between devices, and must not steer the search.
		a.Done = 0
	}
	return a, nil
}
