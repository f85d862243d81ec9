// Package project describes a project: it reads the project file into a
// manifest, and maps the manifest to tasks and blocks.
package project

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fxamacker/cbor/v2"

	"github.com/covey-mesh/covey/kernels"
)

const (
	// MaxManifestBytes bounds an encoded manifest.
	MaxManifestBytes = 4 << 20
	// MaxBlockBytes bounds a block's encoded output.
	MaxBlockBytes = 8 << 20
	// MaxBlockTasks bounds the tasks in a block.
	MaxBlockTasks = 1_000_000

	maxTasks       = 1_000_000_000_000_000
	maxQuorum      = 16
	leastAudit     = 1e-6
	maxParams      = 32
	maxOutputs     = 256
	maxListValues  = 250_000
	maxName        = 200
	maxColumnName  = 64
	maxDescription = 10_000
	maxProgramText = 64 << 10
)

// Manifest is what a publisher signs. It is stored for ever, so its keys are
// fixed. Manifests come from Parse or DecodeManifest.
type Manifest struct {
	Name        string `cbor:"1,keyasint"`
	Description string `cbor:"2,keyasint,omitempty"`
	// Created is the publisher's Unix time in ns. It orders only that publisher's projects.
	Created  int64  `cbor:"3,keyasint,omitempty"`
	Kernel   string `cbor:"4,keyasint"`
	Revision uint32 `cbor:"5,keyasint"`
	// Outputs lets a node read results without having the kernel.
	// A program has none: each of its blocks names its own.
	Outputs []kernels.Field `cbor:"6,keyasint,omitempty"`
	Params  []Axis          `cbor:"7,keyasint,omitempty"`
	// BlockSize is 0 after Parse if a trial is to choose it.
	BlockSize uint64 `cbor:"8,keyasint"`
	Quorum    int    `cbor:"9,keyasint"`
	// Program is nil for a built-in kernel. Otherwise Kernel is only for show.
	Program *Program `cbor:"10,keyasint,omitempty"`
	Table   *Table   `cbor:"11,keyasint,omitempty"`
	Reduce  *Reduce  `cbor:"12,keyasint,omitempty"`
	Search  *Search  `cbor:"13,keyasint,omitempty"`
	Reuse   *Reuse   `cbor:"14,keyasint,omitempty"`
	// KeepGoing lets the project run to its end even if nearly all tasks fail.
	KeepGoing bool `cbor:"15,keyasint,omitempty"`
	// Audit is the chance that the publisher computes a revealed block again.
	Audit float64 `cbor:"16,keyasint,omitempty"`
	// Crowd lets each device with an open invite vote. It needs audits.
	Crowd bool `cbor:"17,keyasint,omitempty"`

	// roundTasks is set in the copies that ForRound makes.
	roundTasks uint64
}

var (
	encoder = must(cbor.CoreDetEncOptions().EncMode())
	decoder = must(cbor.DecOptions{
		ExtraReturnErrors: cbor.ExtraDecErrorUnknownField,
		MaxArrayElements:  maxListValues,
	}.DecMode())

	// ErrTooNew marks a manifest that a later release may be able to read.
	ErrTooNew = errors.New("it needs a newer release of Covey")
)

// must is for calls that only a mistake in this package can make fail.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Encode returns the manifest's one encoding: deterministic CBOR.
func (m *Manifest) Encode() []byte {
	return must(encoder.Marshal(m))
}

// DecodeManifest reads a manifest from a peer that may lie.
func DecodeManifest(data []byte) (*Manifest, error) {
	m := new(Manifest)
	if err := m.decode(data); err != nil {
		return nil, fmt.Errorf("cannot read the manifest: %w", err)
	}
	return m, nil
}

func (m *Manifest) decode(data []byte) error {
	if len(data) > MaxManifestBytes {
		return fmt.Errorf("it is over %d MiB", MaxManifestBytes>>20)
	}
	if err := decoder.Unmarshal(data, m); err != nil {
		if _, ok := errors.AsType[*cbor.UnknownFieldError](err); ok {
			return fmt.Errorf("it has an unknown key: %w", ErrTooNew)
		}
		return err
	}
	if err := m.check(); err != nil {
		return err
	}
	// Otherwise one project could go by several IDs.
	if !bytes.Equal(m.Encode(), data) {
		return errors.New("it is not deterministic CBOR")
	}
	for i := range m.Params {
		m.Params[i].prepare()
	}
	return nil
}

func (m *Manifest) check() error {
	switch {
	case m.BlockSize < 1 || m.BlockSize > MaxBlockTasks:
		return fmt.Errorf("its block size is not from 1 to %d", MaxBlockTasks)
	case m.Quorum < 1 || m.Quorum > maxQuorum:
		return fmt.Errorf("its quorum is not from 1 to %d", maxQuorum)
	case m.Audit != 0 && !(leastAudit <= m.Audit && m.Audit <= 1), m.Crowd && m.Audit == 0:
		return fmt.Errorf("its share of audits is not from %g to 1", leastAudit)
	case len(m.Params) > maxParams:
		return fmt.Errorf("it has over %d parameters", maxParams)
	case (len(m.Outputs) == 0) != (m.Program != nil) || len(m.Outputs) > maxOutputs:
		return fmt.Errorf("it does not have from 1 to %d outputs", maxOutputs)
	}
	if err := checkName(m.Name, maxName); err != nil {
		return fmt.Errorf("its name %w", err)
	}
	if err := checkName(m.Kernel, maxName); err != nil {
		return fmt.Errorf("its kernel's name %w", err)
	}
	if err := checkDescription(m.Description); err != nil {
		return fmt.Errorf("its description %w", err)
	}
	if err := checkFields(m.InputFields()); err != nil {
		return err
	}
	if err := checkFields(m.Outputs); err != nil {
		return err
	}
	tasks := uint64(1)
	for i := range m.Params {
		a := &m.Params[i]
		if err := a.check(m.Program != nil); err != nil {
			return fmt.Errorf("parameter %q: %w", a.Name, err)
		}
		if a.Count > maxTasks/tasks {
			return errors.New("it has over 10^15 tasks")
		}
		tasks *= a.Count
	}
	// Each of these may rely on those before it.
	for _, check := range []func(*Manifest) error{m.Table.check, m.Program.check, m.Search.check, m.Reduce.check, m.Reuse.check} {
		if err := check(m); err != nil {
			return err
		}
	}
	if most := m.MaxBlockSize(); m.BlockSize > most {
		return fmt.Errorf("its block size is over %d, the most that its inputs allow", most)
	}
	return nil
}

func checkFields(fields []kernels.Field) error {
	seen := make(map[string]bool)
	for _, f := range fields {
		if err := checkName(f.Name, maxColumnName); err != nil {
			return fmt.Errorf("a column's name %w", err)
		}
		if err := checkText(f.Unit, maxColumnName); err != nil {
			return fmt.Errorf("the unit of %q %w", f.Name, err)
		}
		if seen[f.Name] || reserved(f.Name) {
			return fmt.Errorf("two columns are named %q", f.Name)
		}
		seen[f.Name] = true
		switch f.Type {
		case kernels.Float, kernels.Int, kernels.Bool, kernels.Text:
		default:
			return fmt.Errorf("%q has an unknown type: %w", f.Name, ErrTooNew)
		}
	}
	return nil
}

// reserved reports whether every table of results has a column of this name.
func reserved(name string) bool {
	return name == "task" || name == "error"
}

func checkName(s string, limit int) error {
	if strings.TrimSpace(s) == "" {
		return errors.New("is empty")
	}
	return checkText(s, limit)
}

// checkValue bounds a text under [params]. A program's may be a document.
func checkValue(s string, program bool) error {
	switch {
	case !program:
		return checkText(s, kernels.MaxText)
	case len(s) > maxProgramText:
		return fmt.Errorf("is over %d KiB long", maxProgramText>>10)
	case !utf8.ValidString(s):
		return errors.New("is not UTF-8")
	}
	return nil
}

func checkDescription(s string) error {
	return checkText(strings.NewReplacer("\n", " ", "\t", " ").Replace(s), maxDescription)
}

// checkText admits only text that is safe to show on one line of a terminal.
func checkText(s string, limit int) error {
	if len(s) > limit {
		return fmt.Errorf("is over %d bytes long", limit)
	}
	if !utf8.ValidString(s) {
		return errors.New("is not UTF-8")
	}
	for _, r := range s {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return fmt.Errorf("holds the control character %U", r)
		}
	}
	return nil
}
