package record

import (
	"crypto/ed25519"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ipfs/go-cid"
	"github.com/multiformats/go-multihash"
)

var (
	founder = Found(Secret{1}, Secret{2})
	ticket  = must(founder.Invite(Secret{3}, Member, "ann"))
	ann     = NewSigner(ticket.Join(Secret{4}))
	some    = Outputs{{Block: 2, Data: []byte("two")}, {Block: 3, Data: []byte("three")}, {Block: 9, Data: nil}}
)

func TestIDIsTheCIDOfTheBytes(t *testing.T) {
	want := must(cid.Prefix{Version: 1, Codec: cid.Raw, MhType: multihash.SHA2_256, MhLength: -1}.Sum([]byte("x")))
	id, ok := ParseID(want.String())
	if !ok || id != Sum([]byte("x")) || id.String() != want.String() {
		t.Errorf("got %s, want %s", id, want)
	}
	for _, text := range []string{"", "survey", want.String()[:30], cid.NewCidV1(cid.DagCBOR, want.Hash()).String()} {
		if _, ok := ParseID(text); ok {
			t.Errorf("%q is taken for an ID", text)
		}
	}
}

// Stored records must verify for ever, so their bytes are pinned.
func TestFormatIsStable(t *testing.T) {
	seal := ann.Sign(some.Sealed(ID{5}, Round{}, ann.Credential.Node))
	reveal := some.Revealed(Reveal, ID{5})
	reveal.Cites, reveal.Computed = []ID{seal.ID}, 3
	if got := ann.Sign(reveal).ID.String(); got != "bafkreicj526ihd6qeweznwzy2xyfiwr7uyei4ueumiq5jqckekoe6ff7sa" {
		t.Errorf("a reveal's bytes have changed: %s", got)
	}
}

func TestAnyChangedByteIsRefused(t *testing.T) {
	checker, r := NewChecker(founder.Mesh), ann.Sign(some.Revealed(Reveal, ID{5}))
	if got, err := checker.Check(r.Raw); err != nil || got.ID != r.ID || len(got.Outputs()) != 3 || len(got.Outputs().Differ(some)) > 0 {
		t.Fatalf("got %+v, %v", got, err)
	}
	for i := range r.Raw {
		changed := slices.Clone(r.Raw)
		changed[i] ^= 1
		for _, raw := range [][]byte{changed, r.Raw[:i]} {
			if _, err := checker.Check(raw); err == nil {
				t.Fatalf("a change at byte %d passes", i)
			}
		}
	}
}

func TestMisshapenRecordsAreRefused(t *testing.T) {
	for name, b := range map[string]Body{
		"unknown kind":      {Kind: 99},
		"too few seals":     {Kind: Seal, Blocks: Span(0, 2), Data: make([]byte, sealSize)},
		"no blocks":         {Kind: Reveal},
		"too many blocks":   {Kind: Reveal, Blocks: Span(0, MaxBlocks+1), Sizes: make([]uint32, MaxBlocks+1)},
		"sizes beyond data": {Kind: Reveal, Blocks: Span(0, 1), Sizes: []uint32{9}},
		"backward range":    {Kind: Lease, Blocks: Ranges{{From: 2, To: 1}}},
		"ranges unordered":  {Kind: Lease, Blocks: Ranges{{From: 5, To: 6}, {From: 1, To: 2}}},
		"endless lease":     {Kind: Lease, Terms: Terms{Duration: MaxLease + 1}},
		"terminal codes":    {Kind: Halt, Reason: "\x1b[2J"},
		"too large":         {Kind: Manifest, Data: make([]byte, MaxBytes)},
	} {
		if _, err := NewChecker(founder.Mesh).Check(ann.Sign(b).Raw); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}

func TestOnlyInvitedAuthorsPass(t *testing.T) {
	steward := must(founder.Invite(Secret{6}, Steward, "")).Join(Secret{7})
	byMember := Invite{Key: Secret{8}.Key(), Role: Member}
	byMember.Signature = ed25519.Sign(ann.VoterSecret.Private(), byMember.message(founder.Mesh))
	promoted, borrowed := *ticket, *ann.Identity
	promoted.Chain = slices.Clone(ticket.Chain)
	promoted.Chain[0].Role = Steward
	borrowed.NodeSecret = Secret{9}

	checker := NewChecker(founder.Mesh)
	for name, c := range map[string]struct {
		id     *Identity
		passes bool
	}{
		"the founder":          {founder, true},
		"a member":             {ann.Identity, true},
		"a steward's guest":    {must(steward.Invite(Secret{8}, Member, "")).Join(Secret{9}), true},
		"another mesh":         {Found(Secret{8}, Secret{9}), false},
		"a member's guest":     {(&Ticket{Mesh: founder.Mesh, Chain: Chain{ticket.Chain[0], byMember}, Secret: Secret{8}}).Join(Secret{9}), false},
		"a self-made steward":  {promoted.Join(Secret{9}), false},
		"a chain with no key":  {(&Ticket{Mesh: founder.Mesh, Chain: ticket.Chain, Secret: Secret{8}}).Join(Secret{9}), false},
		"another's credential": {&borrowed, false},
	} {
		if _, err := checker.Check(NewSigner(c.id).Sign(Body{Kind: Cancel}).Raw); (err == nil) != c.passes {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := ann.Invite(Secret{8}, Member, ""); err == nil {
		t.Error("a member made a ticket")
	}
}

func TestSealOpensOnlyForItsOutputBlockProjectAndNode(t *testing.T) {
	body := some.Sealed(ID{5}, Round{}, ann.Credential.Node)
	wrong := Outputs{{Block: 2, Data: []byte("three")}, some[1], {Block: 4, Data: nil}}
	if got := some.Open(ann.Sign(body)); !slices.Equal(got, some.Blocks()) {
		t.Errorf("its own outputs open %v", got)
	}
	if got := wrong.Open(ann.Sign(body)); !slices.Equal(got, Span(3, 4)) {
		t.Errorf("other outputs open %v", got)
	}
	copied := NewSigner(founder).Sign(body)
	body.Project = ID{6}
	if a, b := some.Open(copied), some.Open(ann.Sign(body)); len(a)+len(b) > 0 {
		t.Errorf("a copy opens %v, and in another project %v", a, b)
	}
}

func TestTicketSurvivesMailButNotDamage(t *testing.T) {
	text := ticket.Text()
	for _, sent := range []string{text, " " + text[:70] + "\r\n" + text[70:] + "\n", strings.ToUpper(text)} {
		if got, err := ParseTicket(sent); err != nil || got.Text() != text {
			t.Errorf("%q: %v", sent, err)
		}
	}
	for i := len(ticketPrefix); i < len(text); i++ {
		typo := "a"
		if text[i] == 'a' {
			typo = "b"
		}
		for _, damaged := range []string{text[:i], text[:i] + typo + text[i+1:]} {
			if _, err := ParseTicket(damaged); err == nil || !strings.Contains(err.Error(), "damaged") {
				t.Fatalf("damage at %d: %v", i, err)
			}
		}
	}
	if printed := fmt.Sprintf("%v %x", ticket.Secret, ticket.Secret); printed != "(secret) (secret)" {
		t.Errorf("a secret prints as %s", printed)
	}
}
