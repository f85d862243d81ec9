// Package sdk turns a typed Go function into a Covey kernel.
//
//	type In struct {
//		Height  float64 `unit:"m" doc:"Where the fall starts"`
//		Gravity float64 `unit:"m/s^2" default:"9.81"`
//	}
//
//	type Out struct{ Time float64 }
//
//	func main() {
//		sdk.Run(func(t *sdk.Task, in In) (Out, error) {
//			return Out{math.Sqrt(2 * in.Height / in.Gravity)}, nil
//		}, sdk.Options{Time: time.Minute})
//	}
//
// Built with GOOS=wasip1 GOARCH=wasm, the program is a module for the sandbox.
// Built natively, it is a command. The package needs only the standard library
// of Go 1.24, and does without fmt and encoding/json, which would slow every
// module's compilation and tasks.
package sdk

import (
	"math/rand/v2"
	"os"
	"time"
)

// Options are the limits of each task. A zero leaves Covey's default, and the
// project file's [limits] win over both. Only a module can declare them.
type Options struct {
	Time time.Duration
	// Memory and Output are in bytes.
	Memory, Output int64
	// Retries counts the further runs of a task that crashes or breaks a
	// limit. A negative count means none.
	Retries int
	// Checkpoint is the time between checkpoints of a task that calls
	// [Task.Step]. A negative time means none.
	Checkpoint time.Duration
}

// Task is the running task.
type Task struct {
	// Rand is seeded from the task's parameters, and from nothing else. Use it
	// in place of the functions of math/rand, whose numbers depend on the
	// task's block in a module, and differ on every run in a command.
	Rand *rand.Rand
}

// Step marks a moment at which a module may be saved, to be resumed later or on
// another device. Call it in a long task's main loop. In a command it does nothing.
func (t *Task) Step() { step() }

// File is an output that `covey results` saves as a file.
type File struct {
	// Name has no folder, as in "tile.png".
	Name string
	Data []byte
}

// Run answers each task with kernel, and then ends the program. An error or a
// panic fails that task alone. What the kernel prints goes to standard error.
//
// In and Out are structs, or maps with string keys. They may hold numbers,
// bools, strings, slices, arrays, pointers, and more structs and maps; Out may
// also hold a [File]. A field is named by its json tag, or else in snake_case.
// A parameter is required unless it is a pointer or has a default tag, and the
// tags unit and doc describe it.
func Run[In, Out any](kernel func(t *Task, in In) (Out, error), options ...Options) {
	s, err := newServer(kernel)
	check(err)
	answers := stdout()
	os.Stdout = os.Stderr
	if os.Getenv("COVEY_DESCRIBE") == "1" {
		_, err = answers.Write(declaration(s.inShape, options))
		check(err)
	} else {
		drive(func() { check(s.serve(stdin(), answers)) })
	}
	os.Exit(0)
}

func check(err error) {
	if err != nil {
		os.Stderr.WriteString("covey sdk: " + err.Error() + "\n")
		os.Exit(1)
	}
}
