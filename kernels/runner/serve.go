// Package runner computes tasks in child processes, so that work can be
// deprioritised and killed without delaying the node.
package runner

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/command"
)

// server is a runner's state.
type server struct {
	find   func(name string, revision uint32) *kernels.Kernel
	parent int
	buffer []byte

	sending sync.Mutex // guards pipe and out
	pipe    *bufio.Writer
	out     *gob.Encoder

	// ballast is never touched, and so takes no memory. It spaces out garbage collections.
	ballast []byte

	setup *setup
	// files is setup.Files as a module takes them.
	files     map[string]string
	modules   []openModule
	workspace atomic.Pointer[command.Workspace]
}

// Serve is the child's side: it answers requests on standard input and output.
// It returns as soon as its parent is gone, even in the middle of a task.
func Serve(find func(name string, revision uint32) *kernels.Kernel) error {
	// A terminal's interrupt is the parent's to act on.
	signal.Ignore(os.Interrupt)
	s := &server{find: find, parent: os.Getppid(), pipe: bufio.NewWriterSize(os.Stdout, 64<<10)}
	s.out = gob.NewEncoder(s.pipe)
	defer func() {
		if w := s.workspace.Load(); w != nil {
			s.sending.Lock() // for good: a command that is killed now has not crashed
			w.Abandon()
		}
	}()
	requests := make(chan *request)
	go s.work(requests)
	for in := gob.NewDecoder(stdin()); ; {
		q := new(request)
		if err := in.Decode(q); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return err
		}
		requests <- q
	}
}

func (s *server) work(requests <-chan *request) {
	idle := false
	for q := range requests {
		if q.Idle && !idle {
			idle = true
			yieldToOwner()
		}
		var a response
		if err := s.answer(q, &a); err != nil {
			a = response{Fault: err.Error()}
		}
		s.send(&a)
	}
}

func (s *server) send(a *response) {
	s.sending.Lock()
	defer s.sending.Unlock()
	// If the parent is gone, Serve is returning.
	a.Size = len(a.body)
	_ = s.out.Encode(a)
	_, _ = s.pipe.Write(a.body)
	_ = s.pipe.Flush()
}

func (s *server) answer(q *request, a *response) error {
	if q.Setup != nil {
		s.setup, s.files = q.Setup, nil
		if s.ballast == nil {
			s.ballast = make([]byte, 16<<20)
		}
	}
	if s.setup == nil && (q.Describe || q.Kernel == "") {
		return errors.New("the request names no kernel")
	}
	if q.Describe {
		return s.describe(a)
	}
	if q.Kernel == "" {
		return s.start(q, a)
	}
	in := kernels.NewTable(q.Fields, 0)
	if err := in.Decode(q.Inputs, q.Rows); err != nil {
		return fmt.Errorf("cannot read the inputs: %w", err)
	}
	k := s.find(q.Kernel, q.Revision)
	if k == nil {
		return fmt.Errorf("the program on disk lacks revision %d of %s: restart the node", q.Revision, q.Kernel)
	}
	s.buffer = k.Compute(in).Encode(s.buffer[:0], 0, q.Rows)
	a.body = s.buffer
	return nil
}
