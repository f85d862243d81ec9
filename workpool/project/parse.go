package project

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/covey-mesh/covey/kernels"
)

// MaxFileBytes bounds a project file.
const MaxFileBytes = 4 << 20

const defaultQuorum = 2

// keys are those that a table may hold, and those that it is refused for
// holding because nothing here could honour them.
type keys struct{ known, unsupported []string }

var (
	topKeys = keys{
		known:       []string{"name", "description", "kernel", "block_size", "params", "verify"},
		unsupported: []string{"command", "files", "table", "limits", "requires", "reduce", "search", "render"},
	}
	verifyKeys = keys{known: []string{"quorum"}, unsupported: []string{"audit", "crowd"}}
	rangeKeys  = keys{known: []string{"from", "to", "count", "step", "log"}}
)

// Parse reads a project file, changed by sets of the form KEY=VALUE.
// Every error is a *FileError.
func Parse(file []byte, sets []string, available []*kernels.Kernel) (*Manifest, error) {
	if len(file) > MaxFileBytes {
		return nil, &FileError{Message: fmt.Sprintf("the project file is over the limit of %d MiB", MaxFileBytes>>20)}
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil {
		return nil, &FileError{Message: "the project file is not text: " + err.Error()}
	}
	plain := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(string(text))
	root, err := readDocument([]byte(plain))
	if err != nil {
		return nil, err
	}
	if err := applySets(root, sets, available); err != nil {
		return nil, err
	}
	if err := topKeys.check(root); err != nil {
		return nil, err
	}
	k, err := readKernel(root, available)
	if err != nil {
		return nil, err
	}
	m := &Manifest{Name: k.Name, Kernel: k.Name, Revision: k.Revision, Outputs: slices.Clone(k.Outputs), Quorum: defaultQuorum}
	for _, v := range root.children {
		if err := m.readKey(v, k); err != nil {
			return nil, err
		}
	}
	if err := checkGiven(root.child("params"), k); err != nil {
		return nil, err
	}
	// The node has yet to add a time and a block size.
	const room = 32
	if len(m.Encode()) > MaxManifestBytes-room {
		return nil, &FileError{Key: "params", Message: fmt.Sprintf("the lists are over the limit of %d MiB when stored", MaxManifestBytes>>20)}
	}
	return m, nil
}

func (m *Manifest) readKey(v *value, k *kernels.Kernel) (err error) {
	switch v.name {
	case "name":
		m.Name, err = readText(v, func(s string) error { return checkName(s, maxName) })
	case "description":
		m.Description, err = readText(v, checkDescription)
	case "block_size":
		m.BlockSize, err = v.asCount(MaxBlockSize(k))
	case "params":
		m.Params, err = readParams(v, k)
	case "verify":
		if err = verifyKeys.check(v); err == nil && v.child("quorum") != nil {
			var quorum uint64
			quorum, err = v.child("quorum").asCount(maxQuorum)
			m.Quorum = int(quorum)
		}
	}
	return err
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

func (k keys) check(table *value) error {
	if err := table.spell(slices.Concat(k.known, k.unsupported)); err != nil {
		return err
	}
	for _, v := range table.children {
		if slices.Contains(k.unsupported, v.name) {
			return v.errorf("is not supported by this release of Covey")
		}
		if !slices.Contains(k.known, v.name) {
			if err := misplaced(v); err != nil {
				return err
			}
			hint := Advice(v.name, k.known)
			if table.parent == nil && Suggest(v.name, k.known) == "" {
				hint += "; parameters go under [params]"
			}
			return v.errorf("is an unknown key%s", hint)
		}
	}
	return nil
}

// misplaced explains a key that belongs in another table.
func misplaced(v *value) error {
	switch strings.ToLower(v.name) {
	case "name", "description", "kernel", "block_size":
		return v.errorf("belongs at the top of the file, above the first [table]")
	case "quorum":
		return v.errorf("belongs under [verify]")
	}
	return nil
}

func readKernel(root *value, available []*kernels.Kernel) (*kernels.Kernel, error) {
	names := make([]string, len(available))
	for i, k := range available {
		names[i] = k.Name
	}
	v := root.child("kernel")
	if v == nil {
		for _, table := range root.children {
			if lost := table.child("kernel"); lost != nil {
				return nil, misplaced(lost)
			}
		}
		return nil, &FileError{Key: "kernel", Message: `the key "kernel" is missing` + Advice("", names)}
	}
	name, err := v.asText()
	if err != nil {
		return nil, err
	}
	if i := slices.Index(names, spelled(name, names)); i >= 0 {
		return available[i], nil
	}
	if strings.HasSuffix(strings.ToLower(name), ".wasm") {
		return nil, v.errorf("is %s, but WebAssembly kernels are not supported by this release of Covey", quote(name))
	}
	return nil, v.errorf("is %s, which is an unknown kernel%s", quote(name), Advice(name, names))
}
