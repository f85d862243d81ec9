package e2e

import (
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
)

// weigh runs a command, and samples the resident memory of another process, or of its own for nil.
func (s scene) weigh(cmd *exec.Cmd, watched *localmesh.Process) (took time.Duration, peakMiB int) {
	s.Helper()
	began := time.Now()
	p, err := localmesh.Start(cmd)
	check(s, err)
	if watched == nil {
		watched = p
	}
	peak := make(chan int)
	go func() {
		most := 0
		_ = localmesh.Until(s.ctx, func() (bool, error) {
			_, resident, _ := watched.Usage()
			most = max(most, resident)
			return !p.Running(), nil
		})
		peak <- most
	}()
	err = p.Wait(s.ctx)
	took, peakMiB = time.Since(began).Round(10*time.Millisecond), <-peak>>20
	check(s, err)
	return took, peakMiB
}

func TestExportAndVerifyStream(t *testing.T) {
	needLong(t)
	needLinux(t)
	s := newScene(t)
	publisher, _ := s.trusting(2)
	large := s.folder(map[string]string{"covey.toml": "command = ['sh', '-c', 'wc -c <data; : {n}']\nfiles = ['data']\nparams.n = [1, 2]"})
	data, err := os.Create(filepath.Join(large, "data"))
	check(t, err)
	_, err = io.CopyN(data, rand.NewChaCha8([32]byte{}), 200e6)
	check(t, err)
	check(t, data.Close())

	for _, c := range []struct{ name, project string }{
		{"1 million results, 10,000 to a block", s.file(sums(1e6, 10_000))},
		{"10 million results, 10,000 to a block", s.file(sums(1e7, 10_000))},
		{"1 million results, one to a block", s.file(sums(1e6, 1))},
		{"a 200 MB input", large},
	} {
		id := s.run(publisher, "publish", c.project)
		status, path := s.await(publisher, id, completed), filepath.Join(t.TempDir(), "project.car")
		_, before, _ := publisher.Usage()
		exporting, nodePeak := s.weigh(exec.Command(binary, "export", id, "-o", path, "--dir", publisher.Dir()), publisher.Process)
		verifying, peak := s.weigh(s.verifyCommand(path, "--digest", status.Digest), nil)
		info, err := os.Stat(path)
		check(t, err)
		t.Logf("%s: %d MB; export %v, with the node at %d MiB from %d; verify %v, in %d MiB", c.name, info.Size()/1e6, exporting, nodePeak, before>>20, verifying, peak)
		if peak > 128 || nodePeak-before>>20 > 128 {
			t.Error("that is over 128 MiB")
		}
		check(t, os.Remove(path))
	}
}
