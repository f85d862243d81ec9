package mesh

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
)

const (
	// A node catches up from a random member every busyPeriod while a project
	// runs, and otherwise every idlePeriod.
	busyPeriod, idlePeriod = 2 * time.Second, 2 * time.Minute
	// Catch-ups from one member are at least shortestRest apart. After one that
	// fell short, the rest doubles.
	shortestRest, longestRest = 50 * time.Millisecond, 30 * time.Second
	// maxProjects is the most that one catch-up pulls. The next goes on.
	maxProjects = 1024
)

var errUnfinished = errors.New("the catch-up is unfinished")

// reconcile repairs whatever gossip has dropped.
func (m *Mesh) reconcile() {
	ticker := time.NewTicker(busyPeriod)
	defer ticker.Stop()
	for idle, busy := time.Duration(0), false; ; idle += busyPeriod {
		select {
		case <-m.ctx.Done():
			return
		case <-ticker.C:
		}
		// Once more after the last project ends, for those that were waiting for room.
		wasBusy := busy
		if busy = m.Handler.Busy(); !busy && !wasBusy && idle < idlePeriod {
			continue
		}
		members := m.roster.members()
		// An idle mesh spares its relays.
		if direct := slices.DeleteFunc(slices.Clone(members), func(v *visit) bool { return !m.direct(v.member.ID) }); !busy && len(direct) > 0 {
			members = direct
		}
		if len(members) > 0 {
			signal(members[rand.IntN(len(members))].hurry)
			idle = 0
		}
	}
}

// follow catches up from one member whenever asked to, for as long as it stays.
func (m *Mesh) follow(v *visit) {
	var tag record.ID
	for rest := shortestRest; ; {
		select {
		case <-v.ctx.Done():
			return
		case <-v.hurry:
		}
		err := m.catchUp(v, &tag)
		switch {
		case err == nil:
			rest = shortestRest
		case errors.Is(err, errUnfinished):
			rest = min(2*rest, busyPeriod)
		default: // the network or this node's disk is failing
			rest = min(2*rest, longestRest)
		}
		if err != nil {
			signal(v.hurry)
		}
		select {
		case <-v.ctx.Done():
		case <-time.After(rest):
		}
	}
}

func (m *Mesh) catchUp(v *visit, tag *record.ID) (err error) {
	t := m.tab(v)
	if err := t.wait(v.ctx, pulled); err != nil {
		return err
	}
	w, hangUp, err := m.call(v.ctx, v.member.ID)
	if err != nil {
		return err
	}
	defer func() {
		if hangUp(); isBreach(err) {
			t.fault()
		}
	}()
	from := pull{Mesh: m, visit: v, tab: t, wire: w, eager: true}
	a, err := from.ask(w, request{Tag: *tag})
	if err != nil {
		return err
	}
	theirs, projects := a.Tag, m.differing(a.Summaries)
	var unfinished error
	if len(projects) > maxProjects {
		unfinished = errUnfinished
	}
	if len(projects) > 0 {
		select {
		case t.pulls <- struct{}{}:
			defer func() { <-t.pulls }()
		case <-v.ctx.Done():
			return v.ctx.Err()
		}
	}
	gained := false
	for i := range min(len(projects), maxProjects) {
		if projects[i] != record.Members {
			bringForward(projects[i:], v.named.Swap(nil))
		}
		project := projects[i]
		had, _ := m.Catalog.has(project)
		p := from
		p.project = project
		if err := p.run(); errors.Is(err, errUnfinished) {
			unfinished = err
		} else if err != nil {
			return err
		}
		if p.putOff {
			theirs = record.ID{} // so that the next catch-up looks again
		}
		has, _ := m.Catalog.has(project)
		gained, from.eager = gained || has && !had, from.eager && (has || !p.putOff)
	}
	// Small projects may all have ended, and made room for more, before reconcile looks.
	if gained && !from.eager {
		unfinished = errUnfinished
	}
	if unfinished == nil {
		*tag = theirs
	}
	return unfinished
}

// bringForward puts first a project that gossip has named. It is running, so a
// newcomer should not wait for it behind all the mesh's history.
func bringForward(projects []record.ID, named *record.ID) {
	if named == nil {
		return
	}
	if i := slices.Index(projects, *named); i > 0 {
		projects[0], projects[i] = projects[i], projects[0]
	}
}

// differing returns the projects to pull: revocations first, then those that the node has, then new ones.
func (m *Mesh) differing(summaries []summary) []record.ID {
	var first, held, fresh []record.ID
	rand.Shuffle(len(summaries), func(i, j int) { summaries[i], summaries[j] = summaries[j], summaries[i] })
	for _, s := range summaries {
		switch ours, fingerprint, wanted := m.Catalog.look(s.Project); {
		case !wanted || fingerprint == s.Fingerprint:
		case s.Project == record.Members:
			first = []record.ID{s.Project}
		case len(ours) > 0:
			held = append(held, s.Project)
		default:
			fresh = append(fresh, s.Project)
		}
	}
	return slices.Concat(first, held[:min(len(held), maxProjects/2)], fresh, held[min(len(held), maxProjects/2):])
}

// turns keeps a node from fetching one project from many members at once. A
// pull that brings nothing new for a while loses its turn.
type turns struct {
	mu      sync.Mutex // guards current
	current map[record.ID]turn
}

type turn struct {
	pull  *pull
	since time.Time
}

// take starts or renews a pull's turn, unless it is another's.
func (t *turns) take(p *pull) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if c, taken := t.current[p.project]; taken && c.pull != p && time.Since(c.since) < busyPeriod {
		return false
	}
	if t.current == nil {
		t.current = map[record.ID]turn{}
	}
	t.current[p.project] = turn{p, time.Now()}
	return true
}

func (t *turns) release(p *pull) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current[p.project].pull == p {
		delete(t.current, p.project)
	}
}
