package project

import (
	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
)

// Program is a scientist's own kernel, with the files that it comes with.
type Program struct {
	Run kernels.Program `cbor:"1,keyasint"`
	// Module is nil for a command.
	Module *record.Blob `cbor:"2,keyasint,omitempty"`
	// Files are in every task's working folder.
	Files []File `cbor:"3,keyasint,omitempty"`
	// Known is nil for a module, and if the trial was cut off before any task ended.
	Known *Known `cbor:"4,keyasint,omitempty"`
	// Order is the outputs' names as the trial saw them written. Results show
	// these first, and any others in the order of their names.
	Order []string `cbor:"5,keyasint,omitempty"`
}

// File is a file in a kernel's working folder.
type File struct {
	// Name is a relative path, with slashes.
	Name       string      `cbor:"1,keyasint"`
	Blob       record.Blob `cbor:"2,keyasint"`
	Executable bool        `cbor:"3,keyasint,omitempty"`
}

// Known is an answer from the trial that a node must reproduce before it votes.
type Known struct {
	Task uint64 `cbor:"1,keyasint"`
	// Output names what PackBlock gives for that task alone.
	Output record.ID `cbor:"2,keyasint"`
}

func (p *Program) check() error { return nil }
