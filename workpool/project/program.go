package project

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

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

const (
	maxSharedFiles  = 10_000
	maxArguments    = 256
	maxArgumentSize = 64 << 10
	maxDigits       = 17
)

func (p *Program) check(m *Manifest) error {
	switch {
	case p == nil:
		return nil
	case (p.Module == nil) == (len(p.Run.Command) == 0):
		return errors.New("its program is not either a module or a command")
	case p.Module != nil && (!p.Module.Sound() || p.Module.Size > kernels.MaxModule):
		return fmt.Errorf("its module is over %d MiB", kernels.MaxModule>>20)
	case p.Run.Digits < 0 || p.Run.Digits > maxDigits:
		return fmt.Errorf("its digits are not from 1 to %d", maxDigits)
	case len(p.Files) > maxSharedFiles:
		return fmt.Errorf("it ships over %d files", maxSharedFiles)
	case p.Known != nil && m.Search == nil && p.Known.Task >= m.Tasks():
		return errors.New("its known answer is not for one of its tasks")
	case len(p.Order) > kernels.MaxColumns || slices.ContainsFunc(p.Order, func(name string) bool { return !kernels.ValidName(name) }):
		return errors.New("its order of outputs does not hold their names")
	}
	if p.Module == nil {
		if err := checkCommand(p.Run.Command); err != nil {
			return fmt.Errorf("its command %w", err)
		}
	}
	return cmp.Or(checkLimits(&p.Run.Limits, p.Module != nil), checkFiles(p.Files))
}

func checkCommand(command []string) error {
	if len(command) == 0 || strings.TrimSpace(command[0]) == "" {
		return errors.New("names no program")
	}
	if len(command) > maxArguments {
		return fmt.Errorf("is over the limit of %d arguments", maxArguments)
	}
	for _, argument := range command {
		if len(argument) > maxArgumentSize || strings.Contains(argument, "\x00") || !utf8.ValidString(argument) {
			return fmt.Errorf("has an argument that is not text of at most %d KiB", maxArgumentSize>>10)
		}
	}
	return checkText(command[0], maxUploadPath)
}

func checkFiles(files []File) error {
	taken := make(workingFolder, len(files))
	for _, f := range files {
		if err := taken.add(f.Name); err != nil {
			return fmt.Errorf("its file %s %w", quote(f.Name), err)
		}
		if !f.Blob.Sound() {
			return fmt.Errorf("its file %s has no possible size", quote(f.Name))
		}
	}
	return nil
}
