package runner

import (
	"crypto/sha256"
	"errors"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/command"
	"github.com/covey-mesh/covey/kernels/jsonl"
	"github.com/covey-mesh/covey/kernels/wasm"
)

// warmModules is how many compiled modules a runner keeps.
const warmModules = 3

// longOutput is more than can be parsed in a negligible part of a task's time.
const longOutput = 1 << 20

// start starts the program once, for the request's tasks.
func (s *server) start(q *request, a *response) error {
	program := &s.setup.Program
	isCommand := len(program.Command) > 0
	lines := jsonl.Lines(q.Tasks, isCommand)
	x := &exchange{
		send: s.send, tasks: q.Tasks.Rows, limit: min(program.Limits.Output, kernels.MaxBlockOutput), unread: lines,
		followReads: !isCommand, plain: command.PerTask(program.Command, q.Tasks), reported: time.Now(),
	}
	start := kernels.Start{Stdin: x, Stdout: x, Stderr: (*stderr)(x), Seed: sha256.Sum256(lines)}
	if q.Save {
		start.Checkpoints = relay{s, q.Chain}
	}
	outputs := jsonl.NewOutputs(x.tasks)
	outputs.Digits = program.Digits
	files := &outputFiles{limit: x.limit}
	var err error
	if isCommand {
		err = s.runCommand(q.Tasks, start)
		files.Workspace, outputs.Folder = s.workspace.Load(), files
	} else {
		err = s.runModule(start)
	}
	if len(x.held) > longOutput {
		s.send(&response{News: preparing})
	}
	err = x.finish(err, outputs)
	if a.Stderr = string(x.tail); isCommand {
		a.Stderr = files.Scrub(a.Stderr)
	}
	if _, crashed := errors.AsType[kernels.Crash](err); crashed || errors.Is(err, wasm.ErrResumed) {
		a.Crash, a.Done = err.Error(), x.done()
		return nil
	}
	if err != nil || files.fault != nil || q.Probe {
		return errors.Join(err, files.fault)
	}
	if a.Cuts = files.cuts(x.tasks); len(a.Cuts) == 0 {
		a.body, a.Oversized = outputs.Table().Pack(nil), files.oversized
	}
	return nil
}

func (s *server) runCommand(tasks *kernels.Table, start kernels.Start) error {
	if s.workspace.Load() == nil {
		s.workspace.Store(&command.Workspace{Path: s.setup.Workspace})
	}
	w, arguments := s.workspace.Load(), s.setup.Program.Command
	var err error
	if command.PerTask(arguments, tasks) {
		if arguments, err = command.Fill(arguments, tasks); err != nil {
			return err
		}
	}
	s.send(&response{News: preparing})
	if err := w.Reset(s.setup.Files); err != nil {
		return err
	}
	s.send(&response{News: running, Shipped: w.Shipped()})
	return w.Run(arguments, s.setup.Environment, s.setup.Program.Limits, start)
}

func (s *server) runModule(start kernels.Start) error {
	defer dieWith(s.parent)()
	m, err := s.module()
	if err != nil {
		return err
	}
	start.Files = s.moduleFiles()
	return m.Run(start)
}

func (s *server) moduleFiles() map[string]string {
	if s.files == nil {
		s.files = make(map[string]string, len(s.setup.Files))
		for _, f := range s.setup.Files {
			s.files[f.Name] = f.Path
		}
	}
	return s.files
}

func (s *server) describe(a *response) error {
	defer dieWith(s.parent)()
	// A user is waiting for this, so it compiles on several cores.
	before := runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), min(runtime.NumCPU(), 4)))
	m, err := s.module()
	if runtime.GOMAXPROCS(before); err != nil {
		return err
	}
	if a.Declaration, err = m.Declaration(s.moduleFiles()); err == nil {
		a.TakesAny = a.Declaration.Params == nil
	}
	return err
}

type openModule struct {
	*wasm.Module
	// cid is the file's name, which is the same in every project that has the module.
	cid    string
	limits kernels.Limits
}

// module returns the setup's module, and puts it first among those that are open.
func (s *server) module() (*wasm.Module, error) {
	m := openModule{cid: filepath.Base(s.setup.Module), limits: s.setup.Program.Limits}
	if i := slices.IndexFunc(s.modules, func(o openModule) bool { return o.cid == m.cid && o.limits == m.limits }); i >= 0 {
		m = s.modules[i]
		s.modules = slices.Delete(s.modules, i, i+1)
	} else {
		s.send(&response{News: preparing})
		defer s.send(&response{News: running})
		if len(s.modules) == warmModules {
			s.modules[warmModules-1].Close()
			s.modules = s.modules[:warmModules-1]
		}
		var err error
		if m.Module, err = wasm.Open(s.setup.Module, s.setup.Cache, m.limits); err != nil {
			return nil, err
		}
	}
	s.modules = slices.Insert(s.modules, 0, m)
	return m.Module, nil
}

// relay stands in for the parent's kernels.Checkpoints.
type relay struct {
	server *server
	chain  [][]byte
}

func (r relay) Load() [][]byte { return r.chain }

// Save writes to the pipe at once, which the parent always drains: a goroutine
// would not run before a module's next call to the host.
func (r relay) Save(frame []byte, base bool, progress time.Duration) {
	r.server.send(&response{News: checkpointed, body: frame, Base: base, Progress: progress})
}
