package project

import (
	"slices"
	"strings"
)

// keys are those that a table may hold, and those that it is refused for
// holding because nothing here could honour them.
type keys struct{ known, unsupported []string }

var (
	topKeys = keys{
		known:       []string{"name", "description", "kernel", "command", "files", "table", "folder", "block_size", "params", "limits", "verify", "reduce", "search"},
		unsupported: []string{"requires", "render"},
	}
	verifyKeys = keys{known: []string{"quorum", "audit", "crowd", "digits"}}
	limitKeys  = keys{known: []string{"time", "memory", "output", "retries", "checkpoint", "keep_going"}}
	tableKeys  = keys{known: []string{"file", "header", "decimal", "dates", "text", "encoding"}}
	rangeKeys  = keys{known: []string{"from", "to", "count", "step", "log"}}
)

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
	switch name := strings.ToLower(v.name); {
	case slices.Contains([]string{"name", "description", "kernel", "command", "files", "table", "folder", "block_size"}, name):
		return v.errorf("belongs at the top of the file, above the first [table]")
	case slices.Contains(verifyKeys.known, name):
		return v.errorf("belongs under [verify]")
	case name == "keep_going":
		return v.errorf("belongs under [limits]")
	case slices.Contains(limitKeys.known, name) && v.parent.parent == nil:
		return v.errorf("belongs under [limits], or under [params] if it is a parameter")
	}
	return nil
}
