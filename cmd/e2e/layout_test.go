package e2e

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/covey-mesh/covey/"

// mayImport says what each top-level folder may import besides itself. An entry
// is one package, or with "/..." a folder and all below it.
var mayImport = map[string][]string{
	"cmd":      {"app/...", "node/...", "mesh/...", "workpool/...", "kernels/...", "ledger/...", "docs/..."},
	"app":      {"node/...", "workpool/project/..."},
	"node":     {"mesh/...", "workpool/...", "kernels/...", "ledger/..."},
	"mesh":     {"ledger/record"},
	"workpool": {"ledger/record", "kernels", "kernels/detmath"},
	"kernels":  nil,
	"ledger":   nil,
	"docs":     {"kernels/sdk"},
}

// neverImports has the stricter rules of single packages.
var neverImports = map[string][]string{
	"app/client":    {module + "app", module + "app/web/...", module + "node/...", "github.com/danielgtaylor/huma/...", "github.com/libp2p/..."},
	"workpool":      {"os/...", "net/...", "sync/...", "syscall"},
	"ledger/record": {"os/...", "net/...", "syscall"},
}

func matches(patterns []string, pkg string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		base, below := strings.CutSuffix(pattern, "/...")
		return pkg == base || below && strings.HasPrefix(pkg, base+"/")
	})
}

func TestTopLevelFolders(t *testing.T) {
	entries, err := os.ReadDir("../..")
	check(t, err)
	found := 0
	for _, e := range entries {
		name := e.Name()
		// The demo's default folder is there if it was run from the root.
		if _, listed := mayImport[name]; listed {
			found++
		} else if e.IsDir() && name[0] != '.' && name != "covey-demo" || path.Ext(name) == ".go" {
			t.Errorf("%s does not belong at the top level", name)
		}
	}
	if found != len(mayImport) {
		t.Errorf("only %d of the %d top-level folders exist", found, len(mayImport))
	}
}

// TestImports reads the source, so it covers the files of every platform. Tests may import anything.
func TestImports(t *testing.T) {
	root := os.DirFS("../..")
	for folder, allowed := range mayImport {
		check(t, fs.WalkDir(root, folder, func(file string, _ fs.DirEntry, err error) error {
			if err != nil || path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") {
				return err
			}
			parsed, err := parser.ParseFile(token.NewFileSet(), "../../"+file, nil, parser.ImportsOnly)
			if err != nil {
				return err
			}
			for _, spec := range parsed.Imports {
				pkg := strings.Trim(spec.Path.Value, "\"`")
				own, ours := strings.CutPrefix(pkg, module)
				if ours && !matches(append(allowed, folder+"/..."), own) || matches(neverImports[path.Dir(file)], pkg) {
					t.Errorf("%s may not import %s", file, pkg)
				}
			}
			return nil
		}))
	}
}
