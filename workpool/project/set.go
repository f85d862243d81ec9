package project

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/covey-mesh/covey/kernels"
)

// applySets changes the document as each KEY=VALUE says, in order.
func applySets(root *value, sets []string, available []*kernels.Kernel) error {
	if len(sets) > maxKeys {
		return &FileError{Message: fmt.Sprintf("--set is given too many times: the limit is %d", maxKeys)}
	}
	for _, set := range sets {
		key, text, ok := strings.Cut(set, "=")
		key, text = strings.TrimSpace(key), strings.TrimSpace(text)
		if !ok || key == "" {
			return &FileError{Key: key, Message: fmt.Sprintf("--set %s must have the form KEY=VALUE", quote(set))}
		}
		path, err := resolve(root, key, available)
		if err != nil {
			return err
		}
		v := root
		for _, name := range path {
			if v.parent == root && strings.EqualFold(v.name, "table") && v.kind == unstable.String {
				file := *v // table = "x" is short for table.file = "x"
				file.parent, file.name = v, "file"
				*v = value{parent: root, name: v.name, line: v.line, kind: unstable.Table, children: []*value{&file}}
			}
			v = v.open(name)
			if err := checkDepth(v); err != nil {
				return err
			}
		}
		*v = value{parent: v.parent, name: v.name, bare: text}
		if err := readSetValue(v); err != nil {
			return err
		}
		// A range takes a count or a step, and a project a kernel or a command, so setting one drops the other.
		rivals := map[int]map[string]string{1: {"kernel": "command", "command": "kernel"}, 3: {"count": "step", "step": "count"}}
		if other := rivals[len(path)][strings.ToLower(v.name)]; other != "" {
			v.parent.children = slices.DeleteFunc(v.parent.children, func(c *value) bool { return strings.EqualFold(c.name, other) })
		}
	}
	return nil
}

// open returns a key's value, first making v a table that has the key.
func (v *value) open(name string) *value {
	if v.kind != unstable.Table {
		*v = value{parent: v.parent, name: v.name, kind: unstable.Table}
	}
	if c := v.find(name); c != nil {
		return c
	}
	return v.add(name, 0)
}

// find is child in any letter case.
func (v *value) find(name string) *value {
	return v.child(spelled(name, v.names()))
}

// firstKeys go before a parameter of the same name.
var firstKeys = []string{"name", "description", "kernel", "block_size", "params", "verify"}

// resolve returns the full path of a key that may leave out "params." or "verify.".
func resolve(root *value, key string, available []*kernels.Kernel) ([]string, error) {
	path := strings.SplitN(key, ".", maxDepth+1)
	among := func(names ...[]string) bool {
		all := slices.Concat(names...)
		return slices.Contains(all, spelled(path[0], all))
	}
	var given []string
	if params := root.find("params"); params != nil {
		given = params.names()
	}
	// A built-in kernel has no use for the keys of programs, so its parameters may have their names.
	k, _ := findKernel(root.find("kernel"), available)
	top, verify := topKeys.known, verifyKeys.known
	if k != nil {
		top = slices.DeleteFunc(slices.Clone(top), func(key string) bool { return key == "folder" })
		verify = []string{"quorum", "audit", "crowd"}
	}
	switch {
	case slices.Contains(given, key) && !slices.Contains(firstKeys, key):
		return []string{"params", key}, nil
	case among(firstKeys):
		return path, nil
	case among(given) && (len(path) == 1 || root.find(path[0]) == nil), k != nil && among(paramNames(k)):
		return slices.Insert(path, 0, "params"), nil
	case among(top, topKeys.unsupported):
		return path, nil
	case among(verify):
		return slices.Insert(path, 0, "verify"), nil
	case among([]string{"keep_going"}):
		return slices.Insert(path, 0, "limits"), nil
	case k == nil && among(limitKeys.known):
		return nil, &FileError{Key: key, Message: fmt.Sprintf("--set %s could be a limit or a parameter; write %s or %s", quote(key), quote("limits."+key), quote("params."+key))}
	}
	// A kernel that takes any name would take a misspelt one as a new parameter.
	known := slices.Concat(given, firstKeys, verify)
	if k != nil {
		known = append(known, paramNames(k)...)
	} else {
		known = append(known, top...)
	}
	if likely := Suggest(path[0], known); likely != "" {
		message := fmt.Sprintf("--set %s is an unknown key; did you mean %q?", quote(key), likely)
		if k == nil || k.AnyNumbers {
			message += fmt.Sprintf(" (%s adds a parameter)", quote("params."+key))
		}
		return nil, &FileError{Key: key, Message: message}
	}
	return slices.Insert(path, 0, "params"), nil
}

// readSetValue reads v.bare as a TOML value or, if it is not one, as text.
func readSetValue(v *value) error {
	if len(v.bare) > MaxFileBytes {
		return v.errorf("is over the limit of %d MiB", MaxFileBytes>>20)
	}
	var r reader
	r.parser.Reset([]byte("value = " + v.bare))
	if r.parser.NextExpression() && int(r.parser.Expression().Raw.Length) == len(r.parser.Data()) {
		return r.fill(v, r.parser.Expression().Value())
	}
	v.kind, v.text = unstable.String, v.bare
	return nil
}
