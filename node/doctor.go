package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/covey-mesh/covey/ledger"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

// The levels of a finding. A note needs no action unless the user wants more of the node.
const (
	LevelOK      = "ok"
	LevelNote    = "note"
	LevelProblem = "problem"
)

// mostListed bounds a list in a finding.
const mostListed = 8

// Finding is the outcome of one check, and what to do about it.
type Finding struct{ Check, Level, Detail, Advice string }

type findings []Finding

func (f *findings) add(check, level, detail, advice string) {
	*f = append(*f, Finding{check, level, detail, advice})
}

// listing puts each item on a line of its own.
func listing(heading string, items []string) string {
	if extra := len(items) - mostListed; extra > 0 {
		items = append(items[:mostListed], fmt.Sprintf("and %d more", extra))
	}
	return strings.Join(append([]string{heading}, items...), "\n")
}

// DiagnoseFolder is Diagnose, for a data folder in which no node runs.
func DiagnoseFolder(dir string) []Finding {
	var f findings
	f.add("node", LevelProblem, "no node is running in "+dir, "start it with `covey node`")
	err := visitFolder(dir, func(l *ledger.Ledger, id *record.Identity) error {
		r, err := ownRevocation(l, id)
		f.folder(dir)
		f.disk(l)
		f.invite(l, id, explainRevocation(r, id))
		return err
	})
	if errors.Is(err, errUnused) {
		f[0].Detail, f[0].Advice = err.Error(), "found a mesh with `covey node`, or join one with `covey join TICKET`; if your node is in another folder, give --dir"
	} else if err != nil {
		f[0].Advice = "put its folder right, and start it with `covey node`"
		f.add("folder", LevelProblem, err.Error(), "if that cannot be mended, join again with another --dir, using your ticket or backup")
	}
	return f
}

// Diagnose says what is wrong with the node, and what is right. It sends nothing.
func (n *Node) Diagnose(ctx context.Context) ([]Finding, error) {
	var f findings
	f.add("node", LevelOK, fmt.Sprintf("%q is running", n.self.Name), "")
	f.folder(n.config.Dir)
	f.disk(n.ledger)
	revoked := n.whyRevoked()
	if f.invite(n.ledger, n.self.Identity, revoked); revoked != "" {
		return f, nil // which explains whatever else is wrong
	}
	f.network(n.mesh.Reach(), len(n.self.Identity.Credential.Chain) == 0 && !n.hasPeers)
	var waiting, out []string
	running := 0
	err := n.query(ctx, func() {
		for _, id := range n.pool.Projects() {
			if n.pool.State(id) != project.Running {
				continue
			}
			running++
			s := n.pool.Project(id).Status
			if s.WaitingFor != "" {
				waiting = append(waiting, fmt.Sprintf("%q waits for %s", s.Name, s.WaitingFor))
			}
			if why := n.pool.StaysOut(id); why != "" {
				out = append(out, fmt.Sprintf("%q: %s", s.Name, why))
			}
		}
	})
	slices.Sort(waiting)
	slices.Sort(out)
	if len(waiting) > 0 {
		f.add("projects", LevelProblem, listing("work is held up:", waiting), "supply what is named; or its publisher, or a steward, can `covey cancel` it")
	}
	if len(out) > 0 {
		f.add("projects", LevelNote, listing("this device stays out of:", out), "nothing, unless you want it to take part")
	}
	if len(waiting)+len(out) == 0 {
		f.add("projects", LevelOK, fmt.Sprintf("%d running, and none is waiting", running), "")
	}
	return f, err
}

func (f *findings) folder(dir string) {
	shared := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.Mode()&0o011 != 0 && runtime.GOOS != "windows"
	}
	keys := filepath.Join(dir, "ledger")
	if _, err := os.Stat(keys); err != nil {
		f.add("folder", LevelProblem, err.Error(), "the node's keys are only in memory: run `covey backup -o FILE` before it stops")
	} else if shared(dir) && shared(keys) {
		f.add("folder", LevelProblem, "other users of this device can read the node's keys in "+dir, "run `chmod 700` on that folder")
	} else {
		f.add("folder", LevelOK, dir, "")
	}
}

func (f *findings) disk(l *ledger.Ledger) {
	l.Refresh()
	used := fmt.Sprintf("the data folder takes %s of its budget of %s", humanize.IBytes(uint64(l.Used())), humanize.IBytes(uint64(l.Budget())))
	switch {
	case l.DiskRoom() <= 0:
		f.add("disk", LevelProblem, "the disk is nearly full, so the node computes and fetches nothing", "free some space, or `covey remove` a project")
	case l.BudgetRoom() <= 0:
		f.add("disk", LevelProblem, used+", which leaves no room to compute or fetch", "raise --disk, or `covey remove` a project")
	default:
		f.add("disk", LevelOK, used, "")
	}
}

func (f *findings) invite(l *ledger.Ledger, id *record.Identity, revoked string) {
	role := roleOf(id.Credential.Chain)
	switch {
	case revoked != "":
		f.add("invite", LevelProblem, "this node has left the mesh, because "+revoked, rejoinAdvice)
	case role == "open":
		f.add("invite", LevelNote, "an open invite cannot publish, and votes only in crowd projects", "for more, ask the founder or a steward for a ticket of your own")
	default:
		f.add("invite", LevelOK, "its role is "+role, "")
	}
	if saved, _ := l.Note(backupNote, new(bool)); role == "founder" && !saved {
		f.add("backup", LevelNote, "the founder's key has not been backed up from this folder", "run `covey backup -o FILE`, and keep the file safe")
	}
}
