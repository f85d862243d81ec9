package kernels

import (
	"io"
	"time"
)

// MaxBlockOutput bounds the packed outputs of one block of a program.
const MaxBlockOutput = 128 << 20

// MaxModule is the most bytes in a WebAssembly module's file.
const MaxModule = 64 << 20

// Program says how to run a scientist's own kernel: a WebAssembly module, or a
// command. Manifests store it, so the keys are fixed.
type Program struct {
	// Command is empty for a module.
	Command []string `cbor:"1,keyasint,omitempty"`
	Limits  Limits   `cbor:"2,keyasint"`
	// Digits, unless 0, is how many significant digits output floats keep.
	Digits int `cbor:"3,keyasint,omitempty"`
}

// Limits are a task's. Breaking one, again on each retry, is a task error.
type Limits struct {
	Time time.Duration `cbor:"1,keyasint"`
	// Memory and Output are in bytes.
	Memory int64 `cbor:"2,keyasint"`
	Output int64 `cbor:"3,keyasint"`
	// Retries counts the further runs of a task that crashes or breaks a limit.
	Retries int `cbor:"4,keyasint"`
	// Checkpoint is the time between checkpoints, or 0 for none.
	Checkpoint time.Duration `cbor:"5,keyasint,omitempty"`
}

// DefaultLimits hold where neither the project file nor the module says otherwise.
var DefaultLimits = Limits{Time: time.Hour, Memory: 1 << 30, Output: 32 << 20, Retries: 1}

// Declaration is what a module says of itself.
type Declaration struct {
	// Params is nil if the module does not say, and then it takes any.
	Params []Param
	// Limits are DefaultLimits, changed as the module asks.
	Limits Limits
}

// Log is the end of what a failed task wrote to standard error. No hash covers it.
type Log struct {
	Row  int    `cbor:"1,keyasint"`
	Text string `cbor:"2,keyasint"`
}

// A block keeps the logs of its first MaxLogs failures, of MaxLog bytes each.
const MaxLogs, MaxLog = 8, 2000

// Checkpoints keeps the progress of one block as a chain of frames: a base, and
// then deltas. Only package checkpoint knows what is in a frame.
type Checkpoints interface {
	// Load returns the chain to resume from, if there is one.
	Load() [][]byte
	// Save adds a frame to the chain that was loaded or saved before, or starts
	// a new chain with a base. Progress, the time computed so far, tells which
	// of two chains is further on. Save does not wait, and keeps the frame.
	Save(frame []byte, base bool, progress time.Duration)
}

// Start is what one start of a program is given.
type Start struct {
	// Stdin has a line for each task. One Read returns no more than one line.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Files maps each name in the working folder, with slashes, to a local file.
	Files map[string]string
	// Seed is a hash of all of Stdin.
	Seed [32]byte
	// Checkpoints is nil if none are wanted.
	Checkpoints Checkpoints
}

// Crash is a program's own failure, which is no fault of the device. Its text
// is the same on every device.
type Crash string

func (c Crash) Error() string { return string(c) }
