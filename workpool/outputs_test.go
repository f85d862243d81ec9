package workpool

import (
	"strings"
	"testing"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

const searchBlocks = 40

// searchStage has a program's search of one round.
func searchStage(t *testing.T) *stage {
	m := parse(t, "verify.quorum=1\n[search]\nminimize='v'\nrounds=1\nparams.x={from=0.0,to=1.0}")
	m.Outputs, m.Revision, m.Program = nil, 0, &project.Program{Run: kernels.Program{Command: []string{"x"}, Limits: kernels.DefaultLimits}}
	s := stageOf(t, "ann", 0, m)
	s.blobs = map[record.ID][]byte{}
	return s
}

// largeReveal names one blob for every block of the first round.
func (s *stage) largeReveal(device string, rows int) *record.Record {
	table := kernels.NewTable([]kernels.Field{{Name: "text", Type: kernels.Text}, {Name: "v", Type: kernels.Int}}, rows)
	table.Columns[0].Texts[0], table.Columns[1].Ints[0] = strings.Repeat("x", 2<<20), 7
	data, blob := project.PackBlock(table)
	s.blobs[record.Sum(blob)] = blob
	var outs record.Outputs
	for block := range uint64(searchBlocks) {
		outs = append(outs, record.Output{Block: block, Data: data})
	}
	body := outs.Revealed(record.Reveal, s.id)
	body.Round = s.Rounds(s.id)[1].Round
	return s.as(device).Sign(body)
}

// A record of a few hundred KB can name one blob of 128 MiB for thousands of blocks.
func TestLargeOutputIsReadOnceHoweverOftenItIsNamed(t *testing.T) {
	s := searchStage(t)
	s.give(record.Invalid, s.largeReveal("bob", 2), s.largeReveal("cy", 2))
	s.give(record.Accepted, s.largeReveal("bob", 1), s.largeReveal("cy", 1))
	s.expect(project.Complete, searchBlocks, 0, 0, 0)
	if best := s.Project(s.id).Status.Search.Best; best.Objective != 7 || s.blobReads != 2 {
		t.Errorf("%d reads of 2 blobs, and the best is %+v", s.blobReads, best)
	}
}

func TestSearchFetchesAnOutputThatWasLostFromDisk(t *testing.T) {
	s := searchStage(t)
	s.give(record.Accepted, s.largeReveal("bob", 1))
	blobs := s.blobs
	s.blobs, s.Pool = nil, New(s.Config)
	for _, e := range s.stored {
		if err := s.Restore(s.id, e.Header, false); err != nil {
			t.Fatal(err)
		}
	}
	s.step()
	s.Joined(s.as("bob").Credential.Node, s.as("bob").Voter().Key)
	if s.step(); len(s.last.Fetch) != 1 {
		t.Fatalf("it fetches for %d records, and is %s", len(s.last.Fetch), s.State(s.id))
	}
	s.blobs = blobs
	s.give(record.Ignored, s.last.Fetch[0].Record)
	s.expect(project.Complete, searchBlocks, 0, 0, 0)
}
