package e2e

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/covey-mesh/covey/workpool/project"
)

// moveToSmallDisk restarts a node on a disk of its own.
func (s scene) moveToSmallDisk(n *device, cores int) {
	n.Kill()
	was := filepath.Join(s.TempDir(), "was")
	check(s, os.CopyFS(was, os.DirFS(n.Dir())))
	if err := syscall.Mount("tmpfs", n.Dir(), "tmpfs", 0, "size=256m"); err != nil && os.Getenv("CI") == "" {
		s.Skipf("needs the right to mount a small disk: %v", err)
	} else {
		check(s, err)
	}
	s.Cleanup(func() { check(s, syscall.Unmount(n.Dir(), syscall.MNT_DETACH)) })
	check(s, os.CopyFS(n.Dir(), os.DirFS(was)))
	s.restart(n, cores)
}

// fill takes a disk's last byte, all at once but for the dregs.
func (s scene) fill(path string) {
	f, err := os.Create(path)
	check(s, err)
	defer f.Close()
	for size, step := int64(0), int64(64<<20); step >= 4096; {
		if syscall.Fallocate(int(f.Fd()), 0, size, step) == nil {
			size += step
		} else {
			step /= 2
		}
	}
}

func TestDiskFilledWhileTheNodeWrites(t *testing.T) {
	s, rounds := newScene(t), 2
	if *long {
		rounds = 20
	}
	publisher, volunteers := s.gather(2)
	n, rng := volunteers[0], rand.New(rand.NewPCG(*killSeed, 0))
	s.moveToSmallDisk(n, 1)
	filler, w := filepath.Join(n.Dir(), "filler"), s.witness(n)
	undone := 0
	for round := range rounds {
		// In turn, its records are files and lie in Badger.
		text := []string{sums(1<<30, 1000), spins(1<<20, 1, 2)}[round%2]
		id := s.publish(publisher, text)
		s.await(n, id, underWay)
		time.Sleep(time.Duration(rng.IntN(100)) * time.Millisecond)
		logged := len(n.Stderr())
		s.fill(filler)
		s.awaitPause(n, "disk is nearly full")
		w.verified[id] = s.await(n, id, waitingFor("disk is nearly full")).Verified
		s.run(publisher, "cancel", id)
		s.await(n, id, func(status project.Status) bool { return status.State == project.Cancelled })
		undone += strings.Count(n.Stderr()[logged:], "a write found")
		if round%4 > 0 {
			for _, other := range s.mesh.Nodes {
				other.Kill()
			}
			s.restart(n, 1)
			w.cross(w)
			s.restart(publisher, 0)
			s.restart(volunteers[1], 1)
		}
		for _, m := range s.mesh.Nodes {
			s.run(m, "remove", id)
		}
		w.removed[id] = true
		check(t, os.Remove(filler))
		s.until("it resumes", func() bool { return s.described(n).State != "paused" })
	}
	t.Logf("%d rounds, with %d writes undone", rounds, undone)
	s.finish(s.publish(publisher, sums(1000, 10)), s.try(sums(1000, 10)), n, publisher)
}
