package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/workpool/project"
)

// script is a project whose kernel runs some shell for each line, with the task's n in $n.
// $NODE is the data folder of the node that runs it, so that devices can differ.
func (s scene) script(body, rest string) string {
	return s.folder(map[string]string{
		"covey.toml": "command = ['sh', 'k.sh']\n" + rest,
		"k.sh":       "NODE=${PWD%/blobs/*}\nwhile read -r line; do\nn=${line#*:}; n=${n%%[,\\}]*}\n" + body + "\ndone\n",
	})
}

// trusting starts a publisher with no cores, and volunteers that run its commands.
func (s scene) trusting(count int) (publisher *device, volunteers []*device) {
	publisher, _ = s.gather(0)
	for i := range count {
		volunteers = append(volunteers, s.join(fmt.Sprint("volunteer ", i), s.invite(publisher), 1, "--trust", s.id(publisher)))
	}
	return publisher, volunteers
}

const (
	tenTasks = "block_size = 2\n[params]\nn = { from = 1, to = 10 }\n"
	doubles  = `echo "{\"y\": $((2 * n))}"`
)

func TestCommandRunsOnlyWhereItsPublisherIsTrusted(t *testing.T) {
	s := newScene(t)
	publisher, volunteers := s.trusting(1)
	wary := s.join("wary", s.invite(publisher), 1, "--trust", s.id(volunteers[0]))
	id := s.run(publisher, "publish", s.script(`touch "$NODE/ran"; `+doubles, tenTasks))
	ran := func(n *device) bool {
		_, err := os.Stat(filepath.Join(n.Dir(), "ran"))
		return err == nil
	}
	s.await(publisher, id, waitingFor("--trust "+s.id(publisher)))
	s.await(wary, id, func(status project.Status) bool { return status.Computed == status.Blocks })
	info, err := wary.Info(s.ctx)
	if status := s.status(wary, id); err != nil || !strings.Contains(info.Reason, "--trust") || !strings.Contains(status.Absent, "--trust") || !strings.Contains(wary.Stderr(), "--trust") {
		t.Errorf("it does not say why it stays out: %q, %q, %v", info.Reason, status.Absent, err)
	}
	if ran(wary) || !ran(volunteers[0]) {
		t.Fatalf("it ran on the wary node: %v, and on the trusting one: %v", ran(wary), ran(volunteers[0]))
	}
	check(t, wary.Restart(s.ctx, 1, "--trust", s.id(publisher)))
	if rows := s.rows(publisher, id); len(rows) != 10 || rows[9].Output["y"] != 20.0 || !ran(wary) {
		t.Errorf("%+v", rows)
	}
}

func TestNodeThatCannotReproduceTheTrialStaysOutAndSaysWhy(t *testing.T) {
	s := newScene(t)
	publisher, volunteers := s.trusting(2)
	odd := `if [ "$NODE" = '` + volunteers[1].Dir() + `' ]; then `
	lastBits := odd + `echo '{"y": 0.30000000000000004}'; else echo '{"y": 0.3}'; fi`
	for want, body := range map[string]string{
		"No module named scipy": odd + `echo "No module named scipy" >&2; exit 1; fi; ` + doubles,
		"last bits":             lastBits,
	} {
		id := s.run(publisher, "publish", s.script(body, tenTasks))
		status := s.await(publisher, id, func(status project.Status) bool { return waitingFor(want)(status) && status.Computed >= status.Blocks })
		if status.Computed != status.Blocks || status.Verified > 0 {
			t.Errorf("it voted: %+v", status)
		}
	}
	id := s.run(publisher, "publish", s.script(lastBits, tenTasks+"[verify]\ndigits = 12"))
	if status := s.await(publisher, id, completed); status.Mismatched > 0 {
		t.Errorf("%+v", status)
	}
}

func TestKernelThatIsNotDeterministicIsRefusedOrHalted(t *testing.T) {
	s := newScene(t)
	publisher, _ := s.trusting(2)
	random := `echo "{\"y\": $$}"`
	s.refused(publisher, "not deterministic", "publish", s.script(random, tenTasks))

	// This one behaves during the trial.
	flag := filepath.Join(t.TempDir(), "published")
	body := fmt.Sprintf(`case $PWD in '%s'*) [ -e '%s' ];; *) true;; esac && [ $n -gt 2 ] && { %s; continue; }; %s`, publisher.Dir(), flag, random, doubles)
	id := s.run(publisher, "publish", s.script(body, tenTasks))
	check(t, os.WriteFile(flag, nil, 0o600))
	s.restart(publisher, 1)
	if status := s.await(publisher, id, halted); !strings.Contains(status.WaitingFor, "not deterministic") {
		t.Errorf("%+v", status)
	}
}

func halted(s project.Status) bool { return s.State == project.Halted }

func TestProjectThatOnlyFailsHaltsEarlyAndBlamesNobody(t *testing.T) {
	s := newScene(t)
	publisher, volunteers := s.trusting(2)
	id := s.run(publisher, "publish", s.script(`echo "cannot open $n.dat" >&2; exit 3`, "[params]\nn = { from = 1, to = 100000 }"))
	publisher.Kill()
	status := s.await(volunteers[0], id, halted)
	if status.Verified > status.Blocks/10 || status.Mismatched > 0 || !strings.Contains(status.WaitingFor, "nearly all") {
		t.Errorf("%+v", status)
	}
	s.refused(volunteers[0], ".dat", "results", id)
}

func TestFailuresAreRerunAndResultsAreReused(t *testing.T) {
	s := newScene(t)
	publisher, volunteers := s.trusting(2)
	first := s.run(publisher, "publish", s.script(`[ $((n % 5)) = 0 ] && exit 1; `+doubles, tenTasks))
	s.await(publisher, first, completed)

	mended := s.script(doubles, tenTasks)
	second := s.run(publisher, "publish", mended, "--only-failed", first)
	s.await(publisher, second, completed)
	wider := s.run(publisher, "publish", mended, "--reuse", second, "--set", "n.from=-3", "--set", "n.to=12")
	same := s.run(publisher, "publish", mended, "--reuse", second)
	changed := s.run(publisher, "publish", mended, "--reuse", first)
	publisher.Kill()
	for id, want := range map[string][2]uint64{second: {10, 8}, wider: {16, 10}, same: {10, 10}, changed: {10, 0}} {
		rows := s.rows(volunteers[1], id)
		for task, r := range rows {
			if r.Task != task || r.Output["y"] != 2*r.Input["n"].(float64) {
				t.Errorf("%+v", r)
			}
		}
		status := s.status(volunteers[1], id)
		if uint64(len(rows)) != want[0] || status.ReusedTasks != want[1] || status.Blocks != (want[0]-want[1])/2 || status.Digest == "" ||
			want[0] == 10 && status.Digest != s.await(volunteers[0], changed, completed).Digest {
			t.Errorf("%d rows, and %+v, want %v", len(rows), status, want)
		}
	}
}
