package sdk

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"runtime"
)

// maxStack keeps the top of a stack within the end of standard error that Covey shows.
const maxStack = 1700

// server answers lines with a kernel that takes in and sets out.
type server struct {
	in, out           reflect.Value
	inShape, outShape *shape
	kernel            func(*Task) error
	clearIn           func()

	line   line
	random source
	task   Task
	answer []byte
}

func newServer[In, Out any](kernel func(*Task, In) (Out, error)) (s *server, err error) {
	var in, noIn In
	var out Out
	s = &server{in: reflect.ValueOf(&in).Elem(), out: reflect.ValueOf(&out).Elem(), clearIn: func() { in = noIn }}
	s.kernel = func(t *Task) (err error) {
		out, err = kernel(t, in)
		return err
	}
	s.random.line = &s.line
	s.task.Rand = rand.New(&s.random)
	if s.inShape, err = topShape(s.in.Type(), true); err != nil {
		return nil, err
	}
	s.outShape, err = topShape(s.out.Type(), false)
	return s, err
}

// serve writes each answer at once, so that none is lost if a later task kills the program.
func (s *server) serve(r io.Reader, w io.Writer) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, math.MaxInt)
	for lines.Scan() {
		if err := s.run(lines.Bytes()); err != nil {
			s.answer = append(appendText(append(s.answer[:0], `{"error":`...), cmp.Or(err.Error(), "failed")), '}')
		}
		s.answer = append(s.answer, '\n')
		if _, err := w.Write(s.answer); err != nil {
			return err
		}
	}
	return lines.Err()
}

func (s *server) run(text []byte) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = errors.New("panic: " + describePanic(cause))
			stack := make([]byte, maxStack)
			os.Stderr.WriteString(err.Error() + "\n" + string(stack[:runtime.Stack(stack, false)]) + "\n")
		}
	}()
	if !s.line.parse(text) {
		return errors.New("the input is not a JSON object")
	}
	s.clearIn()
	if err := s.line.decode(root, s.inShape, s.in); err != nil {
		return err
	}
	s.random.seeded = false
	if err := s.kernel(&s.task); err != nil {
		return err
	}
	s.answer = appendValue(s.answer[:0], s.outShape, s.out, 0)
	return nil
}

// describePanic shows no address, since a task error must be the same on every device.
func describePanic(cause any) string {
	if err, ok := cause.(error); ok {
		return err.Error()
	}
	v := reflect.ValueOf(cause)
	if v.Kind() == reflect.String {
		return v.String()
	}
	if sh := (&shape{kind: scalarKind(v.Kind())}); sh.kind != reflect.Invalid {
		return string(appendValue(nil, sh, v, 0))
	}
	return "a value of type " + v.Type().String()
}
