package mesh

import (
	"context"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/covey-mesh/covey/ledger/record"
)

const testProtocol = "/covey/test/1"

// pair returns a server of the test protocol, and a member that is connected to it.
func pair(t *testing.T, handle func(context.Context, *Stream, int)) (server, client *member) {
	server = join(t, nil)
	Serve(server.Mesh, testProtocol, handle)
	client = join(t, server)
	eventually(t, "they meet", client.sees(1))
	return server, client
}

func TestAStreamKnowsItsVoterAndShutsOutStrangers(t *testing.T) {
	t.Parallel()
	var served atomic.Int64
	server, client := pair(t, func(_ context.Context, s *Stream, _ int) { served.Add(1); s.Send(s.Member.Voter.Key) })
	s, err := client.Call(t.Context(), client.Members()[0], testProtocol, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer s.HangUp()
	var voter record.Key
	if err := s.Receive(&voter); err != nil || voter != client.Identity.Voter().Key {
		t.Errorf("taken for %v: %v", voter, err)
	}

	stranger := start(t, Config{Identity: record.Found(record.NewSecret(), record.NewSecret()), Addresses: loopback})
	stranger.dial(byPeer(server.Addrs())[0])
	if _, err := stranger.Call(t.Context(), client.Members()[0], testProtocol, 0); err == nil || served.Load() != 1 {
		t.Error("a stranger was served")
	}
}

func TestStreamsAreBoundedAndEndWithTheMesh(t *testing.T) {
	t.Parallel()
	var open atomic.Int64
	server, client := pair(t, func(ctx context.Context, _ *Stream, _ int) { open.Add(1); <-ctx.Done(); open.Add(-1) })
	var last *Stream
	for i := range streamsPerMember + 1 {
		eventually(t, "the streams so far are served", func() bool { return open.Load() == int64(i) })
		raw, _, err := client.open(t.Context(), server.host.ID(), testProtocol)
		if err != nil {
			t.Fatal(err)
		}
		last = newStream(raw, Member{}, nil)
		last.Send(0)
	}
	if err := last.Receive(new(int)); !errors.Is(err, network.ErrReset) {
		t.Errorf("one stream too many got %v", err)
	}
	if server.Close(); open.Load() != 0 {
		t.Errorf("%d handlers outlived Close", open.Load())
	}
}

func TestCallsBeyondTheBoundWaitTheirTurn(t *testing.T) {
	t.Parallel()
	_, client := pair(t, func(_ context.Context, s *Stream, n int) { s.Send(n) })
	answers := make(chan error)
	for i := range 4 * streamsPerMember {
		go func() {
			s, err := client.Call(t.Context(), client.Members()[0], testProtocol, i)
			if err == nil {
				err = s.Receive(new(int))
				s.HangUp()
			}
			answers <- err
		}()
	}
	for range 4 * streamsPerMember {
		if err := <-answers; err != nil {
			t.Error(err)
		}
	}
}

func TestATrickleRunsOutOfPatience(t *testing.T) {
	t.Parallel()
	_, client := pair(t, func(_ context.Context, s *Stream, _ int) {
		for range time.Tick(5 * time.Millisecond) {
			if _, err := s.Write([]byte{0}); err != nil {
				return
			}
		}
	})
	s, err := client.Call(t.Context(), client.Members()[0], testProtocol, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer s.HangUp()
	s.Patience = 200 * time.Millisecond
	if _, err := io.CopyN(io.Discard, s, stride); !os.IsTimeout(err) {
		t.Errorf("got %v", err)
	}
}
