package mesh

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
)

// gossipHost gives gossipsub streams that outlast a connection, for as long as
// the member has another. When gossipsub sees its stream end, it forgets the
// subscription that the member may just have sent on the new connection, and the
// fifth time it gives up. Either way the member would hear no more gossip.
type gossipHost struct{ host.Host }

func (h gossipHost) NewStream(ctx context.Context, p peer.ID, ids ...protocol.ID) (network.Stream, error) {
	ctx = network.WithNoDial(ctx, "members only")
	s, err := h.Host.NewStream(ctx, p, ids...)
	if err != nil && h.Network().Connectedness(p) == network.Connected { // a dead connection has just been replaced
		s, err = h.Host.NewStream(ctx, p, ids...)
	}
	if err != nil {
		return nil, err
	}
	l := &lasting{Stream: s, host: h.Host, current: s}
	l.ctx, l.end = context.WithCancel(ctx)
	l.stop = context.AfterFunc(l.ctx, func() { s.Reset() })
	return l, nil
}

// reopenRest is the least time between reopenings of a stream, after the first.
const reopenRest = time.Second

// lasting is a stream of gossip. Each write is one message, and the first is the subscription.
type lasting struct {
	network.Stream // the first, which names the peer and the protocol
	host           host.Host
	ctx            context.Context
	end            context.CancelFunc

	mu           sync.Mutex // guards the rest, and is held while writing or reopening
	current      network.Stream
	stop         func() bool
	subscription []byte
}

// Write drops a message that cannot be sent, as gossip may. Read then reopens the stream.
func (l *lasting) Write(message []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.subscription == nil {
		l.subscription = slices.Clone(message)
	}
	l.send(message)
	return len(message), l.ctx.Err()
}

func (l *lasting) send(message []byte) {
	_ = l.current.SetWriteDeadline(time.Now().Add(frameTimeout))
	if _, err := l.current.Write(message); err != nil {
		l.current.Reset()
	}
}

// Read is how gossipsub waits for the stream's end, since nothing comes the other way.
func (l *lasting) Read(p []byte) (int, error) {
	for reopened := (time.Time{}); ; reopened = time.Now() {
		_, _ = l.current.Read(p) // only this goroutine changes current
		l.current.Reset()
		if err := l.reopen(time.Until(reopened.Add(reopenRest))); err != nil {
			return 0, err
		}
	}
}

func (l *lasting) reopen(after time.Duration) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stop()
	select {
	case <-l.ctx.Done():
		return l.ctx.Err()
	case <-time.After(after):
	}
	s, err := l.host.NewStream(l.ctx, l.Conn().RemotePeer(), l.Protocol())
	if err != nil {
		return err
	}
	l.current, l.stop = s, context.AfterFunc(l.ctx, func() { s.Reset() })
	if l.subscription != nil {
		l.send(l.subscription)
	}
	return nil
}

func (l *lasting) SetWriteDeadline(time.Time) error { return nil }
func (l *lasting) Reset() error                     { l.end(); return nil }
func (l *lasting) Close() error                     { return l.Reset() }
