package mesh

import (
	"testing"

	"github.com/covey-mesh/covey/ledger/record"
)

func revocationOf(id *record.Identity) *record.Record {
	return signer.Sign(record.Body{Kind: record.Revocation, Project: record.Members, Revoked: &record.Revoked{Invite: id.Credential.Chain.Path()}})
}

func TestARevokedDeviceIsToldWhoeverDials(t *testing.T) {
	t.Parallel()
	for _, dialled := range []bool{false, true} {
		keeper, revoked := join(t, nil, manifest), join(t, nil)
		keeper.Bar(revocationOf(revoked.Identity))
		from, to := revoked, keeper
		if dialled {
			from, to = to, from
		}
		from.dial(byPeer(to.Addrs())[0])
		eventually(t, "it leaves", func() bool { return revoked.shuns(keeper.host.ID()) && revoked.sees(0)() })
		revoked.mu.Lock()
		if revoked.records[manifest.ID] != nil || !keeper.sees(0)() || !keeper.shuns(revoked.host.ID()) {
			t.Errorf("dialled %v: it was let in, or will be dialled again", dialled)
		}
		revoked.mu.Unlock()
	}
}

func TestARefusalNeedsProof(t *testing.T) {
	t.Parallel()
	m := join(t, nil)
	own := revocationOf(m.Identity)
	foreign := record.NewSigner(record.Found(record.NewSecret(), record.NewSecret())).Sign(own.Body)
	sibling := record.NewSigner(invited()).Sign(own.Body)
	for name, raw := range map[string][]byte{
		"nothing": {}, "a manifest": manifest.Raw, "another's": revocationOf(invited()).Raw, "another mesh's": foreign.Raw, "a sibling's": sibling.Raw,
	} {
		if m.refused(raw) != errBadHello || m.door.shut.Load() {
			t.Errorf("%s was believed", name)
		}
	}
	if m.refused(own.Raw) != errRevoked || !m.door.shut.Load() {
		t.Error("its own revocation was not believed")
	}
}
