package mesh

import (
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
)

// frameStride is the bytes of a frame that must pass in each frameTimeout: 4 kB/s.
// A link that loses a tenth of its packets carries about 20 kB/s.
const frameStride = 256 << 10

// paced gives a large frame more time as it makes progress. With one deadline
// for the whole, a slow link could never carry it.
type paced struct {
	network.Stream
	read int
}

func (s *paced) Read(p []byte) (int, error) {
	n, err := s.Stream.Read(p)
	if s.read += n; err == nil && s.read >= frameStride {
		s.read, err = 0, s.SetReadDeadline(time.Now().Add(frameTimeout))
	}
	return n, err
}

func (s *paced) Write(p []byte) (written int, _ error) {
	for piece := range slices.Chunk(p, frameStride) {
		if err := s.SetWriteDeadline(time.Now().Add(frameTimeout)); err != nil {
			return written, err
		}
		n, err := s.Stream.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}
