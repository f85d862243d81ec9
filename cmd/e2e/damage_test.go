package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
	"github.com/covey-mesh/covey/workpool/project"
)

// harm flips a byte of, cuts short or deletes each file that matches, in turn from some way on.
func (s scene) harm(n *device, way int, patterns ...string) {
	s.Helper()
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(filepath.Join(n.Dir(), "blobs", pattern))
		if len(paths) == 0 {
			s.Fatalf("%s has no %s", n.Name, pattern)
		}
		for i, path := range paths {
			data, err := os.ReadFile(path)
			check(s, err)
			switch data[len(data)/2] ^= 1; (way + i) % 3 {
			case 0:
				err = os.WriteFile(path, data, 0)
			case 1:
				err = os.Truncate(path, int64(len(data)/2))
			default:
				err = os.Remove(path)
			}
			check(s, err)
		}
	}
}

func TestDamagedRecordsAreFetchedOrComputedAgain(t *testing.T) {
	s := newScene(t)
	// A long list makes the manifest a file too.
	file := "kernel = 'sum'\nblock_size = 5000\nverify.quorum = 1\n[params]\nb = { from = 1, to = 40 }\na = [" + strings.Repeat("0.123456789, ", 5000) + "1]\n"
	want := s.try(file)
	publisher, volunteers := s.gather(1)
	n, id := volunteers[0], s.publish(publisher, file)
	s.finish(id, want, publisher, n)
	for way := range 3 {
		s.harm(n, way, id+"/*.r")
		if way > 0 {
			s.restart(n, 0)
		}
		s.finish(id, want, n)
	}

	t.Log("a newcomer is served no damaged record, and gets them all in the end")
	ticket, addr := s.invite(publisher), s.described(n).Addrs[0]
	s.harm(n, 0, id+"/*.r")
	s.finish(id, want, s.join("newcomer", ticket, 0, "--peer", addr), n)

	t.Log("with no member left, the results are computed again")
	for _, other := range s.mesh.Nodes {
		other.Kill()
	}
	manifest := filepath.Join(n.Dir(), "blobs", id, id+".r")
	s.restart(publisher, 0)
	s.restart(n, 0)
	s.finish(id, want, n)
	publisher.Kill()
	n.Kill()
	whole, err := os.ReadFile(manifest)
	check(t, err)
	s.harm(n, 0, id+"/*.r")
	s.restart(n, 1)
	s.await(n, id, waitingFor("damaged"))
	s.refused(n, "damaged", "results", id)
	n.Kill()
	check(t, os.WriteFile(manifest, whole, 0o600))
	s.restart(n, 1)
	s.finish(id, want, n)
}

func TestDamagedHeldOutputsAreNoVote(t *testing.T) {
	s, file := newScene(t), sums(200_000, 5000)
	publisher, volunteers := s.gather(1)
	n, id := volunteers[0], s.publish(publisher, file)
	s.await(n, id, func(status project.Status) bool { return status.Computed >= status.Blocks })
	s.harm(n, 0, id+"/*.o")
	late := s.join("late", s.invite(publisher), 0)
	s.await(late, id, arrived)

	t.Log("the two seal apart, so that only held outputs can make a quorum")
	n.Kill()
	publisher.Kill()
	late.Kill()
	s.restart(n, 1)
	s.restart(late, 1)
	if status := s.finish(id, s.try(file), n, late); status.Mismatched > 0 {
		t.Errorf("%+v", status)
	}
}

func TestDamagedBlobsAreFetchedAgain(t *testing.T) {
	s := newScene(t)
	publisher, volunteers := s.gather(1)
	n := volunteers[0]
	dir := s.folder(map[string]string{
		"covey.toml": s.guest("files = ['shipped']\ntable = 't.csv'\nblock_size = 1\nverify.quorum = 1"),
		"shipped":    "some text",
		"t.csv":      "do,n\nfile,1\nsquare,2\n",
	})
	id := s.run(publisher, "publish", dir)
	s.await(publisher, id, completed)
	for way := range 3 {
		s.harm(n, way, "files/"+id+"/*")
		if way > 0 {
			s.restart(n, 1)
			check(t, localmesh.AwaitPeers(s.ctx, volunteers, 1))
		}
		// A new task needs the module and the shipped file, and the results need the rest.
		_, err := publisher.AddTasks(s.ctx, id, fmt.Appendf(nil, `{"do": "square", "n": %d}`, 3+way))
		check(t, err)
		for _, m := range s.mesh.Nodes {
			s.await(m, id, func(status project.Status) bool { return status.Verified == uint64(3+way) })
		}
		s.finish(id, s.run(publisher, "results", id), publisher, n)
		if rows := s.rows(n, id); rows[2+way].Output["value"] != float64((3+way)*(3+way)) {
			t.Fatalf("%+v", rows[2+way])
		}
	}
}

func TestLinksThatACommandLeavesAreNotFollowed(t *testing.T) {
	needLinux(t)
	s := newScene(t)
	outside := s.folder(map[string]string{"kept": "text", "inner/kept": "text"})
	n, err := s.mesh.Found(s.ctx, "alone", 1)
	check(t, err)
	links := fmt.Sprintf(`ln -sfn %[1]s folder; ln -sfn %[1]s/kept file; mkdir -p d; ln -sfn %[1]s d/deep; ln -sfn %[1]s "$TMPDIR/t"; `, outside)
	id := s.run(n, "publish", s.script(links+doubles, tenTasks))
	s.await(n, id, completed)
	s.restart(n, 1)
	s.await(n, s.run(n, "publish", s.script(links+doubles, tenTasks)), completed)
	s.run(n, "remove", id)
	check(t, n.Signal(os.Interrupt))
	check(t, n.Wait(s.ctx))
	for _, name := range []string{"kept", "inner/kept"} {
		_, err := os.Stat(filepath.Join(outside, name))
		check(t, err)
	}
}
