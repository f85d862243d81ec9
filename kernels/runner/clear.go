package runner

import (
	"path/filepath"

	"github.com/covey-mesh/covey/kernels/command"
	"github.com/covey-mesh/covey/kernels/wasm"
)

// ClearFolder deletes what no runner is using: compiled modules, and the workspaces of killed runners.
func (p *Pool) ClearFolder() {
	if p.Folder != "" {
		wasm.ClearCache(filepath.Join(p.Folder, "compiled"))
		command.Sweep(p.workspaces())
	}
}
