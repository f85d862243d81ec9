package project

import (
	"fmt"
	"sort"

	"github.com/dustin/go-humanize"

	"github.com/covey-mesh/covey/kernels/detmath"
)

// Audits is how far the publisher has checked a project's votes.
type Audits struct {
	Share       float64 `json:"share" doc:"The chance of a block being computed again."`
	Cleared     uint64  `json:"cleared" doc:"Verified blocks that have been through the draw, or are ruled. The project is complete when all are."`
	Computed    uint64  `json:"computed" doc:"Blocks that were drawn and computed again."`
	Excluded    int     `json:"excluded" doc:"Voters that gave a wrong result. None of their votes count."`
	WrongAtMost uint64  `json:"wrong_at_most" doc:"With 95% confidence, no more of the cleared blocks are wrong."`
}

// wrongAtMost bounds the wrong blocks that the draw has missed, among so many. Each wrong
// block is drawn by chance, and each that is drawn excludes a voter with all its blocks.
// So the misses are the failures before one more success than there are excluded voters.
func (a *Audits) wrongAtMost(blocks uint64) uint64 {
	const doubt = 0.05
	if a.Share == 1 {
		return 0
	}
	return uint64(sort.Search(int(min(blocks, 1<<30)), func(missed int) bool {
		// The chance of no more successes than that in n draws, by the logarithms of its binomial terms.
		n, chance := missed+a.Excluded+1, 0.0
		term := float64(float64(n) * detmath.Log(1-a.Share))
		for k := range a.Excluded + 1 {
			chance += detmath.Exp(term)
			term += detmath.Log(float64(n-k) / float64(k+1) * a.Share / (1 - a.Share))
		}
		return chance <= doubt
	}))
}

// Conclude fills in what follows from the counts.
func (s *Status) Conclude() {
	voted := s.Verified - s.Ruled
	if s.Quorum == 1 {
		s.SingleVote = voted
	}
	switch {
	case voted == 0 && s.Ruled > 0:
		s.Assurance = "Results rest on the publisher's own runs"
	case s.Quorum == 1:
		s.Assurance = "Results rest on one vote each"
	case s.Crowd:
		s.Assurance = fmt.Sprintf("Results rest on %d devices that agreed, all of which one person may own", s.Quorum)
	default:
		s.Assurance = fmt.Sprintf("Results rest on %d voters that agreed", s.Quorum)
	}
	if voted > 0 && s.Ruled > 0 {
		s.Assurance += fmt.Sprintf(", but for %s on the publisher's own runs", Counted(s.Ruled, "block"))
	}
	s.Assurance += "." + s.auditConclusion()
	if s.ReusedTasks > 0 {
		s.Assurance += " Those kept from an earlier project rest on the publisher's word."
	}
}

func (s *Status) auditConclusion() (text string) {
	a := s.Audits
	if a == nil {
		if s.SingleVote > 0 {
			return " No audit checks the votes."
		}
		return ""
	}
	if a.Excluded > 0 {
		text = fmt.Sprintf(" %s gave a wrong result, and no vote of theirs counts.", Counted(uint64(a.Excluded), "voter"))
	}
	drawn := a.Cleared - s.Ruled
	switch a.WrongAtMost = a.wrongAtMost(drawn); {
	case drawn == 0:
	case a.Computed == 0:
		a.WrongAtMost = drawn
		text += " No block has been audited: the publisher does not draw those that it revealed itself."
	case a.WrongAtMost == drawn:
		text += fmt.Sprintf(" After %s, the blocks are too few to bound the share that is wrong.", Counted(a.Computed, "audit"))
	default:
		text += fmt.Sprintf(" After %s, with 95%% confidence at most %s of %s (%.2g%%) are wrong.",
			Counted(a.Computed, "audit"), humanize.Comma(int64(a.WrongAtMost)), Counted(a.Cleared, "block"), 100*float64(a.WrongAtMost)/float64(a.Cleared))
	}
	if s.Verified > a.Cleared {
		text += fmt.Sprintf(" Audits say nothing yet of %s.", Counted(s.Verified-a.Cleared, "verified block"))
	}
	return text
}

// Counted writes a number with its noun.
func Counted(n uint64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// Shortfall says how a project's results were checked less than m asks, or returns "".
// Keeping such results would pass them off as m's.
func (s *Status) Shortfall(m *Manifest) string {
	switch a := s.Audits; {
	case s.Verified == s.Ruled && s.ReusedTasks == 0:
	case s.Quorum < m.Quorum:
		return fmt.Sprintf("it has a quorum of %d, and this project asks for %d", s.Quorum, m.Quorum)
	case s.Crowd && !m.Crowd:
		return "a crowd voted in it"
	case m.Audit > 0 && (a == nil || a.Share < m.Audit):
		return "it has fewer audits than this project asks for"
	case m.Audit > 0 && a.Cleared < s.Verified:
		return "its audits are unfinished"
	}
	return ""
}
