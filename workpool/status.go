package workpool

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

// Project is a project as the pool knows it. Status lacks the digest and the
// publisher's peer ID, which the node supplies.
type Project struct {
	ID        record.ID
	Manifest  *project.Manifest
	Publisher record.Key
	Status    project.Status
	// Basis is that of a search's latest round, so it stands for all the results before.
	Basis record.ID
	// Voided counts the records that no longer count.
	Voided int
}

// Projects lists the projects' IDs, in no order.
func (p *Pool) Projects() []record.ID { return slices.Collect(maps.Keys(p.projects)) }

// Project describes one project, or returns nil.
func (p *Pool) Project(id record.ID) *Project {
	pl := p.projects[id]
	if pl == nil {
		return nil
	}
	m := pl.manifest
	s := project.Status{
		ID: id.String(), Name: m.Name, Description: m.Description, Kernel: m.Kernel, Created: time.Unix(0, m.Created).UTC(),
		State: pl.state(), Quorum: m.Quorum, Tasks: m.Reuse.Kept(), ReusedTasks: m.Reuse.Kept(), BlockSize: m.BlockSize, Rounds: len(pl.chain),
		Crowd: m.Crowd,
	}
	if m.Audit > 0 {
		s.Audits = &project.Audits{Share: m.Audit, Excluded: len(pl.caught)}
	}
	for _, w := range pl.chain {
		s.Tasks += w.manifest.Work()
		s.Blocks += w.all.Count()
		s.FailedTasks += uint64(w.failed)
		s.Verified += w.verified(w.all).Count()
		s.Ruled += w.verified(w.ruled).Count()
		s.Mismatched += w.mismatched.Union(w.evidence.wrong).Count()
		s.Disputed += w.disputed.Count()
		s.Computed += w.computed
		if verified := w.verified(w.all); s.Audits != nil {
			s.Audits.Cleared += verified.Count() - w.unaudited(verified).Count()
			s.Audits.Computed += w.clearance.audited
		}
		if w.running() {
			_, devices := w.ableVoters()
			s.Devices, s.Leased = max(s.Devices, devices), s.Leased+w.mine().Minus(w.done).Count()
			s.WaitingFor, s.Absent = cmp.Or(s.WaitingFor, w.waitingFor()), cmp.Or(s.Absent, w.absent())
		}
	}
	var basis record.ID
	if pl.search != nil {
		s.Rounds, s.Search, basis = s.Rounds-1, pl.search.Status(), pl.chain[len(pl.chain)-1].round.Basis
	}
	if s.State == project.Halted {
		s.WaitingFor = "nothing: " + pl.haltReason()
	}
	if pl.orphaned {
		s.WaitingFor = "nothing: its publisher's invite has been revoked"
	}
	if s.State == project.Running && s.Audits != nil && s.Verified == s.Blocks {
		s.WaitingFor = pl.awaitsAudits()
	}
	s.Conclude()
	return &Project{id, m, pl.publisher, s, basis, pl.voided}
}

func (pl *plan) awaitsAudits() string {
	if pl.pool.me != pl.publisher {
		return "the publisher's audits: its node is needed, with a core"
	}
	if why := pl.chain[0].staysOut(); why != "" {
		return "audits, which only this node can do, and it stays out: " + why
	}
	return ""
}

func (pl *plan) haltReason() string {
	if r := pl.pool.load(pl.id, pl.halt); r != nil {
		return r.Reason
	}
	if pl.conflicted {
		return "the publisher's rulings differ, so the kernel is not deterministic"
	}
	return "nearly all of its tasks fail: `covey failures` shows why"
}

// Manifest returns that of a project which the pool has.
func (p *Pool) Manifest(id record.ID) *project.Manifest { return p.projects[id].manifest }

// Answer returns the tasks that a search has found so far.
func (p *Pool) Answer(id record.ID) []uint64 {
	if pl := p.projects[id]; pl != nil && pl.search != nil {
		return pl.search.Answer()
	}
	return nil
}

// LastPublished returns the latest Created of this node's own projects.
func (p *Pool) LastPublished() (created int64) {
	for _, pl := range p.projects {
		if pl.publisher == p.me {
			created = max(created, pl.manifest.Created)
		}
	}
	return created
}

// State returns a project's state, or "" if there is no such project.
func (p *Pool) State(id record.ID) project.State {
	if pl := p.projects[id]; pl != nil {
		return pl.state()
	}
	return ""
}

// Running reports whether any project is.
func (p *Pool) Running() bool { return len(p.active) > 0 }

// Computing reports whether any core has a job.
func (p *Pool) Computing() bool { return len(p.jobs) > 0 }

// waitingFor says what a running project needs and does not have.
func (w *work) waitingFor() string {
	if w.pool.paused != "" {
		return "this node, which is paused: " + w.pool.paused
	}
	voters, devices := w.ableVoters()
	canRule := w.pool.me == w.plan.publisher && w.staysOut() == "" ||
		slices.ContainsFunc(w.leases, func(l *lease) bool { return l.node == w.plan.publisher && l.able() })
	if canRule {
		return ""
	}
	if n := w.disputed.Count(); n > 0 {
		return fmt.Sprintf("%s disputed: the publisher's node is needed, with a core, to rule", counted(n, "block is", "blocks are"))
	}
	if devices == 0 {
		return "a device to compute it" + w.absentees()
	}
	if missing := w.manifest.Quorum - len(voters); missing > 0 {
		gone := maps.Clone(w.sealed)
		for _, voter := range voters {
			delete(gone, voter)
		}
		if len(w.all.Minus(w.done).Minus(gone.atLeast(missing))) > 0 {
			return shortage(devices, len(voters), missing) + w.absentees()
		}
	}
	if n := w.deadlocked(voters).Count(); n > 0 {
		return fmt.Sprintf("the voters disagree on %s: another voter is needed, or the publisher's node, with a core, to rule", counted(n, "block", "blocks"))
	}
	return ""
}

func shortage(devices, voters, missing int) string {
	have := "only " + counted(uint64(voters), "voter is", "voters are") + " computing"
	if devices > voters && voters == 1 {
		have = fmt.Sprintf("%d devices share one invite", devices)
	} else if devices > voters {
		have = fmt.Sprintf("%d devices share %d invites", devices, voters)
	}
	if voters == 1 && missing == 1 {
		return have + ": a second voter is needed"
	}
	return have + ": " + counted(uint64(missing), "more voter is", "more voters are") + " needed"
}

// absent names the commonest reason why devices stay out, passing over those
// that were started without cores unless there are no others.
func (w *work) absent() string {
	reasons := map[string]uint64{w.staysOut(): 1}
	for _, l := range w.leases {
		if !l.lapsed && !l.able() {
			reasons[l.reason]++
		}
	}
	delete(reasons, "")
	if _, devices := w.ableVoters(); len(reasons) > 1 || devices > 0 {
		delete(reasons, NoCores)
	}
	commonest := ""
	for _, reason := range slices.Sorted(maps.Keys(reasons)) {
		if reasons[reason] > reasons[commonest] {
			commonest = reason
		}
	}
	if commonest == "" {
		return ""
	}
	return fmt.Sprintf("%s out: %s", counted(reasons[commonest], "device stays", "devices stay"), commonest)
}

func (w *work) absentees() string {
	if absent := w.absent(); absent != "" {
		return " (" + absent + ")"
	}
	return ""
}

// StaysOut says why this node's cores are not computing a running project, or returns "".
func (p *Pool) StaysOut(id record.ID) string {
	if p.State(id) != project.Running || p.Cores == 0 {
		return ""
	}
	return cmp.Or(p.projects[id].lacks, p.projects[id].fault)
}

// NoCores is why a node without cores stays out.
const NoCores = "started with --cores 0"

func counted(n uint64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
