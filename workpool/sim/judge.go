package sim

import (
	"slices"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
)

// voters returns those that have a device which passes the test.
func (w *world) voters(test func(Conduct) bool) map[record.Key]bool {
	voters := map[record.Key]bool{}
	for _, d := range w.devices {
		if voter, votes := w.voterOf(&d.identity.Credential); votes && test(d.Conduct) {
			voters[voter] = true
		}
	}
	return voters
}

// checkVote is promise 2 at every moment: unless a quorum lies alike, no honest
// device ever stores a wrong output as revealed.
func (w *world) checkVote(d *device, r *record.Record) {
	if r.Kind != record.Ruling && r.Kind != record.Reveal || r.Kind == record.Reveal && len(w.liars) >= w.Quorum {
		return
	}
	if n := w.wrong(r.Round, r.Outputs()); n > 0 {
		w.fail("promise 2: device %d verified %d wrong outputs", d.number, n)
	}
}

// judge holds what a device shows to the model. It returns the wrong blocks of the first project that are cleared.
func (w *world) judge(d *device, views []view) (wrong uint64) {
	for i, v := range slices.Backward(views) {
		if v.State != "" {
			m := w.model(d.disk, w.projects[i])
			w.checkCounting(d, v, m)
			w.checkRounds(d, v, m)
			wrong = w.checkAudits(d, v, m)
		}
	}
	return wrong
}

// checkCounting wants every block served whose votes count, and no other.
func (w *world) checkCounting(d *device, v view, m *model) {
	type counts struct {
		state                                                    project.State
		verified, ruled, disputed, singleVote, cleared, failures uint64
		excluded                                                 int
	}
	want := counts{state: project.Complete, excluded: len(m.excluded)}
	var results []result
	for _, round := range v.rounds {
		for block := range round.Manifest.Blocks() {
			f := m.blocks[place{round.Round, block}]
			if f == nil || f.disputed || !f.cleared {
				want.state = project.Running
			}
			if f == nil {
				continue
			} else if f.disputed {
				want.disputed++
				continue
			}
			results = append(results, result{place{round.Round, block}, string(f.data)})
			if b, large := round.Manifest.OutputBlob(f.data); large && !d.disk.HasBlob(m.project, b) {
				w.fail("promise 4: device %d counts block %d, whose output is not on its disk", d.number, block)
			}
			lie := string(f.data) != string(w.output(round.Round, block, false).data)
			want.verified++
			want.ruled += one(f.ruled)
			want.singleVote += one(!f.ruled && w.Quorum == 1)
			want.cleared += one(f.cleared && w.Audit > 0)
			want.failures += one(w.output(round.Round, block, lie).failed)
		}
	}
	if m.cancelled() {
		want.state = project.Cancelled
	}
	got := counts{v.State, v.Verified, v.Ruled, v.Disputed, v.SingleVote, v.audits.Cleared, v.FailedTasks, v.audits.Excluded}
	if got != want || !slices.Equal(results, v.results) {
		w.fail("counting: device %d shows %d results of project %s and\n%+v, but its records make %d and\n%+v", d.number, len(v.results), v.Name, got, len(results), want)
	}
}

// checkRounds wants every added round that stands, and a search to go on just when its last round is verified.
func (w *world) checkRounds(d *device, v view, m *model) {
	want := 1 + len(m.added)
	if v.rounds[0].Manifest.Search != nil {
		want = 2
		for _, round := range v.rounds[1:] {
			if want > w.Rounds || !m.verified(round) {
				break
			}
			want++
		}
	}
	if len(v.rounds) != want {
		w.fail("counting: device %d has %d rounds, but its records make %d", d.number, len(v.rounds), want)
	}
}

// checkJob wants a device to stay out where its votes would not count.
func (w *world) checkJob(d *device, job workpool.Job) {
	if _, votes := w.voterOf(&d.identity.Credential); !job.Ruling && (!votes || d.pool.Revoked(d.path())) {
		w.fail("device %d computes, although it knows that it has no vote", d.number)
	}
}

func one(holds bool) uint64 {
	if holds {
		return 1
	}
	return 0
}

// checkAudits is promise 2 with audits: they blame no honest voter, and pass
// nothing from a voter that always lies. It returns the wrong blocks that passed.
func (w *world) checkAudits(d *device, v view, m *model) (wrong uint64) {
	if w.Audit == 0 {
		return 0
	}
	for _, other := range w.devices {
		c := &other.identity.Credential
		if voter, _ := w.voterOf(c); !w.liars[voter] && d.pool.Caught(m.project, c) {
			w.fail("promise 2: device %d has excluded honest device %d", d.number, other.number)
		}
	}
	sometimesRight := w.voters(func(c Conduct) bool { return !c.alwaysLies() })
	for _, r := range v.results {
		f := m.blocks[r.place]
		if f == nil || !f.cleared || r.data == string(w.output(r.round, r.block, false).data) {
			continue
		}
		if wrong++; f.ruled || slices.ContainsFunc(f.voters, func(voter record.Key) bool { return !sometimesRight[voter] }) {
			w.fail("promise 2: on device %d, block %d has passed its audit on the word of a voter that always lies", d.number, r.block)
		}
	}
	return wrong
}

// checkList wants no record of a running project left standing.
func (w *world) checkList(d *device, list record.IDList) {
	for id := range list.All {
		if r := d.disk.records[id]; d.pool.State(r.Project) == project.Running {
			w.fail("revocation: device %d lets a record of a running project stand", d.number)
		}
	}
}

// checkSurvival wants a complete project to be just the same after the device's own revocation.
func (w *world) checkSurvival(d *device, before []view) {
	after := w.view(d.pool, d.disk)
	for i, v := range before {
		if v.State == project.Complete {
			w.agree("revocation", "before it, the device", before[i:i+1], d, after[i:i+1])
		}
	}
}
