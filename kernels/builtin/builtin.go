// Package builtin lists the kernels that ship with Covey.
package builtin

import (
	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/euler"
	"github.com/covey-mesh/covey/kernels/spin"
	"github.com/covey-mesh/covey/kernels/sum"
	"github.com/covey-mesh/covey/kernels/whitedwarf"
)

// All returns every built-in kernel, ordered by name.
func All() []*kernels.Kernel {
	return []*kernels.Kernel{euler.Kernel, spin.Kernel, sum.Kernel, whitedwarf.Kernel}
}

// Find returns the kernel with that name and revision, or nil.
func Find(name string, revision uint32) *kernels.Kernel {
	for _, k := range All() {
		if k.Name == name && k.Revision == revision {
			return k
		}
	}
	return nil
}
