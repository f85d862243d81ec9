package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/workpool/project"
)

func (s scene) blobsOn(n *device, id string) int {
	entries, _ := os.ReadDir(filepath.Join(n.Dir(), "blobs", "files", id))
	return len(entries)
}

func TestNodeFetchesOnlyTheFilesOfItsBlocks(t *testing.T) {
	s := newScene(t)
	publisher, _ := s.gather(0)
	// These two are asked to keep everything.
	keeper := s.join("keeper", s.invite(publisher), 0)
	second := s.join("second keeper", s.invite(publisher), 0)
	files := map[string]string{"covey.toml": "command = ['sh', 'k.sh', '{file}']\nfolder = 'in'\nblock_size = 1\nverify.quorum = 1"}
	gate := filepath.Join(t.TempDir(), "gate")
	files["k.sh"] = fmt.Sprintf(`while [ -e '%s' ]; do sleep 0.02; done; cat "$1"`, gate)
	for i := range 40 {
		files[fmt.Sprintf("in/%d.txt", i)] = fmt.Sprint(i * i)
	}
	id := s.run(publisher, "publish", s.folder(files))
	all := s.blobsOn(publisher, id)
	s.await(second, id, func(project.Status) bool { return s.blobsOn(keeper, id) == all && s.blobsOn(second, id) == all })

	check(t, os.WriteFile(gate, nil, 0o600))
	worker := s.join("worker", s.invite(publisher), 1, "--trust", s.id(publisher))
	publisher.Kill()
	// The script, the list of files, and the first task's.
	s.await(worker, id, func(project.Status) bool { return s.blobsOn(worker, id) >= 3 })
	if fetched := s.blobsOn(worker, id); fetched != 3 || all != 42 {
		t.Errorf("it fetched %d of %d blobs for one task", fetched, all)
	}
	check(t, os.Remove(gate))
	for i, r := range s.rows(keeper, id) {
		if r.Input["file"] != fmt.Sprintf("in/%d.txt", i) || r.Output["output"] != float64(i*i) {
			t.Errorf("%+v", r)
		}
	}
}

func TestTableIsComputedWithThePublisherOff(t *testing.T) {
	s := newScene(t)
	publisher, volunteers := s.gather(2)
	var table strings.Builder
	table.WriteString("Cases\n\nlabel;a\n")
	for i := range 200_000 {
		fmt.Fprintf(&table, "case %d;%d,5\n", i, i)
	}
	dir := s.folder(map[string]string{"covey.toml": "kernel = 'sum'\ntable = 't.csv'\nparams.b = [1, 2]", "t.csv": table.String()})
	want := s.run(publisher, "try", dir)
	id := s.run(publisher, "publish", dir)
	publisher.Kill()
	if s.finish(id, want, volunteers...); !strings.HasSuffix(want, "\n399999,case 199999,199999.5,2,200001.5,") {
		t.Errorf("the results end in %q", want[len(want)-60:])
	}
}

func TestScriptAddsTasksToItsProject(t *testing.T) {
	s := newScene(t)
	publisher, volunteers := s.gather(2)
	id := s.publish(publisher, sums(4, 2))
	before := s.await(volunteers[0], id, completed)
	for _, tasks := range []string{`[{"a": 5}, {"a": 6}, {"a": 7}]`, "a\n8\n"} {
		_, err := publisher.AddTasks(s.ctx, id, []byte(tasks))
		check(t, err)
	}
	s.refused(volunteers[0], "only the node that published it", "add", id, s.file(`{"a": 9}`))
	publisher.Kill()
	for _, n := range volunteers {
		s.await(n, id, func(status project.Status) bool { return status.Tasks == 8 })
	}
	if after := s.finish(id, s.try(sums(8, 2)), volunteers...); after.Rounds != 3 || after.Digest == before.Digest {
		t.Errorf("%+v", after)
	}
}
