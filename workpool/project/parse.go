package project

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
)

// MaxFileBytes bounds a project file.
const MaxFileBytes = 4 << 20

const (
	defaultQuorum = 2
	// crowdAudit is the share of audits that crowd = true turns on.
	crowdAudit = 0.05
)

// Env is what a project file is read against.
type Env struct {
	// Kernels are the built-in ones.
	Kernels []*kernels.Kernel
	// Files is nil if the project file came alone.
	Files Files
	// Put stores a blob.
	Put func(io.Reader) (record.Blob, error)
	// Describe asks a module that was Put what it declares. It may return nil for
	// nothing. Paths gives it no files.
	Describe func(module record.Blob, files []File) (*kernels.Declaration, error)
	// Warn, if set, is told of choices that the user may not expect.
	Warn func(message string)
}

// parser is a project file on its way to a manifest.
type parser struct {
	Env
	root *value
	m    *Manifest
	// kernel is a built-in one, or else stands for a program, with the parameters that it declares.
	kernel *kernels.Kernel
	// shipped has what every task's working folder holds, by name.
	shipped map[string]source
	taken   workingFolder
	// stored counts the bytes of files.
	stored int64
	// used is set only for a dry run, which stores nothing, and gets the files that were opened.
	used map[string]Entry
	// blind is set once a dry run has passed over a file that later keys depend on.
	blind bool
}

// Parse reads a project file, changed by sets of the form KEY=VALUE, and stores
// the blobs that its manifest names. Every error but Put's is a *FileError.
func Parse(file []byte, sets []string, env Env) (*Manifest, error) {
	p := &parser{Env: env}
	if err := p.parse(file, sets); err != nil {
		return nil, err
	}
	return p.m, nil
}

// Paths returns the files that Parse would read, with a draft of the manifest
// that names no real blob. It finds the mistakes that show without reading a
// module or a table, and stores nothing.
func Paths(file []byte, sets []string, env Env) (*Manifest, []Entry, error) {
	p := &parser{Env: env, used: map[string]Entry{}}
	if err := p.parse(file, sets); err != nil {
		return nil, nil, err
	}
	return p.m, slices.SortedFunc(maps.Values(p.used), func(a, b Entry) int { return strings.Compare(a.Path, b.Path) }), nil
}

// Check finds the mistakes that show before a project file's files have come.
func Check(file []byte, sets []string, builtin []*kernels.Kernel) error {
	_, _, err := Paths(file, sets, Env{Kernels: builtin})
	if mistake, ok := errors.AsType[*FileError](err); ok && mistake.cause == errNoFiles {
		return nil
	}
	return err
}

func (p *parser) parse(file []byte, sets []string) error {
	if len(file) > MaxFileBytes {
		return &FileError{Message: fmt.Sprintf("the project file is over the limit of %d MiB", MaxFileBytes>>20)}
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil {
		return &FileError{Message: "the project file is not text: " + err.Error()}
	}
	plain := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(string(text))
	if p.root, err = readDocument([]byte(plain)); err != nil {
		return err
	}
	if err := applySets(p.root, sets, p.Kernels); err != nil {
		return err
	}
	if err := topKeys.check(p.root); err != nil {
		return err
	}
	if err := p.readKernel(); err != nil {
		return err
	}
	// Each key may rely on those before it, and those that need no file come first.
	for _, key := range []string{"name", "description", "verify", "limits", "kernel", "params", "command", "files", "folder", "table", "search", "block_size"} {
		v := p.root.child(key)
		if v == nil || p.blind && key != "files" && key != "folder" && key != "table" {
			continue
		}
		if err := p.readKey(v); err != nil {
			return err
		}
	}
	if p.blind {
		return nil
	}
	return p.finish()
}

func (p *parser) readKey(v *value) (err error) {
	switch m := p.m; v.name {
	case "name":
		m.Name, err = readText(v, func(s string) error { return checkName(s, maxName) })
	case "description":
		m.Description, err = readText(v, checkDescription)
	case "verify":
		err = p.readVerify(v)
	case "limits":
		err = p.readLimits(v)
	case "kernel":
		err = p.readModule(v)
	case "params":
		m.Params, err = p.readParams(v)
	case "command":
		err = p.shipArguments(v)
	case "files":
		err = p.shipFiles(v)
	case "folder":
		m.Table, err = p.readFolder(v)
	case "table":
		m.Table, err = p.readTable(v)
	case "search":
		m.Search, err = readSearch(v, m, p.declared())
	case "block_size":
		most := m.MaxBlockSize()
		if m.Program == nil {
			most = min(most, MaxBlockSize(p.kernel))
		}
		m.BlockSize, err = v.asCount(most)
	}
	return err
}

// declared returns the kernel's parameters, or nil if it takes any.
func (p *parser) declared() []kernels.Param {
	if p.kernel.AnyNumbers {
		return nil
	}
	return append([]kernels.Param{}, p.kernel.Params...)
}

func (p *parser) finish() (err error) {
	m := p.m
	if err := checkGiven(p.root.child("params"), p.kernel, m); err != nil {
		return err
	}
	if v := p.root.child("reduce"); v != nil {
		if m.Reduce, err = readReduce(v, m); err != nil {
			return err
		}
	}
	// The node has yet to add a time and a block size, and for a program what its trial saw.
	room := 32
	if m.Program != nil {
		p.warnOfPlaceholders()
		room += 128 + kernels.MaxColumns*(kernels.MaxName+2)
	}
	if len(m.Encode()) > MaxManifestBytes-room {
		return &FileError{Key: "params", Message: fmt.Sprintf("the lists are over the limit of %d MiB when stored", MaxManifestBytes>>20)}
	}
	return nil
}

func (p *parser) readVerify(table *value) error {
	if err := verifyKeys.check(table); err != nil {
		return err
	}
	if v := table.child("quorum"); v != nil {
		quorum, err := v.asCount(maxQuorum)
		if err != nil {
			return err
		}
		p.m.Quorum = int(quorum)
	}
	if err := p.readAudits(table); err != nil {
		return err
	}
	if v := table.child("digits"); v != nil {
		if err := p.needProgram(v); err != nil {
			return err
		}
		digits, err := v.asCount(maxDigits)
		p.m.Program.Run.Digits = int(digits)
		return err
	}
	return nil
}

func (p *parser) readAudits(table *value) (err error) {
	if v := table.child("crowd"); v != nil {
		if p.m.Crowd, err = v.asBool(); err != nil {
			return err
		}
		if p.m.Crowd {
			p.m.Audit = crowdAudit
		}
	}
	v := table.child("audit")
	if v == nil {
		return nil
	}
	share, err := v.asFloat()
	switch {
	case err != nil:
		return err
	case share == 0 && p.m.Crowd:
		return v.errorf("cannot be 0 with crowd = true, since only audits check a crowd")
	case share != 0 && !(leastAudit <= share && share <= 1):
		return v.errorf("must be 0, or a share of the blocks from %g to 1, such as 0.05 for 5%%", leastAudit)
	}
	p.m.Audit = max(0, share)
	return nil
}

func (p *parser) needProgram(v *value) error {
	if p.m.Program == nil {
		return v.errorf("is only for a WebAssembly kernel or a command, and %s is built in", p.kernel.Name)
	}
	return nil
}

func (p *parser) warn(format string, args ...any) {
	if p.Warn != nil {
		p.Warn(fmt.Sprintf(format, args...))
	}
}

func readText(v *value, check func(string) error) (string, error) {
	s, err := v.asText()
	if err != nil {
		return "", err
	}
	if err := check(s); err != nil {
		return "", v.errorf("%v", err)
	}
	return s, nil
}
