package runner

import (
	"bytes"
	"fmt"
	"io"
	"time"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/jsonl"
)

const (
	// reportEvery is the least time between two reports to the parent. It is below tick.
	reportEvery = 10 * time.Millisecond
	// eagerReports is how many writes to a module's standard error are passed on without waiting.
	eagerReports = 1000
	// tailBytes leaves room for the paths that are taken out of a log.
	tailBytes = 2 * kernels.MaxLog
)

const (
	errTooMany  kernels.Crash = "the kernel wrote more than one line for the task: print anything else to standard error"
	errNoAnswer kernels.Crash = "the kernel ended without writing a line for the task"
)

func errLine(cause error) error {
	return kernels.Crash("the kernel wrote a line that " + cause.Error() + ": print anything but answers to standard error")
}

// exchange is the standard input and output of one start. No answer is believed
// before the program has ended well, with one for each task.
type exchange struct {
	send  func(*response)
	tasks int
	limit int64
	// plain is set if the output need not be a JSON line.
	plain bool
	// followReads is set for a module, which has no pipe to read ahead into.
	followReads bool

	unread []byte
	read   int

	// held has the lines so far, the last of them from line on. It has none
	// that came after it passed kernels.MaxBlockOutput.
	held     []byte
	line     int
	answered int
	// spent counts the bytes since the last answer.
	spent int64
	// refusal is why the output was cut short.
	refusal error

	tail     []byte
	reports  int
	reported time.Time
}

func (x *exchange) Read(p []byte) (int, error) {
	if len(x.unread) == 0 {
		return 0, io.EOF
	}
	n := copy(p, x.unread[:bytes.IndexByte(x.unread, '\n')+1])
	if x.unread = x.unread[n:]; x.followReads && n > 0 && p[n-1] == '\n' {
		x.read++
		x.report()
	}
	return n, nil
}

// WriteTo feeds a command all of its lines at once.
func (x *exchange) WriteTo(w io.Writer) (int64, error) {
	n, err := w.Write(x.unread)
	return int64(n), err
}

func (x *exchange) Write(p []byte) (int, error) {
	before := x.answered
	for rest := p; len(rest) > 0 && x.refusal == nil; {
		// A single task's output is judged at the end, so that a crash is named before a stray line.
		n := len(rest)
		if end := bytes.IndexByte(rest, '\n'); end >= 0 && x.tasks > 1 {
			n = end + 1
		}
		if x.spent += int64(n); x.spent > x.limit {
			x.refusal = errOutput(x.limit)
			break
		}
		if x.held, rest = append(x.held, rest[:n]...), rest[n:]; x.tasks > 1 && x.held[len(x.held)-1] == '\n' {
			x.endLine()
		}
	}
	if x.refusal != nil {
		return 0, x.refusal
	}
	if x.answered > before {
		x.report()
	}
	return len(p), nil
}

func (x *exchange) endLine() {
	line := jsonl.Trim(x.held[x.line:])
	switch {
	case len(line) == 0:
	case line[0] != '{' || line[len(line)-1] != '}':
		x.refusal = errLine(jsonl.ErrSyntax)
	case x.answered == x.tasks:
		x.refusal = errTooMany
	default:
		if x.answered, x.spent = x.answered+1, 0; x.line <= kernels.MaxBlockOutput {
			x.line = len(x.held)
		}
	}
	x.held = x.held[:x.line]
}

// report tells the parent that some tasks are getting on.
func (x *exchange) report() {
	if x.tasks > 1 && time.Since(x.reported) >= reportEvery {
		x.reported = time.Now()
		x.send(&response{News: progressed, Done: x.done()})
	}
}

// done guesses how many tasks ended before the one that is running, or that crashed.
func (x *exchange) done() int {
	switch {
	case x.answered == x.tasks:
		return 0
	case x.read < x.tasks && x.refusal == nil:
		return max(x.answered, x.read-1)
	}
	return x.answered
}

// finish takes how the program ended. If that was well, it parses the answers.
func (x *exchange) finish(ending error, outputs *jsonl.Outputs) error {
	if _, crashed := ending.(kernels.Crash); x.refusal != nil && (crashed || ending == nil) {
		return x.refusal
	} else if ending != nil {
		return ending
	}
	if x.plain {
		return x.blame(outputs.AddAll(x.held), x.held)
	}
	if x.tasks > 1 {
		x.endLine()
	}
	parsed := 0
	for line := range bytes.Lines(x.held) {
		if line = jsonl.Trim(line); len(line) == 0 {
			continue
		}
		if parsed++; parsed > x.tasks {
			// Whatever came first, the message names a line that is no answer.
			if err := x.blame(jsonl.NewOutputs(1).Add(line), line); err != nil {
				return err
			}
			return errTooMany
		}
		if err := x.blame(outputs.Add(line), line); err != nil {
			x.answered, x.read = parsed-1, 0
			return err
		}
	}
	if x.refusal == nil && max(parsed, x.answered) < x.tasks {
		x.answered, x.read = 0, 0 // any of them may be the one that is missing
		return errNoAnswer
	}
	return x.refusal
}

// blame shows a bad line in the log, since the error must be the same on every device.
func (x *exchange) blame(cause error, line []byte) error {
	if cause == nil {
		return nil
	}
	x.tail = fmt.Appendf(x.tail, "\nstandard output had: %s\n", line[:min(len(line), kernels.MaxLog/4)])
	return errLine(cause)
}

// stderr is an exchange as the program's standard error, of which it keeps the end.
type stderr exchange

func (x *stderr) Write(p []byte) (int, error) {
	x.tail = append(x.tail, p[max(0, len(p)-tailBytes):]...)
	if len(x.tail) > 2*tailBytes {
		x.tail = append(x.tail[:0], x.tail[len(x.tail)-tailBytes:]...)
	}
	// A module that runs out of time is killed with its runner, and with this tail.
	if x.followReads && x.tasks == 1 {
		if x.reports++; x.reports <= eagerReports || time.Since(x.reported) >= reportEvery {
			x.reported = time.Now()
			x.send(&response{News: logged, Stderr: string(x.tail[max(0, len(x.tail)-kernels.MaxLog):])})
		}
	}
	return len(p), nil
}
