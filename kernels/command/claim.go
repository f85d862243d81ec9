package command

import (
	"cmp"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/covey-mesh/covey/kernels/internal/process"
)

const (
	workspacePrefix = "covey-workspace-"
	lockSuffix      = ".lock"
	// marker is in the environment of a workspace's commands, and has its path.
	marker = "COVEY_WORKSPACE="
)

// Claim is a workspace that no other process may clear away.
type Claim struct {
	Workspace
	lock *flock.Flock
}

// NewClaim makes a workspace in a folder.
func NewClaim(folder string) (*Claim, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	c, err := claim(folder, workspacePrefix+rand.Text())
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(c.lock.Lock(), os.Mkdir(c.Path, 0o700)); err != nil {
		c.Release()
		return nil, err
	}
	return c, nil
}

func claim(folder, name string) (*Claim, error) {
	folder, errAbs := filepath.Abs(folder)
	folder, errLinks := filepath.EvalSymlinks(folder)
	path := filepath.Join(folder, name)
	return &Claim{Workspace{Path: path}, flock.New(path + lockSuffix)}, cmp.Or(errAbs, errLinks)
}

// Sweep clears away the workspaces in a folder whose owners were killed.
func Sweep(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		// A workspace is made only once its lock is held.
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), workspacePrefix) {
			continue
		}
		if c, err := claim(folder, entry.Name()); err == nil {
			if free, _ := c.lock.TryLock(); free {
				c.Release()
			}
		}
	}
}

// Release removes the workspace, and ends any process that got away from its runner.
func (c *Claim) Release() {
	process.KillMarked(marker + c.Path)
	_ = os.Remove(c.shortcut())
	_ = removeAll(c.Path)
	_ = c.lock.Unlock()
	_ = os.Remove(c.lock.Path())
}

// Abandon is for a runner whose node is gone: it kills its commands and removes their files.
func (w *Workspace) Abandon() {
	process.KillBelow(os.Getpid())
	(&Claim{Workspace{Path: w.Path}, flock.New(w.Path + lockSuffix)}).Release()
}
