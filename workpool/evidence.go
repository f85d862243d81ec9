package workpool

import "github.com/covey-mesh/covey/ledger/record"

// evidence catches voters in a project with audits. Every node excludes those who are
// behind a reveal that differs from a ruling, so an exclusion needs no record of its own.
type evidence struct {
	// shown has every reveal, void or not, and judged every ruling that stands.
	shown, judged index
	wrong         record.Ranges
}

// weigh compares a reveal with the rulings so far, or a ruling with the reveals,
// and reports whether that has caught anyone new.
func (w *work) weigh(h record.Header) (news bool) {
	e := &w.evidence
	if w.manifest.Audit == 0 {
		return false
	}
	if h.Kind == record.Reveal {
		e.shown.add(h, h.Blocks)
		for _, f := range e.judged.find(h.Blocks) {
			news = w.catch(h.ID, f.id) || news
		}
	} else if h.Kind == record.Ruling && !w.plan.void(h) {
		e.judged.add(h, h.Blocks)
		for _, f := range e.shown.find(h.Blocks) {
			news = w.catch(f.id, h.ID) || news
		}
	}
	return news
}

func (w *work) catch(revealID, rulingID record.ID) (news bool) {
	reveal, ruling := w.load(w.id, revealID), w.load(w.id, rulingID)
	if reveal == nil || ruling == nil {
		return false
	}
	wrong := reveal.Outputs().Differ(ruling.Outputs())
	if len(wrong) == 0 {
		return false
	}
	w.evidence.wrong = w.evidence.wrong.Union(wrong)
	votes, _ := w.votes(reveal, false)
	for voter, blocks := range votes {
		if !w.plan.caught[voter] && len(blocks.Intersect(wrong)) > 0 {
			w.plan.caught[voter], news = true, true
		}
	}
	return news
}

// weighEvidence works out afresh who is caught.
func (pl *plan) weighEvidence(headers []record.Header) {
	clear(pl.caught)
	for _, w := range pl.rounds {
		w.evidence = evidence{}
	}
	for _, h := range headers {
		pl.work(h.Round).weigh(h)
	}
}
