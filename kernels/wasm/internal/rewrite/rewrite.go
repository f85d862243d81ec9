// Package rewrite prepares a WebAssembly binary for wazero. It checks every
// size that wazero would trust, bounds the tables, exports the globals, joins
// data segments, and drops the custom sections but for functions' names.
package rewrite

import (
	"bytes"
	"errors"
	"fmt"
)

// The limits are those of web browsers, where they have one.
const (
	maxItems    = 1_000_000
	maxSegments = 100_000
	maxParams   = 1000
	maxLocals   = 50_000
	// These are totals for a module.
	maxAllLocals    = 10_000_000
	maxTableEntries = 1_000_000
	maxTables       = 16
)

const (
	sectionCustom = iota
	sectionType
	sectionImport
	sectionFunction
	sectionTable
	sectionMemory
	sectionGlobal
	sectionExport
	sectionStart
	sectionElement
	sectionCode
	sectionData
	sectionDataCount
)

const (
	kindFunction = 0
	kindGlobal   = 3
)

// Import names a function that a module needs.
type Import struct{ Module, Name string }

// Module is a rewritten binary, and what was learned of it.
type Module struct {
	Binary  []byte
	Imports []Import
	// Pages is the memory's size at the start.
	Pages uint64
	// Globals are the names under which the mutable globals are exported.
	Globals []string
	// Opaque is set if a mutable global is a vector or a reference, which the
	// host cannot save.
	Opaque bool

	globalExports []byte
	// countsData is set if code may refer to data segments by number.
	countsData bool
}

// Prepare rewrites a binary. Its errors speak of the file as "it".
func Prepare(binary []byte) (*Module, error) {
	const magic, header = "\x00asm", "\x00asm\x01\x00\x00\x00"
	switch {
	case !bytes.HasPrefix(binary, []byte(magic)):
		return nil, errors.New("it is not WebAssembly: build it for wasip1, or run it as a command")
	case bytes.HasPrefix(binary, []byte(magic+"\x0d\x00\x01\x00")):
		return nil, errors.New("it is a component, as wasip2 makes: build it for wasip1")
	case !bytes.HasPrefix(binary, []byte(header)):
		return nil, errMalformed
	}
	m := &Module{Binary: append(make([]byte, 0, len(binary)), header...)}
	seen := map[byte]bool{}
	for file := (&reader{rest: binary[len(header):]}); len(file.rest) > 0; {
		id, body := file.byte(), file.sized()
		if file.err != nil || seen[id] {
			return nil, errMalformed
		}
		seen[id] = id != sectionCustom
		r := &reader{rest: body}
		if body = m.section(id, r); r.err != nil {
			return nil, r.err
		}
		if body != nil {
			m.Binary = appendSized(append(m.Binary, id), body)
		}
	}
	return m, nil
}

// section returns what takes a section's place, or nil to drop it.
func (m *Module) section(id byte, r *reader) []byte {
	body := r.rest
	switch id {
	case sectionCustom:
		return functionNames(body)
	case sectionType:
		checkTypes(r)
	case sectionImport:
		m.imports(r)
	case sectionFunction:
		for range r.count(maxItems, "functions") {
			r.number()
		}
	case sectionTable:
		body = boundTables(r)
	case sectionMemory:
		for range r.count(1, "memory") {
			m.Pages, _ = r.limits()
		}
	case sectionGlobal:
		m.globals(r)
	case sectionExport:
		body = m.exports(r)
	case sectionStart:
		r.number()
	case sectionElement:
		checkElements(r)
	case sectionCode:
		checkLocals(r)
	case sectionData:
		if joined := joinData(readSegments(r)); joined != nil && !m.countsData {
			body = joined
		}
	case sectionDataCount:
		r.number()
		m.countsData = true
	default:
		r.unsupported("exceptions or another extension")
	}
	if len(r.rest) > 0 {
		r.fail(errMalformed)
	}
	return body
}

func (m *Module) imports(r *reader) {
	for range r.count(maxSegments, "imports") {
		needed := Import{string(r.sized()), string(r.sized())}
		if r.byte() != kindFunction {
			r.fail(fmt.Errorf("it imports %.80q, which is not a function: link it as a whole program, without threads", needed.Module+"."+needed.Name))
		}
		r.number()
		m.Imports = append(m.Imports, needed)
	}
}

func boundTables(r *reader) []byte {
	n := r.count(maxTables, "tables")
	out, total := appendNumber(nil, n), uint64(0)
	for range n {
		out = append(out, r.valueType(), 1)
		least, most := r.limits()
		r.atMost(least, maxTableEntries-total, "table entries")
		total += least
		out = appendNumber(appendNumber(out, int(least)), int(min(most, max(least, maxTableEntries/uint64(n)))))
	}
	return out
}

func (m *Module) globals(r *reader) {
	for i := range r.count(maxSegments, "globals") {
		t, mutable := r.valueType(), r.byte() != 0
		if r.constant(); !mutable {
			continue
		}
		name := fmt.Sprint("covey global ", i)
		m.Opaque = m.Opaque || t < typeF64
		m.Globals = append(m.Globals, name)
		m.globalExports = appendNumber(append(appendSized(m.globalExports, []byte(name)), kindGlobal), i)
	}
}

func (m *Module) exports(r *reader) []byte {
	n := r.count(maxSegments, "exports")
	out := append(appendNumber(nil, n+len(m.Globals)), r.rest...)
	for range n {
		r.sized()
		r.byte()
		r.number()
	}
	return append(out, m.globalExports...)
}
