package wasi

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
)

// State returns all that the guest has changed in the system.
func (s *System) State() []byte {
	state, _ := binary.Append(nil, le, s.counters) // both have fixed sizes
	state, _ = binary.Append(state, le, s.open)
	return state
}

// Resume returns a function that moves the system on to a State, and reads
// standard input that far. It returns nil if the system cannot get there.
func (s *System) Resume(state []byte) func() error {
	var c counters
	n, err := binary.Decode(state, le, &c)
	count := (len(state) - n) / binary.Size(descriptor{})
	if err != nil || count > maxOpen || c.Clock > endOfTime || c.Read < s.Read || c.Read > math.MaxInt64 {
		return nil
	}
	open := make([]descriptor, count)
	_, _ = binary.Decode(state[n:], le, open)
	for _, d := range open {
		if d.Node < closed || int(d.Node) >= len(s.folder.nodes) || d.Offset < 0 {
			return nil
		}
	}
	return func() error {
		_, err := io.CopyN(io.Discard, s.stdin, int64(c.Read-s.Read))
		s.counters, s.open = c, open
		return err
	}
}

// Listing returns the name and size of all that is in the working folder.
func (s *System) Listing() (string, error) {
	var text []byte
	for i := range s.folder.nodes {
		n := &s.folder.nodes[i]
		if err := n.measure(); err != nil {
			return "", err
		}
		text = fmt.Appendf(text, "%+q %d\n", n.path, n.size)
	}
	return string(text), nil
}
