package reuse

import (
	"cmp"
	"slices"

	"github.com/covey-mesh/covey/workpool/project"
)

// SameKernel reports whether two projects give the same outputs for the same
// inputs. Limits do not count: they can only make a task fail.
func SameKernel(a, b *project.Manifest) bool {
	p, q := a.Program, b.Program
	if p == nil || q == nil {
		return p == q && a.Kernel == b.Kernel && a.Revision == b.Revision
	}
	byName := func(files []project.File) []project.File {
		return slices.SortedFunc(slices.Values(files), func(f, g project.File) int { return cmp.Compare(f.Name, g.Name) })
	}
	return (p.Module == q.Module || p.Module != nil && q.Module != nil && *p.Module == *q.Module) &&
		slices.Equal(p.Run.Command, q.Run.Command) && p.Run.Digits == q.Run.Digits && slices.Equal(byName(p.Files), byName(q.Files))
}
