package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/node"
)

func TestExportCarriesRevocations(t *testing.T) {
	s := newScene(t)
	publisher, volunteers := s.gather(2)
	s.join("idle", s.run(publisher, "invite", "--name", "idle"), 0)
	id := s.publish(publisher, sums(100, 10))
	s.await(publisher, id, completed)
	s.run(publisher, "revoke", s.id(volunteers[0]))
	s.run(publisher, "revoke", "idle") // whose list is empty
	if _, r := s.carries(publisher, id); r.Revocations != 2 || !slices.ContainsFunc(r.Voters, func(v node.Voter) bool { return v.Revoked }) {
		t.Errorf("%+v", r)
	}
}

func TestExportOfADamagedFileLeavesNothingAndThenMends(t *testing.T) {
	s := newScene(t)
	publisher, volunteers := s.trusting(2)
	data := strings.Repeat("x", 500_000)
	id := s.run(publisher, "publish", s.folder(map[string]string{
		"covey.toml": "command = ['sh', '-c', 'wc -c <data; : {n}']\nfiles = ['big', 'data']\nparams.n = [1, 2]", "data": data, "big": data + data,
	}))
	s.carries(publisher, id, "--trust", s.id(publisher))

	// A failing disk changes a file's bytes and not its time, so this shows only once the stream has begun.
	stored := filepath.Join(publisher.Dir(), "blobs", "files", id, record.Sum([]byte(data)).String())
	info, err := os.Stat(stored)
	check(t, err)
	check(t, os.Remove(stored))
	check(t, os.WriteFile(stored, []byte("y"+data[1:]), 0o600))
	check(t, os.Chtimes(stored, info.ModTime(), info.ModTime()))
	out := filepath.Join(t.TempDir(), "p.car")
	s.refused(publisher, "broke off", "export", id, "-o", out)
	if left := s.treeOf(filepath.Dir(out)); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
	s.verify(s.export(publisher, id))

	for _, n := range volunteers {
		n.Kill()
	}
	check(t, os.Remove(stored))
	s.refused(publisher, "no connected member has", "export", id, "-o", out)
}
