package mesh

import (
	"context"
	"errors"
	"slices"
	"time"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	pb "github.com/libp2p/go-libp2p-pubsub/pb"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"

	"github.com/covey-mesh/covey/ledger/record"
)

const (
	topic = "covey/pool/1"
	// gossipQueue replaces gossipsub's 32, which a burst overflows. What is
	// still dropped comes by catch-up.
	gossipQueue = 256
	// Gossipsub bounds its queues by count, so messages are kept small. A record
	// of over maxGossip goes by name: a zero, its project and its ID.
	maxGossip = 32 << 10
	nameSize  = 1 + 2*len(record.ID{})
	// maxBundle is more messages than fit a frame, unless they are nonsense.
	maxBundle = maxGossip / nameSize
)

func (m *Mesh) joinGossip() error {
	params := pubsub.DefaultGossipSubParams()
	// Keep few past messages in memory: catch-up does the repairs.
	params.HistoryLength, params.HistoryGossip = 2, 1
	gossip, err := pubsub.NewGossipSub(m.ctx, pacedHost{gossipHost{m.host}, m},
		pubsub.WithGossipSubParams(params),
		// A record carries its own signature, and is its own name.
		pubsub.WithMessageSignaturePolicy(pubsub.StrictNoSign),
		pubsub.WithNoAuthor(),
		pubsub.WithMessageIdFn(func(msg *pb.Message) string {
			id := record.Sum(msg.Data)
			return string(id[:])
		}),
		// Otherwise a new member hears nothing until gossipsub's next heartbeat.
		pubsub.WithFloodPublish(true),
		pubsub.WithMaxMessageSize(maxGossip+1024),
		pubsub.WithPeerOutboundQueueSize(gossipQueue),
		pubsub.WithValidateQueueSize(gossipQueue),
		pubsub.WithValidateThrottle(gossipQueue),
		pubsub.WithSubscriptionFilter(pubsub.NewAllowlistSubscriptionFilter(topic)),
		pubsub.WithAppSpecificRpcInspector(m.inspect),
	)
	if err != nil {
		return err
	}
	if err := gossip.RegisterTopicValidator(topic, m.validate); err != nil {
		return err
	}
	if m.topic, err = gossip.Join(topic); err != nil {
		return err
	}
	// The validator hands records to the node, so there is no subscription to read.
	_, err = m.topic.Relay()
	return err
}

// pacedHost gives gossipsub streams that are read only as fast as their senders' budgets allow.
type pacedHost struct {
	host.Host
	mesh *Mesh
}

func (h pacedHost) SetStreamHandler(id protocol.ID, handle network.StreamHandler) {
	h.Host.SetStreamHandler(id, func(s network.Stream) {
		v := h.mesh.roster.find(s.Conn().RemotePeer())
		if v == nil || !v.isMember() {
			s.Reset()
			return
		}
		ctx, cancel := context.WithCancel(v.ctx)
		defer cancel()
		t := h.mesh.tab(v)
		t.charge(pushed, perRequest)
		handle(&pacedStream{s, t, ctx, cancel})
	})
}

type pacedStream struct {
	network.Stream
	tab    *tab
	ctx    context.Context
	cancel func()
}

func (s *pacedStream) Read(p []byte) (int, error) {
	for s.tab.judge(0) >= judgedPerDevice && s.ctx.Err() == nil {
		select {
		case <-s.tab.judged:
		case <-s.ctx.Done():
		}
	}
	if err := s.tab.wait(s.ctx, pushed); err != nil {
		return 0, err
	}
	n, err := s.Stream.Read(p)
	s.tab.charge(pushed, perItem+perByte*time.Duration(n))
	return n, err
}

// Reset is how gossipsub ends the reading of a stream that another replaces.
func (s *pacedStream) Reset() error {
	s.cancel()
	return s.Stream.Reset()
}

// inspect sees each frame before gossipsub acts on it.
func (m *Mesh) inspect(from peer.ID, rpc *pubsub.RPC) error {
	t := m.tabOf(from)
	if t == nil {
		return nil
	}
	c := rpc.GetControl()
	items := len(rpc.Publish) + len(rpc.Subscriptions) + len(c.GetIhave()) + len(c.GetIwant()) + len(c.GetIdontwant()) + len(c.GetGraft()) + len(c.GetPrune())
	if t.charge(pushed, perItem*time.Duration(items)); items > maxBundle {
		t.fault()
		return errors.New("too many items")
	}
	if t.rest(pushed) > 0 {
		rpc.Publish = nil // these were read ahead
	}
	return nil
}

func (m *Mesh) validate(ctx context.Context, from peer.ID, msg *pubsub.Message) pubsub.ValidationResult {
	if from == m.host.ID() {
		m.limits.relay(len(msg.Data))
		return pubsub.ValidationAccept
	}
	v := m.roster.find(from)
	if v == nil || !v.isMember() {
		return pubsub.ValidationIgnore
	}
	t := m.tab(v)
	defer t.judge(-1)
	var verdict record.Verdict
	switch raw := msg.Data; {
	case t.judge(1) > gossipQueue/2: // which only a bundle can do
		verdict = record.Ignored
	case len(raw) == nameSize && raw[0] == 0:
		verdict = m.judgeNamed(v, record.ID(raw[1:]), record.ID(raw[1+len(record.ID{}):]))
	default:
		verdict = m.judge(ctx, v, raw)
	}
	switch verdict {
	case record.Accepted:
		m.limits.relay(len(msg.Data))
		return pubsub.ValidationAccept
	case record.Invalid:
		return pubsub.ValidationReject
	}
	return pubsub.ValidationIgnore
}

// judgeNamed fetches a record from the member that named it, and judges it.
func (m *Mesh) judgeNamed(v *visit, project, id record.ID) record.Verdict {
	t := m.tab(v)
	t.charge(pushed, perRecord)
	if _, wanted := m.Catalog.has(project); !wanted {
		return record.Ignored
	}
	if held, _ := m.Handler.Raw(project, id); held != nil {
		return record.Ignored
	}
	select {
	case t.names <- struct{}{}:
		defer func() { <-t.names }()
	default:
		signal(v.hurry)
		return record.Ignored
	}
	verdict := record.Ignored
	if m.withRecord(v.ctx, v.member, record.Ref{Project: project, ID: id}, func(raw []byte) { verdict = m.judge(v.ctx, v, raw) }) != nil {
		signal(v.hurry)
	}
	return verdict
}

// judge hands one record to the node. If it depends on others, the member that sent it has those.
func (m *Mesh) judge(ctx context.Context, v *visit, raw []byte) record.Verdict {
	t := m.tab(v)
	r, err := m.checker.Check(raw)
	if err != nil {
		t.charge(pushed, 2*perByte*time.Duration(len(raw)))
		t.fault()
		return record.Invalid
	}
	verdicts, err := m.Handler.Receive(ctx, []*record.Record{r})
	if err != nil {
		return record.Ignored
	}
	switch t.settle(pushed, r, verdicts[0]); verdicts[0] {
	case record.Invalid:
		t.fault()
	case record.Pending:
		if held, _ := m.Catalog.has(r.Project); !held {
			v.named.Store(new(r.Project))
		}
		// A revocation is relayed although its list is still on its way.
		if signal(v.hurry); r.Kind == record.Revocation {
			return record.Accepted
		}
	}
	return verdicts[0]
}

// Gossip sends a record to the mesh. Like all gossip, it may be lost. A large one must be stored first.
func (m *Mesh) Gossip(r *record.Record) {
	data := r.Raw
	if len(data) > maxGossip {
		data = slices.Concat([]byte{0}, r.Project[:], r.ID[:])
	}
	_ = m.topic.Publish(m.ctx, data)
}
