// Package testmesh gives tests real hosts on loopback, each with a real ledger.
package testmesh

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	ma "github.com/multiformats/go-multiaddr"

	"github.com/covey-mesh/covey/ledger"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
)

var (
	founder  = record.Found(record.Secret{1}, record.Secret{2})
	manifest = record.NewSigner(founder).Sign(record.Body{Kind: record.Manifest})
	// Project is in every device's ledger.
	Project = manifest.ID
)

// Invite makes a new voter's ticket.
func Invite() *record.Ticket {
	ticket, _ := founder.Invite(record.NewSecret(), record.Member, "")
	return ticket
}

// Device is a mesh and a ledger.
type Device struct {
	*mesh.Mesh
	Ledger *ledger.Ledger
	Dir    string
	// Close stops the device before the test ends.
	Close func()
}

// New makes a device of a voter. It is not yet started.
func New(t testing.TB, ticket *record.Ticket) *Device {
	return open(t, ticket.Join(record.NewSecret()), t.TempDir())
}

// Again closes a device, and makes it anew from its folder.
func (d *Device) Again(t testing.TB) *Device {
	d.Close()
	return open(t, d.Identity, d.Dir)
}

func open(t testing.TB, id *record.Identity, dir string) *Device {
	l, err := ledger.Open(dir)
	Check(t, err)
	Check(t, l.Append([]record.Entry{{Record: manifest}}, nil))
	loopback := mesh.Addresses{Listen: []ma.Multiaddr{ma.StringCast("/ip4/127.0.0.1/tcp/0")}}
	m, err := mesh.New(mesh.Config{Identity: id, Addresses: loopback, Catalog: mesh.NewCatalog(), Handler: noRecords{}})
	Check(t, err)
	d := &Device{m, l, dir, sync.OnceFunc(func() { m.Close(); l.Close() })}
	t.Cleanup(d.Close)
	return d
}

// Join starts the device, and returns once it is connected to the others.
func (d *Device) Join(t testing.TB, others ...*Device) {
	for _, other := range others {
		d.Peers = append(d.Peers, other.Addrs()...)
	}
	Check(t, d.Start())
	for _, other := range others {
		Eventually(t, "they meet", func() bool { return d.Sees(other) && other.Sees(d) })
	}
}

// Sees reports whether another device is connected.
func (d *Device) Sees(other *Device) bool {
	return slices.ContainsFunc(d.Members(), func(m mesh.Member) bool { return m.Node == other.Identity.Credential.Node })
}

// Member returns the device as others see it.
func (d *Device) Member() mesh.Member {
	node := d.Identity.Credential.Node
	return mesh.Member{ID: mesh.PeerID(node), Node: node, Voter: d.Identity.Voter()}
}

// LeaveRoom takes all but about some bytes of the ledger's room.
func (d *Device) LeaveRoom(t testing.TB, bytes int64) {
	Eventually(t, "the room is taken", func() bool {
		_, err := d.Ledger.Reserve(d.Ledger.Room() - bytes)
		return err == nil
	})
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits for a condition.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); <-time.After(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

// Noise returns bytes that depend only on the seed.
func Noise(seed, size int) []byte {
	data := make([]byte, size)
	rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(data)
	return data
}

type noRecords struct{}

func (noRecords) Receive(_ context.Context, records []*record.Record) ([]record.Verdict, error) {
	return make([]record.Verdict, len(records)), nil
}
func (noRecords) Raw(_, _ record.ID) ([]byte, error) { return nil, nil }
func (noRecords) Joined(mesh.Member)                 {}
func (noRecords) Left(mesh.Member)                   {}
func (noRecords) CatchingUp(record.ID, bool)         {}
func (noRecords) Busy() bool                         { return false }
func (noRecords) Ended(record.ID) bool               { return false }
func (noRecords) Remember(mesh.Memory)               {}
