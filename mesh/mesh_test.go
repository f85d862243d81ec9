package mesh

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/covey-mesh/covey/ledger/record"
)

var (
	founder  = record.Found(record.Secret{1}, record.Secret{2})
	signer   = record.NewSigner(founder)
	manifest = signer.Sign(record.Body{Kind: record.Manifest})
	loopback = Addresses{Listen: []ma.Multiaddr{ma.StringCast("/ip4/127.0.0.1/tcp/0")}}
)

func reveal(block uint64) *record.Record {
	return signer.Sign(record.Outputs{{Block: block}}.Revealed(record.Reveal, manifest.ID))
}

// member is a real mesh with a handler that keeps every record in memory.
type member struct {
	*Mesh
	catalog *Catalog

	mu      sync.Mutex
	records map[record.ID]*record.Record
	offered int // records handed over, repeats included
	memory  Memory
	// delays, if set, says which new records are beyond a ration.
	delays func(*record.Record) bool
}

func (m *member) Receive(_ context.Context, records []*record.Record) (verdicts []record.Verdict, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range records {
		m.offered++
		verdict := record.Accepted
		if m.records[r.ID] != nil {
			verdict = record.Ignored
		} else if r.Kind != record.Manifest && m.records[r.Project] == nil {
			verdict = record.Pending
		} else if m.delays != nil && m.delays(r) {
			verdict = record.Delayed
		} else {
			m.records[r.ID] = r
			m.catalog.Add(r.Project, record.Header{ID: r.ID, Kind: r.Kind, Blocks: r.Blocks})
		}
		verdicts = append(verdicts, verdict)
	}
	return verdicts, nil
}

func (m *member) Raw(_, id record.ID) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r := m.records[id]; r != nil {
		return r.Raw, nil
	}
	return nil, nil
}

func (m *member) Remember(memory Memory) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.memory = memory
}

func (*member) Joined(Member)              {}
func (*member) Left(Member)                {}
func (*member) CatchingUp(record.ID, bool) {}
func (*member) Ended(record.ID) bool       { return true }
func (*member) Busy() bool                 { return true }

func (m *member) keep(records ...*record.Record) { m.Receive(context.Background(), records) }

func (m *member) counts() (held, offered int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.records), m.offered
}

func (m *member) holds(n int) func() bool {
	return func() bool { held, _ := m.counts(); return held == n }
}

func (m *member) sees(n int) func() bool { return func() bool { return len(m.Members()) == n } }

func invited() *record.Identity {
	ticket, _ := founder.Invite(record.NewSecret(), record.Member, "")
	return ticket.Join(record.NewSecret())
}

func start(t *testing.T, c Config, records ...*record.Record) *member {
	t.Helper()
	m := &member{catalog: NewCatalog(), records: map[record.ID]*record.Record{}}
	m.keep(records...)
	c.Catalog, c.Handler = m.catalog, m
	var err error
	if m.Mesh, err = New(c); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.Close() })
	if err := m.Start(); err != nil {
		t.Fatal(err)
	}
	return m
}

// join starts a member on loopback that knows only the given ones.
func join(t *testing.T, known *member, records ...*record.Record) *member {
	t.Helper()
	c := Config{Identity: invited(), Addresses: loopback}
	if known != nil {
		c.Peers = known.Addrs()
	}
	return start(t, c, records...)
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !condition(); <-time.After(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

func TestOneAddressFindsEveryone(t *testing.T) {
	t.Parallel()
	all := []*member{join(t, nil)}
	for range 6 {
		all = append(all, join(t, all[len(all)-1]))
	}
	for _, m := range all {
		eventually(t, "everyone is connected", m.sees(len(all)-1))
	}
}

func TestRestartKeepsPortsAndPeers(t *testing.T) {
	t.Parallel()
	quic := Addresses{Listen: []ma.Multiaddr{ma.StringCast("/ip4/127.0.0.1/udp/0/quic-v1")}}
	a := start(t, Config{Identity: invited(), Addresses: quic})
	b := start(t, Config{Identity: invited(), Addresses: Addresses{Listen: quic.Listen, Peers: a.Addrs()}})
	for _, m := range []*member{a, b} {
		eventually(t, "the peer is remembered", func() bool {
			m.mu.Lock()
			defer m.mu.Unlock()
			return len(m.memory.Peers) > 0
		})
	}
	a.Close()
	b.Close()
	start(t, Config{Identity: a.Identity, Addresses: quic, Memory: a.memory})
	eventually(t, "they meet again", start(t, Config{Identity: b.Identity, Addresses: quic, Memory: b.memory}).sees(1))
}

func TestCatchUpFetchesOnlyTheDifference(t *testing.T) {
	t.Parallel()
	const total = 5000
	all := []*record.Record{manifest}
	for block := range uint64(total - 1) {
		all = append(all, reveal(block))
	}
	a := join(t, nil, all...)
	most := slices.DeleteFunc(slices.Clone(all), func(r *record.Record) bool { return r.Blocks.End()%1000 == 7 })
	b := join(t, a, most...)
	eventually(t, "the gaps are filled", b.holds(total))
	if _, offered := b.counts(); offered != total {
		t.Errorf("fetched %d records to fill %d gaps", offered-len(most), total-len(most))
	}

	late := join(t, a)
	eventually(t, "a newcomer has everything", late.holds(total))
	if _, offered := late.counts(); offered > total*3/2 {
		t.Errorf("fetched %d records of %d from two members", offered, total)
	}

	a.keep(reveal(total)) // as if gossip had dropped it
	eventually(t, "the timer repairs a loss", late.holds(total+1))
}

func TestComparisonGrowsWithTheDifferenceNotTheHistory(t *testing.T) {
	t.Parallel()
	cost := func(history int) (bytes int) {
		var theirs places
		for i := range history {
			theirs = append(theirs, placeOf(record.Header{Kind: record.Reveal, Blocks: record.Span(uint64(i), uint64(i+1))}))
		}
		ours, found := slices.Delete(slices.Clone(theirs), history/3, history/3+1), false
		for open := []span{span{To: place{0xff}}.of(ours)}; len(open) > 0; open = open[1:] {
			var a answer
			a.compare(open[0], theirs.within(open[0]))
			bytes, found = bytes+len(record.Marshal(a)), found || slices.Contains(a.Places, theirs[history/3])
			for _, part := range a.Parts {
				if s := part.of(ours); s != part {
					open = append(open, s)
				}
			}
		}
		if !found {
			t.Errorf("the difference was not found among %d", history)
		}
		return bytes
	}
	if small, large := cost(2000), cost(200_000); large > 3*small {
		t.Errorf("one missing record costs %d bytes among 2,000 and %d among 200,000", small, large)
	}
}

func TestDeliverSaysWhetherASecondNodeHoldsIt(t *testing.T) {
	t.Parallel()
	a := join(t, nil)
	if a.Deliver(t.Context(), manifest) == nil {
		t.Error("delivered to nobody")
	}
	b := join(t, a)
	eventually(t, "they meet", a.sees(1))
	if err := a.Deliver(t.Context(), manifest); err != nil || !b.holds(1)() {
		t.Errorf("not delivered: %v", err)
	}
}

func TestAnotherMeshIsTurnedAway(t *testing.T) {
	t.Parallel()
	a := join(t, nil, manifest)
	stranger := start(t, Config{Identity: record.Found(record.NewSecret(), record.NewSecret()), Addresses: loopback})
	if stranger.dial(byPeer(a.Addrs())[0]) || a.dial(byPeer(stranger.Addrs())[0]) || !a.sees(0)() || !stranger.holds(0)() {
		t.Error("a stranger was admitted")
	}
}

func TestLoopbackNodeDialsNothingElse(t *testing.T) {
	t.Parallel()
	for text, allowed := range map[string]bool{"/ip4/127.0.0.1/tcp/1": true, "/ip6/::1/udp/1/quic-v1": true, "/ip4/192.0.2.1/tcp/1": false, "/dns4/example.org/tcp/1": false} {
		if got := (gater{loopbackOnly: true}).InterceptAddrDial(peer.ID(""), ma.StringCast(text)); got != allowed {
			t.Errorf("%s: allowed is %v", text, got)
		}
	}
	mixed := Addresses{Listen: append(slices.Clone(loopback.Listen), ma.StringCast("/ip4/0.0.0.0/tcp/0"))}
	if !loopback.loopbackOnly() || mixed.loopbackOnly() || (Addresses{}).loopbackOnly() {
		t.Error("loopbackOnly is wrong")
	}
}
