package e2e

import (
	"io"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/libp2p/go-libp2p"
	dhtpb "github.com/libp2p/go-libp2p-kad-dht/pb"
	gossippb "github.com/libp2p/go-libp2p-pubsub/pb"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	"github.com/libp2p/go-msgio"
	"github.com/multiformats/go-multistream"
	"google.golang.org/protobuf/proto"

	"github.com/covey-mesh/covey/ledger/record"
)

// visitor is a bare libp2p connection to a node.
type visitor struct {
	network.Conn
	mu    sync.Mutex // guards heard
	heard map[string]bool
	asks  sync.WaitGroup
}

const unasked = "a stream that the node opened"

func (s scene) visit(n *device, secret record.Secret) *visitor {
	s.Helper()
	info, err := n.Info(s.ctx)
	check(s, err)
	target, err := peer.AddrInfoFromString(info.Addrs[0])
	check(s, err)
	key, err := crypto.UnmarshalEd25519PrivateKey(secret.Private())
	check(s, err)
	host, err := libp2p.New(libp2p.Identity(key), libp2p.NoListenAddrs, libp2p.Transport(tcp.NewTCPTransport), libp2p.DisableMetrics())
	check(s, err)
	s.Cleanup(func() { host.Close() })
	v := &visitor{heard: map[string]bool{}}
	host.Network().SetStreamHandler(func(stream network.Stream) { v.listen(unasked, stream) })
	host.Peerstore().AddAddrs(target.ID, target.Addrs, peerstore.PermanentAddrTTL)
	v.Conn, err = host.Network().DialPeer(s.ctx, target.ID)
	check(s, err)
	return v
}

// listen notes whether so much as a byte comes before the stream ends.
func (v *visitor) listen(name string, stream network.Stream) {
	defer stream.Reset()
	if _, err := io.ReadFull(stream, make([]byte, 1)); err == nil {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.heard[name] = true
	}
}

// ask sends a frame, or nothing, and listens for an answer. Being cut off is no error.
func (v *visitor) ask(s scene, protocol string, frame []byte) {
	v.asks.Go(func() {
		stream, err := v.NewStream(s.ctx)
		if err != nil || multistream.SelectProtoOrFail(protocol, stream) != nil {
			return
		}
		if frame != nil {
			_ = msgio.NewVarintWriter(stream).WriteMsg(frame)
		}
		_ = stream.CloseWrite()
		v.listen(protocol, stream)
	})
}

// answers waits until the node has answered or ended every stream.
func (v *visitor) answers() []string {
	v.asks.Wait()
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Sorted(maps.Keys(v.heard))
}

func TestStrangersGetNothing(t *testing.T) {
	s := newScene(t)
	n, _ := s.gather(1)
	s.publish(n, sums(10, 1))
	member, foreigner := s.ticket(n).Join(record.NewSecret()), record.Found(record.NewSecret(), record.NewSecret())

	// These records are a member's, so only who brings them can keep them out.
	signer := record.NewSigner(member)
	offered := signer.Sign(record.Body{Kind: record.Manifest, Data: s.manifest(sums(11, 1)).Encode()})
	gossiped := signer.Sign(record.Body{Kind: record.Manifest, Data: s.manifest(sums(12, 1)).Encode()})
	gossip, err := proto.Marshal(&gossippb.RPC{Publish: []*gossippb.Message{{Data: gossiped.Raw, Topic: new("covey/pool/1")}}})
	check(t, err)
	lookup, err := proto.Marshal(dhtpb.NewMessage(dhtpb.Message_FIND_NODE, []byte("anyone"), 0))
	check(t, err)
	askAll := func(v *visitor) {
		v.ask(s, "/covey/sync/1", record.Marshal(map[int]any{}))
		v.ask(s, "/covey/sync/1", record.Marshal(map[int]any{2: offered.ID, 5: offered.Raw}))
		v.ask(s, "/meshsub/1.1.0", gossip)
		v.ask(s, "/covey/kad/1.0.0", lookup)
		v.ask(s, "/ipfs/id/1.0.0", nil)
		v.ask(s, "/ipfs/ping/1.0.0", make([]byte, 31)) // with its length, the 32 bytes of a ping
	}
	greet := func(v *visitor, as *record.Identity) {
		v.ask(s, "/covey/hello/1", record.Marshal(map[int]any{1: as.Credential}))
	}

	silent, foreign, thief := s.visit(n, record.NewSecret()), s.visit(n, foreigner.NodeSecret), s.visit(n, record.NewSecret())
	strangers := map[string]*visitor{"no invite": silent, "another mesh's invite": foreign, "a member's credential and not its key": thief}
	for _, v := range strangers {
		askAll(v)
	}
	greet(foreign, foreigner)
	greet(thief, member)
	if info, err := n.Info(s.ctx); err != nil || info.Peers != 1 {
		t.Errorf("the node counts %d peers (%v), and has one member", info.Peers, err)
	}
	for name, v := range strangers {
		if got := v.answers(); len(got) > 0 {
			t.Errorf("a peer with %s heard from %q", name, got)
		}
	}
	s.refused(n, "no project", "status", offered.ID.String())
	s.refused(n, "no project", "status", gossiped.ID.String())

	// The same questions are sound, since a member gets answers.
	v := s.visit(n, member.NodeSecret)
	greet(v, member)
	v.answers()
	askAll(v)
	got := v.answers()
	for _, protocol := range []string{"/covey/hello/1", "/covey/sync/1", "/covey/kad/1.0.0", "/ipfs/id/1.0.0", "/ipfs/ping/1.0.0", unasked} {
		if !slices.Contains(got, protocol) {
			t.Errorf("a member heard nothing from %s", protocol)
		}
	}
	s.await(n, offered.ID.String(), arrived)
	s.await(n, gossiped.ID.String(), arrived)
}
