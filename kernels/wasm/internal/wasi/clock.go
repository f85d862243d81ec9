package wasi

import (
	"crypto/sha256"
	"math"
	"math/rand/v2"
)

const (
	// tick is how far each reading moves the clock, so that a wait in a loop ends.
	tick = 1000
	// epoch is 2000-01-01T00:00:00Z.
	epoch = 946684800e9
	// endOfTime keeps every reading within an int64.
	endOfTime = math.MaxInt64 - epoch

	realTime = 0
)

func (s *System) advance(by uint64) { s.Clock += min(by, endOfTime-s.Clock) }

func (s *System) reading(clock uint32) uint64 {
	if clock == realTime {
		return epoch + s.Clock
	}
	return s.Clock
}

func (s *System) time(a args) errno {
	s.advance(tick)
	return s.put64(a.u32(2), s.reading(a.u32(0)))
}

// poll finds every file ready. If it waits for none, the clock jumps to the first timeout.
func (s *System) poll(a args) errno {
	const subscriptionSize, eventSize, onClock, absolute, most = 48, 32, 0, 1, 4 * maxOpen
	n := uint64(a.u32(2))
	if n == 0 || n > most {
		return invalid
	}
	subscriptions, events := s.bytes(a.u32(0), n*subscriptionSize), s.bytes(a.u32(1), n*eventSize)
	wait := func(i uint64) uint64 {
		sub := subscriptions[i*subscriptionSize:]
		if sub[8] != onClock {
			return 0
		}
		timeout := le.Uint64(sub[24:])
		if sub[40]&absolute != 0 {
			timeout -= min(timeout, s.reading(le.Uint32(sub[16:])))
		}
		return timeout
	}
	shortest := uint64(math.MaxUint64)
	for i := range n {
		shortest = min(shortest, wait(i))
	}
	count := 0
	for i := range n {
		if wait(i) == shortest {
			var event [eventSize]byte
			copy(event[:8], subscriptions[i*subscriptionSize:])
			event[10] = subscriptions[i*subscriptionSize+8]
			copy(events[count*eventSize:], event[:])
			count++
		}
	}
	s.advance(shortest)
	return s.put32(a.u32(3), count)
}

// random keys a generator for each call, so that a count is all of its state.
func (s *System) random(a args) errno {
	key := sha256.Sum256(le.AppendUint64(s.seed[:], s.Draws))
	s.Draws++
	_, _ = rand.NewChaCha8(key).Read(s.bytes(a.u32(0), uint64(a.u32(1))))
	return success
}
