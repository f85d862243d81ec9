// Package runner computes tasks in child processes, so that work can be
// deprioritised and killed without delaying the node.
package runner

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"

	"github.com/covey-mesh/covey/kernels"
)

// request and response cross the pipe as gobs, with their tables in the kernels' encoding.
type request struct {
	Kernel   string
	Revision uint32
	Idle     bool
	Fields   []kernels.Field
	Rows     int
	Inputs   []byte
}

type response struct {
	Outputs []byte
	Fault   string
}

// Serve is the child's side: it answers requests on standard input and output.
// It returns as soon as its parent is gone, even in the middle of a task.
func Serve(find func(name string, revision uint32) *kernels.Kernel) error {
	// A terminal's interrupt is the parent's to act on.
	signal.Ignore(os.Interrupt)
	requests := make(chan request)
	go work(requests, find)
	for in := gob.NewDecoder(stdin()); ; {
		var q request
		if err := in.Decode(&q); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return err
		}
		requests <- q
	}
}

func work(requests <-chan request, find func(string, uint32) *kernels.Kernel) {
	out, idle := gob.NewEncoder(os.Stdout), false
	var buffer []byte
	for q := range requests {
		if q.Idle && !idle {
			idle = true
			yieldToOwner()
		}
		var a response
		in := kernels.NewTable(q.Fields, 0)
		if k := find(q.Kernel, q.Revision); k == nil {
			a.Fault = fmt.Sprintf("the program on disk lacks revision %d of %s: restart the node", q.Revision, q.Kernel)
		} else if err := in.Decode(q.Inputs, q.Rows); err != nil {
			a.Fault = "cannot read the inputs: " + err.Error()
		} else {
			buffer = k.Compute(in).Encode(buffer[:0], 0, q.Rows)
			a.Outputs = buffer
		}
		_ = out.Encode(&a) // if the parent is gone, Serve is returning
	}
}
