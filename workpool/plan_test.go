package workpool

import (
	"slices"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

// computeFailing finishes every job, failing the blocks that fails picks, and returns how many it computed.
func (s *stage) computeFailing(fails func(block uint64) bool) (computed uint64) {
	for ; len(s.jobs) > 0; s.step() {
		job := s.jobs[0]
		s.jobs = s.jobs[1:]
		outs := outputs(job.Blocks, 1)
		for i := range outs {
			if t := kernels.NewTable(kernel.Outputs, 1); fails(outs[i].Block) {
				t.Fail(0, "no")
				outs[i].Data = t.Encode(nil, 0, 1)
			}
		}
		computed += job.Blocks.Count()
		s.Advance(s.now + jobSpan*Time(len(outs)))
		s.Computed(job.ID, outs)
		s.step()
	}
	return computed
}

// restarted returns the status that a new pool makes of the stored headers.
func (s *stage) restarted() project.Status {
	p := New(s.Config)
	for _, e := range s.stored {
		if err := p.Restore(s.id, e.Header, false); err != nil {
			s.Fatal(err)
		}
	}
	return p.Project(s.id).Status
}

func TestProjectHaltsEarlyOnlyIfNearlyAllTasksFail(t *testing.T) {
	for name, c := range map[string]struct {
		fails func(uint64) bool
		more  string
		want  project.State
	}{
		"all":             {func(uint64) bool { return true }, "", project.Halted},
		"all but a few":   {func(b uint64) bool { return b%97 > 0 }, "", project.Halted},
		"the first 80%":   {func(b uint64) bool { return b < 800 }, "", project.Complete},
		"the last 80%":    {func(b uint64) bool { return b >= 200 }, "", project.Complete},
		"three in four":   {func(b uint64) bool { return b%4 != 3 }, "", project.Complete},
		"all, keep going": {func(uint64) bool { return true }, "\nlimits.keep_going=true", project.Complete},
	} {
		s := stageOf(t, "ann", 1, parse(t, "params.i={from=1,to=1000}\nverify.quorum=1"+c.more))
		computed := s.computeFailing(c.fails)
		got := s.Project(s.id).Status
		if got.State != c.want || s.restarted().State != c.want || got.Mismatched > 0 {
			t.Errorf("%s: %+v", name, got)
		}
		if c.want == project.Halted && (computed > 100 || !strings.Contains(got.WaitingFor, "nearly all")) {
			t.Errorf("%s: halted after %d blocks: %s", name, computed, got.WaitingFor)
		}
	}
}

func moreTasks(values ...int64) *kernels.Table {
	return &kernels.Table{Rows: len(values), Columns: []kernels.Column{{Field: kernels.Field{Name: "i", Type: kernels.Int}, Ints: values}}}
}

func TestAddedTasksReopenAProject(t *testing.T) {
	s := newStage(t, "publisher", 1, 1)
	s.compute(1)
	added, err := s.Add(s.id, moreTasks(7, 8))
	if s.step(); err != nil || s.State(s.id) != project.Running {
		t.Fatalf("%v, and it is %s", err, s.State(s.id))
	}
	s.compute(1)
	got := s.Project(s.id).Status
	if got.State != project.Complete || got.Tasks != 6 || got.Rounds != 2 || got.Verified != 6 || s.restarted() != got {
		t.Errorf("%+v", got)
	}

	// Votes may come before the tasks that they are on, and count once those arrive.
	other := newStage(t, "ann", 0, 1)
	for _, e := range s.stored {
		if e.Record.Kind == record.Reveal {
			other.give(record.Accepted, e.Record)
		}
	}
	before := other.Project(s.id).Status.Verified
	other.give(record.Invalid, other.as("bob").Sign(added.Body))
	other.give(record.Accepted, added)
	if after := other.Project(s.id).Status; before != 4 || after != got {
		t.Errorf("%d verified, and then %+v", before, after)
	}
	if _, err := other.Add(s.id, moreTasks(9)); err == nil {
		t.Error("a volunteer added tasks")
	}
}

func TestSealCountsOnlyInItsOwnRound(t *testing.T) {
	s := newStage(t, "ann", 0, 2)
	round := record.Round{Number: 1, Tasks: 4}
	bob := s.as("bob")
	elsewhere := bob.Sign(outputs(everyBlock, 1).Sealed(s.id, round, bob.Credential.Node))
	relabelled := elsewhere.Body
	relabelled.Round = record.Round{}
	s.give(record.Accepted, elsewhere, bob.Sign(relabelled))
	s.give(record.Invalid, s.reveal(record.Reveal, "cy", 1, elsewhere), s.reveal(record.Reveal, "cy", 1, bob.Sign(relabelled)))
}

func TestRevealWaitsForItsLargeOutput(t *testing.T) {
	m := parse(t, "params.i=1\nverify.quorum=1")
	m.Outputs, m.Revision, m.Program = nil, 0, &project.Program{Run: kernels.Program{Command: []string{"x"}, Limits: kernels.DefaultLimits}}
	s := stageOf(t, "ann", 0, m)
	table := kernels.NewTable([]kernels.Field{{Name: "text", Type: kernels.Text}}, 1)
	table.Columns[0].Texts[0] = strings.Repeat("x", 2<<20)
	data, blob := project.PackBlock(table)
	reveal := s.as("bob").Sign(record.Outputs{{Data: data}}.Revealed(record.Reveal, s.id))
	s.give(record.Pending, reveal)
	if f := s.last.Fetch; len(f) != 1 || !slices.Equal(f[0].Blobs, []record.Blob{record.BlobOf(blob)}) || s.State(s.id) != project.Running {
		t.Fatalf("it fetches %v, and is %s", f, s.State(s.id))
	}
	s.blobs = map[record.ID][]byte{record.Sum(blob): blob}
	if s.give(record.Accepted, reveal); s.State(s.id) != project.Complete {
		t.Errorf("it is %s", s.State(s.id))
	}
}
