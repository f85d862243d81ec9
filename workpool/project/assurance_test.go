package project

import (
	"strings"
	"testing"
)

// With no failure the bound is the least n for which (1 − share)^(n+1) is at most 0.05.
func TestAuditsBoundTheWrongBlocks(t *testing.T) {
	for audits, want := range map[Audits]uint64{
		{Share: 0.05}: 58, {Share: 0.01}: 298, {Share: 0.5}: 4, {Share: 1}: 0, {Share: 0.05, Excluded: 1}: 91, {Share: 1e-6}: 10_000,
	} {
		if got := audits.wrongAtMost(10_000); got != want {
			t.Errorf("%+v: at most %d, want %d", audits, got, want)
		}
	}
}

func TestOneVoteIsNeverCalledAQuorum(t *testing.T) {
	s := Status{Quorum: 1, Verified: 3000, Ruled: 1, Audits: &Audits{Share: 0.05, Cleared: 2000, Computed: 101}}
	s.Conclude()
	for _, want := range []string{"one vote each, but for 1 block", "at most 58 of 2,000 blocks (2.9%)", "nothing yet of 1,000 verified blocks"} {
		if !strings.Contains(s.Assurance, want) || s.SingleVote != 2999 {
			t.Errorf("%d on one vote, and %q lacks %q", s.SingleVote, s.Assurance, want)
		}
	}
}

func TestNoAuditsGiveNoConfidence(t *testing.T) {
	s := Status{Quorum: 1, Verified: 2000, Audits: &Audits{Share: 1, Cleared: 2000}}
	if s.Conclude(); strings.Contains(s.Assurance, "confidence") || s.Audits.WrongAtMost != 2000 {
		t.Errorf("a lone publisher is told that at most %d are wrong: %s", s.Audits.WrongAtMost, s.Assurance)
	}
}
