package command

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/checkpoint"
)

// keepCheckpoints puts back the file that a command keeps its state in, and saves
// it at each interval in which it was replaced, until stop.
func (w *Workspace) keepCheckpoints(command []string, limits kernels.Limits, s kernels.Start) (file string, stop func(), err error) {
	file = filepath.Join(w.Path, "checkpoint")
	if s.Checkpoints == nil {
		return file, func() {}, nil
	}
	subject := sha256.Sum256(fmt.Appendf(nil, "covey command 1 %q %x", command, s.Seed))
	writer, state := checkpoint.Restore(s.Checkpoints, subject, limits.Memory)
	if len(state) == 1 {
		if err := os.WriteFile(file, state[0].Bytes(), 0o600); err != nil {
			return "", nil, err
		}
	}
	saved, _ := os.Lstat(file)
	done := make(chan struct{})
	var saving sync.WaitGroup
	saving.Go(func() {
		for ticks := time.Tick(limits.Checkpoint); ; {
			select {
			case <-done:
				return
			case <-ticks:
			}
			now, err := os.Lstat(file)
			if err != nil || !now.Mode().IsRegular() || now.Size() > limits.Memory || same(now, saved) {
				continue
			}
			if content, err := os.ReadFile(file); err == nil {
				saved = now
				writer.Save(content)
			}
		}
	})
	return file, func() { close(done); saving.Wait() }, nil
}

func same(a, b fs.FileInfo) bool {
	return b != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}
