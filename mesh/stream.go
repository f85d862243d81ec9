package mesh

import (
	"context"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-msgio"

	"github.com/covey-mesh/covey/ledger/record"
)

const (
	// A protocol serves so many streams at once, of one member and of all.
	streamsPerMember, streamsInAll = 48, 256
	// Calls to one member wait their turn well below that, since it counts ended streams a little longer.
	callsPerMember = streamsPerMember / 2
	// maxMessage bounds what Send sends.
	maxMessage = 64 << 10
	// stride is the bytes that must pass in each span of a Stream's Patience.
	stride = 16 << 10
)

// Stream carries CBOR messages and plain bytes to and from a member.
type Stream struct {
	// Member is the other end, as its connection has proved.
	Member Member
	// Patience is how long reads wait, in all, for a message or for 16 KiB. So a
	// member that trickles fails like one that stalls.
	Patience time.Duration

	raw    network.Stream
	stop   func() bool
	turns  chan struct{} // of a Call
	waited time.Duration
	passed int
}

func newStream(raw network.Stream, member Member, stop func() bool) *Stream {
	return &Stream{Member: member, Patience: 10 * time.Second, raw: raw, stop: stop}
}

func (s *Stream) Read(p []byte) (int, error) {
	start := time.Now()
	if err := s.raw.SetReadDeadline(start.Add(s.Patience - s.waited)); err != nil {
		return 0, err
	}
	n, err := s.raw.Read(p)
	if s.waited, s.passed = s.waited+time.Since(start), s.passed+n; s.passed >= stride {
		s.waited, s.passed = 0, 0
	}
	return n, err
}

// Write gives up if p, which should be at most 256 KiB, takes a minute.
func (s *Stream) Write(p []byte) (int, error) {
	if err := s.raw.SetWriteDeadline(time.Now().Add(frameTimeout)); err != nil {
		return 0, err
	}
	return s.raw.Write(p)
}

// Send writes one message.
func (s *Stream) Send(v any) error { return msgio.NewVarintWriter(s).WriteMsg(record.Marshal(v)) }

// Receive reads one message, and nothing after it.
func (s *Stream) Receive(v any) error {
	s.waited, s.passed = 0, 0
	frame, err := msgio.NewVarintReaderSize(s, maxMessage).ReadMsg()
	if err != nil {
		return err
	}
	return record.Unmarshal(frame, v)
}

// HangUp ends a stream from Call at once, with whatever is still on its way.
func (s *Stream) HangUp() {
	s.stop()
	s.raw.Reset()
	<-s.turns
}

// open opens a stream to a connected peer. It is reset when ctx ends, until stop is called.
func (m *Mesh) open(ctx context.Context, p peer.ID, id protocol.ID) (s network.Stream, stop func() bool, err error) {
	if s, err = m.host.NewStream(network.WithNoDial(ctx, "members only"), p, id); err != nil {
		return nil, nil, err
	}
	return s, context.AfterFunc(ctx, func() { s.Reset() }), nil
}

// Call sends a first message on a new stream, which ends with ctx. The caller must call HangUp, once.
func (m *Mesh) Call(ctx context.Context, member Member, name string, request any) (*Stream, error) {
	v := m.roster.find(member.ID)
	if v == nil {
		return nil, network.ErrNoConn
	}
	calls, _ := v.calls.LoadOrStore(name, make(chan struct{}, callsPerMember))
	turns := calls.(chan struct{})
	select {
	case turns <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	raw, stop, err := m.open(ctx, member.ID, protocol.ID(name))
	if err != nil {
		<-turns
		return nil, err
	}
	s := newStream(raw, member, stop)
	s.turns = turns
	if err := s.Send(request); err != nil {
		s.HangUp()
		return nil, err
	}
	return s, nil
}

// Serve hands each stream of a protocol to handle, with the first message from
// Call. The context ends when the member leaves, and Close waits for handle.
// Serve must be called before Start.
func Serve[Request any](m *Mesh, name string, handle func(context.Context, *Stream, Request)) {
	open := &openStreams{of: map[peer.ID]int{}}
	m.host.SetStreamHandler(protocol.ID(name), func(raw network.Stream) {
		p := raw.Conn().RemotePeer()
		v := m.roster.find(p)
		if v == nil || !v.isMember() || !open.add(p, 1) {
			raw.Reset()
			return
		}
		served := m.spawn(func() {
			defer raw.Close()
			defer open.add(p, -1)
			s := newStream(raw, v.member, context.AfterFunc(v.ctx, func() { raw.Reset() }))
			defer s.stop()
			var request Request
			if s.Receive(&request) == nil {
				handle(v.ctx, s, request)
			}
		})
		if !served {
			raw.Reset()
		}
	})
}

// openStreams counts the streams that one protocol is serving.
type openStreams struct {
	mu  sync.Mutex
	of  map[peer.ID]int
	all int
}

// add changes the counts, unless that would pass a limit.
func (o *openStreams) add(p peer.ID, n int) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.of[p]+n > streamsPerMember || o.all+n > streamsInAll {
		return false
	}
	o.all += n
	if o.of[p] += n; o.of[p] == 0 {
		delete(o.of, p)
	}
	return true
}
