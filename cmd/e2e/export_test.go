package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/sum"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/node"
	"github.com/covey-mesh/covey/workpool/project"
)

func (s scene) export(n *device, id string, flags ...string) (path string) {
	s.Helper()
	path = filepath.Join(s.TempDir(), "project.car")
	s.run(n, append([]string{"export", id, "-o", path}, flags...)...)
	return path
}

func (s scene) bytesOf(path string) []byte {
	s.Helper()
	data, err := os.ReadFile(path)
	check(s, err)
	return data
}

// verifyCommand has no data folder, and must make none.
func (s scene) verifyCommand(path string, flags ...string) *exec.Cmd {
	home := s.TempDir()
	cmd := exec.Command(binary, append([]string{"verify", path, "--dir", filepath.Join(home, "data")}, flags...)...)
	cmd.Env = append(os.Environ(), "XDG_CACHE_HOME="+filepath.Join(filepath.Dir(binary), "cache"), "TMPDIR="+home)
	s.Cleanup(func() {
		if left, _ := os.ReadDir(home); len(left) > 0 {
			s.Errorf("verify left %v", left)
		}
	})
	return cmd
}

func (s scene) verify(path string, flags ...string) string {
	s.Helper()
	out, err := localmesh.Output(s.ctx, s.verifyCommand(path, flags...))
	check(s, err)
	return out
}

func (s scene) verified(path string, flags ...string) (r node.Report) {
	s.Helper()
	check(s, json.Unmarshal([]byte(s.verify(path, append(flags, "--json")...)), &r))
	return r
}

func (s scene) unverified(path, words string, flags ...string) {
	s.Helper()
	cmd := s.verifyCommand(path, flags...)
	if out, err := localmesh.Output(s.ctx, cmd); err == nil || !strings.Contains(err.Error(), words) || out != "" || cmd.ProcessState.ExitCode() != 1 {
		s.Fatalf("verify %v: got %q and error %v, want exit code 1 with %q", flags, out, err, words)
	}
}

func (s scene) treeOf(dir string) map[string]record.ID {
	files := map[string]record.ID{}
	check(s, fs.WalkDir(os.DirFS(dir), ".", func(name string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			files[name] = record.Sum(s.bytesOf(filepath.Join(dir, name)))
		}
		return err
	}))
	return files
}

// carries requires an export to give all that its node does, and every block to come out the same again.
func (s scene) carries(n *device, id string, flags ...string) (path string, r node.Report) {
	s.Helper()
	status := s.await(n, id, completed)
	own, exported := s.TempDir(), s.TempDir()
	s.run(n, "results", id, "-o", filepath.Join(own, "r.csv"))
	path = s.export(n, id)
	r = s.verified(path, append(flags, "--project", id, "--digest", status.Digest, "--recompute", "all", "-o", filepath.Join(exported, "r.csv"))...)
	if r.Recomputed != status.Blocks || r.Tasks != status.Tasks || r.FailedTasks != status.FailedTasks || r.ReusedTasks != status.ReusedTasks ||
		r.Rounds != status.Rounds || r.Publisher != status.Publisher || r.Assurance != status.Assurance {
		s.Errorf("the export says %+v, and its node %+v", r, status)
	}
	if got, want := fmt.Sprint(s.treeOf(exported)), fmt.Sprint(s.treeOf(own)); got != want {
		s.Errorf("verify wrote %s, and results %s", got, want)
	}
	return path, r
}

func TestExportCarriesTablesRoundsSearchesAndReuse(t *testing.T) {
	s := newScene(t)
	publisher, volunteers := s.gather(2)
	cases := s.folder(map[string]string{"covey.toml": "kernel = 'sum'\ntable = 't.csv'\nblock_size = 2\nparams.b = [1, 2]", "t.csv": "label,a\nx,1\ny,2\nz,4\n"})
	table := s.run(publisher, "publish", cases)
	path, r := s.carries(volunteers[0], table)
	info, err := volunteers[0].Info(s.ctx)
	if err != nil || r.Mesh != info.Mesh || r.ExportedBy.ID != info.ID || !slices.ContainsFunc(r.Voters, func(v node.Voter) bool {
		return v.Name == info.Invite && v.Key == info.Voter && v.Votes == r.Blocks
	}) {
		t.Errorf("%+v, %v", r, err)
	}
	if text := s.verify(path); !strings.Contains(text, "by a quorum of 2") || !strings.Contains(text, "Anyone can found a mesh") || !strings.Contains(text, r.Digest) {
		t.Errorf("it says:\n%s", text)
	}

	wider := s.run(publisher, "publish", cases, "--reuse", table, "--set", "b=[0, 1, 2, 3]")
	for _, tasks := range []string{`[{"label": "w", "a": 5, "b": 1}]`, "label,a,b\nv,8,1\nu,9,1\nt,10,1\n"} {
		_, err := publisher.AddTasks(s.ctx, wider, []byte(tasks))
		check(t, err)
	}
	if _, r := s.carries(publisher, wider); r.ReusedTasks != 6 || r.Rounds != 3 {
		t.Errorf("%+v", r)
	}

	search := s.publish(publisher, "kernel = 'sum'\nblock_size = 7\n[search]\nminimize = 'sum'\nrounds = 3\nparams.a = { from = 0.0, to = 1.0 }")
	path, _ = s.carries(publisher, search)
	if got, want := s.verify(path, "--reduced"), s.run(publisher, "results", search, "--reduced"); got != want {
		t.Errorf("the answer is %q, not %q", got, want)
	}
	if r := s.verified(path, "--recompute", "4"); r.Recomputed != 4 {
		t.Errorf("%+v", r)
	}
}

func TestExportCarriesAModuleWithLargeOutputsAndFailures(t *testing.T) {
	s := newScene(t)
	publisher, _ := s.gather(2)
	id := s.publish(publisher, s.guest("block_size = 1\n[params]\ndo = ['file', 'panic', 'floats']\nn = [1, 2]"))
	if _, r := s.carries(publisher, id); r.FailedTasks != 2 {
		t.Errorf("%+v", r)
	}
}

func TestVerifyRunsACommandOnlyIfItsPublisherIsTrusted(t *testing.T) {
	s := newScene(t)
	publisher, _ := s.trusting(2)
	ran, changed := filepath.Join(t.TempDir(), "ran"), filepath.Join(t.TempDir(), "changed")
	id := s.run(publisher, "publish", s.folder(map[string]string{
		"covey.toml": "command = ['sh', 'k.sh', '{file}']\nfolder = 'in'\nblock_size = 2",
		"k.sh":       fmt.Sprintf(`touch '%s'; [ -e '%s' ] && [ ! -s "$1" ] && { printf '\033[2Jgone' >&2; exit 1; }; wc -c <"$1"`, ran, changed),
		"in/a":       "one", "in/b": "one", "in/empty": "", "in/large": strings.Repeat("x", 3<<20),
	}))
	// This node has fetched none of the files.
	path, r := s.carries(s.join("late", s.invite(publisher), 0), id, "--trust", s.id(publisher))
	for _, n := range s.mesh.Nodes {
		n.Kill()
	}
	check(t, os.Remove(ran))
	s.verify(path, "--trust", r.Publisher)
	s.unverified(path, "--trust "+r.Publisher, "--recompute", "1")
	s.unverified(path, "--trust "+r.Publisher, "--recompute", "1", "--trust", r.ExportedBy.ID)
	if _, err := os.Stat(ran); err == nil {
		t.Error("the command ran")
	}
	check(t, os.WriteFile(changed, nil, 0o600))
	s.unverified(path, "( [2Jgone)", "--recompute", "all", "--trust", r.Publisher)
}

func TestUnfinishedExportNeedsPartialAndHoldsNoSecret(t *testing.T) {
	s := newScene(t)
	publisher, _ := s.gather(0)
	ticket := s.invite(publisher)
	voter := s.join("voter", ticket, 1)
	id := s.publish(publisher, "kernel = 'sum'\nblock_size = 1\nparams.a = 1234.5\nparams.b = 0.0625")
	s.await(voter, id, func(status project.Status) bool { return status.Computed > 0 })

	old := s.file("an earlier export")
	s.refused(voter, "--partial", "export", id, "-o", old)
	if left := s.treeOf(filepath.Dir(old)); len(left) != 1 || string(s.bytesOf(old)) != "an earlier export" {
		t.Errorf("a refused export left %v", left)
	}
	path := s.export(voter, id, "--partial")
	s.unverified(path, "--partial")
	if r := s.verified(path, "--partial", "--recompute", "all"); r.Verified != 0 || r.Digest != "" || len(r.Voters) != 1 {
		t.Errorf("%+v", r)
	}
	parsed, err := record.ParseTicket(ticket)
	check(t, err)
	table := kernels.NewTable(sum.Kernel.Outputs, 1)
	table.Columns[0].Floats[0] = 1234.5625
	held := table.Encode(nil, 0, 1)
	for _, secret := range [][]byte{parsed.Secret[:], []byte(voter.Token), held} {
		if bytes.Contains(s.bytesOf(path), secret) {
			t.Errorf("it holds %x", secret)
		}
	}
	s.join("second", s.invite(publisher), 1)
	if s.await(voter, id, completed); !bytes.Contains(s.bytesOf(s.export(voter, id)), held) {
		t.Error("the output is not there once revealed, so its absence showed nothing")
	}

	id = s.publish(publisher, spins(1_000_000, 1, 2))
	s.await(publisher, id, underWay)
	s.run(publisher, "cancel", id)
	for _, n := range s.mesh.Nodes[1:] {
		n.Kill()
	}
	s.restart(publisher, 0) // so that no vote is still on its way
	path = s.export(publisher, id, "--partial")
	s.unverified(path, "cancelled")
	if got, want := s.verify(path, "--partial", "--recompute", "2", "-o", "-"), s.run(publisher, "results", id, "--partial"); got != want {
		t.Errorf("got %.200q, want %.200q", got, want)
	}
}

func TestColludersPassTheProofsAndFailARecompute(t *testing.T) {
	s := newScene(t)
	publisher, _ := s.gather(0)
	s.liar(s.invite(publisher))
	s.liar(s.invite(publisher))
	id := s.publish(publisher, sums(200, 10))
	status := s.await(publisher, id, completed)
	path, out := s.export(publisher, id), filepath.Join(t.TempDir(), "r.csv")
	s.verify(path, "--digest", status.Digest)
	s.unverified(path, "differ from those computed here", "--recompute", "1", "-o", out)
	if _, err := os.Stat(out); err == nil {
		t.Error("it wrote wrong results")
	}
}

func TestVerifyNeverCallsOneVoteAQuorum(t *testing.T) {
	s := newScene(t)
	publisher, _ := s.gather(1)
	single := s.publish(publisher, sums(100, 10)+"[verify]\nquorum = 1")
	path, r := s.carries(publisher, single)
	if text := s.verify(path); r.SingleVote != r.Blocks || !strings.Contains(text, "on one vote") || strings.Contains(text, "by a quorum") {
		t.Errorf("it says:\n%s", text)
	}
	audited := s.publish(publisher, sums(100, 10)+"[verify]\nquorum = 1\naudit = 0.5")
	s.await(publisher, audited, func(status project.Status) bool { return status.Verified == status.Blocks })
	s.unverified(s.export(publisher, audited, "--partial"), "--partial")
	s.restart(publisher, 1)
	if _, r := s.carries(publisher, audited); r.Audits == nil || r.Audits.Cleared != r.Blocks || r.Audits.Computed == 0 {
		t.Errorf("%+v", r)
	}
}
