package mesh

import (
	"sync"
	"testing"

	"github.com/covey-mesh/covey/ledger/record"
)

// rationed starts a member that delays some records, and then another that has the given ones.
func rationed(t *testing.T, delays func(*record.Record) bool, records ...*record.Record) (late *member, source Member) {
	late = join(t, nil)
	late.mu.Lock()
	late.delays = delays
	late.mu.Unlock()
	join(t, late, records...)
	eventually(t, "they meet", late.sees(1))
	return late, late.Members()[0]
}

func TestAnEndedProjectsDelayedSealsAreNotAllFetched(t *testing.T) {
	records := []*record.Record{manifest}
	for block := range uint64(200) {
		records = append(records, signer.Sign(record.Outputs{{Block: block}}.Sealed(manifest.ID, record.Round{}, signer.Credential.Node)))
	}
	late, _ := rationed(t, func(r *record.Record) bool { return r.Kind == record.Seal }, records...)
	var offered int
	eventually(t, "a seal is offered", func() bool { _, offered = late.counts(); return offered > 1 })
	if offered > len(records)/4 {
		t.Errorf("%d of %d records were fetched", offered, len(records))
	}
	late.mu.Lock()
	late.delays = nil
	late.mu.Unlock()
	eventually(t, "all come once the ration allows", late.holds(len(records)))
}

func TestADelayedProjectIsTakenAsSoonAsThereIsRoom(t *testing.T) {
	late, source := rationed(t, func(*record.Record) bool { return true }, manifest)
	eventually(t, "it is put off", func() bool { _, offered := late.counts(); return offered > 0 && late.limits.isPutOff(manifest.ID) })
	for range 8 {
		late.limits.putOff(manifest.ID) // to the longest rest
	}
	late.mu.Lock()
	late.delays = nil
	late.mu.Unlock()
	eventually(t, "it is taken", func() bool { _ = late.CatchUpAfresh(source); return late.holds(1)() })
}

func TestAProjectThatGossipNamesComesBeforeTheHistory(t *testing.T) {
	var history []*record.Record
	for i := range 300 {
		history = append(history, signer.Sign(record.Body{Kind: record.Manifest, Data: []byte{byte(i), byte(i >> 8)}}))
	}
	late, place := join(t, nil), 0
	// Nothing is received until the lock is released.
	late.mu.Lock()
	unlock := sync.OnceFunc(late.mu.Unlock)
	defer unlock()
	late.delays = func(r *record.Record) bool {
		if r.ID == manifest.ID {
			place = len(late.records)
		}
		return false
	}
	source := join(t, late, append(history, manifest)...)
	eventually(t, "they meet", late.sees(1))
	late.roster.find(source.host.ID()).named.Store(&manifest.ID)
	unlock()
	if eventually(t, "it has them all", late.holds(len(history)+1)); place > 1 {
		t.Errorf("%d projects came before it", place)
	}
}
