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
	done   func() // of a Call
	tab    *tab   // of a stream that is served
	waited time.Duration
	passed int
}

func newStream(raw network.Stream, member Member, done func()) *Stream {
	return &Stream{Member: member, Patience: 10 * time.Second, raw: raw, done: done}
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
	return decode(frame, v)
}

// HangUp ends a stream from Call at once, with whatever is still on its way.
func (s *Stream) HangUp() {
	s.raw.Reset()
	s.done()
}

// open opens a stream to a connected peer. It is reset when ctx ends, until stop is called.
func (m *Mesh) open(ctx context.Context, p peer.ID, id protocol.ID) (s network.Stream, stop func() bool, err error) {
	if s, err = m.newStream(ctx, p, id); err != nil {
		return nil, nil, err
	}
	return s, context.AfterFunc(ctx, func() { s.Reset() }), nil
}

// openInTurn is open, once few enough of the protocol's streams to the member are. The caller must call done, once.
func (m *Mesh) openInTurn(ctx context.Context, v *visit, name string) (s network.Stream, done func(), err error) {
	calls, _ := v.calls.LoadOrStore(name, make(chan struct{}, callsPerMember))
	turns := calls.(chan struct{})
	select {
	case turns <- struct{}{}:
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	s, stop, err := m.open(ctx, v.member.ID, protocol.ID(name))
	if err != nil {
		<-turns
		return nil, nil, err
	}
	return s, func() { stop(); <-turns }, nil
}

// Call sends a first message on a new stream, which ends with ctx. The caller must call HangUp, once.
func (m *Mesh) Call(ctx context.Context, member Member, name string, request any) (*Stream, error) {
	v := m.roster.find(member.ID)
	if v == nil || !v.isMember() {
		return nil, network.ErrNoConn
	}
	raw, done, err := m.openInTurn(ctx, v, name)
	if err != nil {
		return nil, err
	}
	s := newStream(raw, member, done)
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
	open := new(openStreams)
	m.host.SetStreamHandler(protocol.ID(name), func(raw network.Stream) {
		v, done := m.enter(raw, open)
		if v == nil {
			return
		}
		began := m.spawn(func() {
			defer raw.Close()
			defer done()
			t, s := m.tab(v), newStream(raw, v.member, nil)
			s.tab = t
			if t.charge(served, 2*perRequest); t.wait(v.ctx, served) != nil {
				return
			}
			var request Request
			if err := s.Receive(&request); err == nil {
				handle(v.ctx, s, request)
			} else if isBreach(err) {
				t.fault()
			}
		})
		if !began {
			raw.Reset()
		}
	})
}

// enter counts a member's stream among those that are open, until done is called
// or the member leaves. If it cannot be served, it is reset and there is no visit.
func (m *Mesh) enter(s network.Stream, open *openStreams) (_ *visit, done func()) {
	v := m.roster.find(s.Conn().RemotePeer())
	if v == nil || !v.isMember() {
		s.Reset()
		return nil, nil
	}
	if !open.add(v.member, 1) {
		m.tab(v).refuse()
		s.Reset()
		return nil, nil
	}
	stop := context.AfterFunc(v.ctx, func() { s.Reset() })
	return v, func() { stop(); open.add(v.member, -1) }
}

// openStreams counts the streams that one protocol is serving.
type openStreams struct {
	mu sync.Mutex
	// of has a count for each device and for each invite.
	of  map[holder]int
	all int
}

type holder struct {
	key    record.Key
	invite bool
}

// add changes the counts, unless that would pass a limit. An invite may take
// three quarters of what the others leave, so that a few cannot take all.
func (o *openStreams) add(m Member, n int) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	device, invite := holder{key: m.Node}, holder{m.Voter.Key, true}
	if n > 0 && (o.of[device] >= streamsPerMember || o.of[invite] >= 3*(streamsInAll-o.all)) {
		return false
	}
	if o.all += n; o.of == nil {
		o.of = map[holder]int{}
	}
	for _, h := range []holder{device, invite} {
		if o.of[h] += n; o.of[h] == 0 {
			delete(o.of, h)
		}
	}
	return true
}
