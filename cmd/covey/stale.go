package main

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/covey-mesh/covey/workpool/project"
)

// copiedWithin passes over the order in which a checkout or a copy writes a folder.
const copiedWithin = 100 * time.Millisecond

func hasExtension(file string, extensions string) bool {
	return slices.Contains(strings.Fields(extensions), strings.ToLower(path.Ext(file)))
}

func isSource(file string) bool { return hasExtension(file, ".go .c .cc .cpp .h .hpp .rs .f .f90") }

// isBuilt reports whether a file is a program's module, or the compiled program that its command starts.
func isBuilt(p *project.Program, e project.Entry) bool {
	if p.Module != nil {
		return hasExtension(e.Path, ".wasm") && e.Size == p.Module.Size
	}
	return "./"+e.Path == p.Run.Command[0] && (path.Ext(e.Path) == "" || hasExtension(e.Path, ".exe"))
}

// warnIfStale catches a forgotten rebuild, whose results would be verified and yet not of the code that the author sees.
func (f projectFile) warnIfStale() {
	p := f.draft.Program
	i := slices.IndexFunc(f.inputs, func(e project.Entry) bool { return p != nil && isBuilt(p, e) })
	if i < 0 {
		return
	}
	built := f.inputs[i]
	made, err := f.files.Stat(built.Path)
	if err != nil {
		return
	}
	beside, _ := f.files.List(path.Dir(built.Path), 1)
	for _, e := range beside {
		if !isSource(e.Path) {
			continue
		}
		if source, err := f.files.Stat(e.Path); err == nil && source.ModTime().Sub(made.ModTime()) > copiedWithin {
			note("Warning: %q is newer than %q. If that is built from it, build again.", e.Path, built.Path)
			return
		}
	}
}
