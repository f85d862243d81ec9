package runner

import (
	"bufio"
	"bytes"
	"encoding/gob"
	"testing"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/jsonl"
	"github.com/covey-mesh/covey/kernels/sum"
)

func serverOn(pipe *bytes.Buffer) *server {
	s := &server{pipe: bufio.NewWriter(pipe), find: func(string, uint32) *kernels.Kernel { return sum.Kernel }}
	s.out = gob.NewEncoder(s.pipe)
	return s
}

func childOn(data []byte) *child {
	pipe := bufio.NewReader(bytes.NewReader(data))
	return &child{pipe: pipe, from: gob.NewDecoder(pipe)}
}

// FuzzResponses is the node's side of the pipe, which a broken runner must not bring down.
func FuzzResponses(f *testing.F) {
	var pipe bytes.Buffer
	s := serverOn(&pipe)
	s.send(&response{News: progressed, Done: 3})
	s.send(&response{News: checkpointed, Base: true, body: []byte("frame")})
	s.send(&response{Crash: "no", Cuts: []int{1}, Declaration: &kernels.Declaration{}, body: []byte("outputs")})
	f.Add(pipe.Bytes())
	for _, size := range []int{-1, 1 << 30} {
		var lie bytes.Buffer
		_ = gob.NewEncoder(&lie).Encode(&response{Size: size})
		f.Add(lie.Bytes())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for r := childOn(data); ; {
			a, err := r.receive()
			if a != nil && cap(a.body) > eagerBody+4*len(data) {
				t.Fatalf("%d bytes took %d of memory", len(data), cap(a.body))
			} else if err != nil {
				return
			} else if len(a.body) != a.Size {
				t.Fatalf("%d bytes of %d", len(a.body), a.Size)
			}
		}
	})
}

// FuzzRequests is the runner's side, for a built-in. A request for a program would be run, so none is tried.
func FuzzRequests(f *testing.F) {
	fields := []kernels.Field{{Name: "a", Type: kernels.Float}, {Name: "b", Type: kernels.Int}}
	var seed bytes.Buffer
	_ = gob.NewEncoder(&seed).Encode(&request{Kernel: "sum", Fields: fields, Rows: 2, Inputs: kernels.NewTable(fields, 2).Encode(nil, 0, 2)})
	f.Add(seed.Bytes())
	var nameless bytes.Buffer
	_ = gob.NewEncoder(&nameless).Encode(&request{Rows: 1})
	f.Add(nameless.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		var q request
		if gob.NewDecoder(bytes.NewReader(data)).Decode(&q) != nil {
			return
		}
		q.Setup = nil
		var pipe bytes.Buffer
		var a response
		s := serverOn(&pipe)
		if s.answer(&q, &a) != nil {
			return
		}
		s.send(&a)
		got, err := childOn(pipe.Bytes()).receive()
		if err != nil || kernels.NewTable(sum.Kernel.Outputs, 0).Decode(got.body, q.Rows) != nil {
			t.Fatalf("the answer for %d rows cannot be read: %v", q.Rows, err)
		}
	})
}

// FuzzExchange is a program's standard output, whose meaning must not depend on how it is cut into writes.
func FuzzExchange(f *testing.F) {
	f.Add([]byte("{\"a\":1}\n\n {\"a\":[2]}\r\n"), uint8(2), uint8(3))
	f.Add([]byte("{\"error\":\"no\"}\nstray\n{}"), uint8(1), uint8(1))
	f.Fuzz(func(t *testing.T, output []byte, tasks, piece uint8) {
		const limit = 200
		run := func(piece int) string {
			x := &exchange{send: func(*response) {}, tasks: 1 + int(tasks%4), limit: limit}
			for rest := output; len(rest) > 0; rest = rest[min(piece, len(rest)):] {
				_, _ = x.Write(rest[:min(piece, len(rest))])
			}
			if len(x.held) > (x.tasks+1)*limit {
				t.Fatalf("it holds %d bytes", len(x.held))
			}
			outputs := jsonl.NewOutputs(x.tasks)
			if err := x.finish(nil, outputs); err != nil {
				return err.Error()
			} else if outputs.Table().Rows != x.tasks {
				t.Fatalf("%d answers for %d tasks", outputs.Table().Rows, x.tasks)
			}
			return string(outputs.Table().Pack(nil))
		}
		if whole, cut := run(len(output)), run(1+int(piece)); whole != cut {
			t.Fatalf("%q in one write, and %q in several", whole, cut)
		}
	})
}
