package mesh

import (
	"context"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	pb "github.com/libp2p/go-libp2p-pubsub/pb"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/covey-mesh/covey/ledger/record"
)

const (
	topic = "covey/pool/1"
	// gossipQueue replaces gossipsub's 32, which a burst overflows. What is
	// still dropped comes by catch-up.
	gossipQueue = 256
)

func (m *Mesh) joinGossip() error {
	params := pubsub.DefaultGossipSubParams()
	// Keep few past messages in memory: catch-up does the repairs.
	params.HistoryLength, params.HistoryGossip = 2, 1
	gossip, err := pubsub.NewGossipSub(m.ctx, m.host,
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
		pubsub.WithMaxMessageSize(record.MaxBytes+1024),
		pubsub.WithPeerOutboundQueueSize(gossipQueue),
		pubsub.WithValidateQueueSize(gossipQueue),
		pubsub.WithValidateThrottle(gossipQueue),
		pubsub.WithSubscriptionFilter(pubsub.NewAllowlistSubscriptionFilter(topic)),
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

func (m *Mesh) validate(ctx context.Context, from peer.ID, msg *pubsub.Message) pubsub.ValidationResult {
	if from == m.host.ID() {
		return pubsub.ValidationAccept
	}
	switch m.judge(ctx, from, msg.Data) {
	case record.Accepted:
		return pubsub.ValidationAccept
	case record.Invalid:
		return pubsub.ValidationReject
	}
	return pubsub.ValidationIgnore
}

// judge hands one record to the node. If it depends on others, the peer that
// sent it has those.
func (m *Mesh) judge(ctx context.Context, from peer.ID, raw []byte) record.Verdict {
	r, err := m.checker.Check(raw)
	if err != nil {
		return record.Invalid
	}
	verdicts, err := m.Handler.Receive(ctx, []*record.Record{r})
	if err != nil {
		return record.Ignored
	}
	if v := m.roster.find(from); v != nil && verdicts[0] == record.Pending {
		signal(v.hurry)
	}
	return verdicts[0]
}

// Gossip sends a record to the mesh. Like all gossip, it may be lost.
func (m *Mesh) Gossip(r *record.Record) { _ = m.topic.Publish(m.ctx, r.Raw) }
