package checkpoints

import (
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
)

const (
	// resumeProtocol answers with the extent of the best chain, and to Fetch then with its bytes.
	resumeProtocol = "/covey/resume/1"
	// holdProtocol answers with the extent that is held of an offered chain. The
	// sender then sends the rest, and is answered again once that is written.
	holdProtocol = "/covey/hold/1"
)

// request opens a stream of either protocol. One that is refused gets no answer.
type request struct {
	Project record.ID  `cbor:"1,keyasint"`
	Round   record.ID  `cbor:"2,keyasint"`
	Block   uint64     `cbor:"3,keyasint"`
	Circle  record.Key `cbor:"4,keyasint"`
	Fetch   bool       `cbor:"5,keyasint,omitempty"`
	// ID and Bytes are those of an offered chain.
	ID    uint64 `cbor:"6,keyasint,omitempty"`
	Bytes int64  `cbor:"7,keyasint,omitempty"`
}

func (in slot) request() request {
	return request{Project: in.Key.Project, Round: in.Key.Round, Block: in.Key.Block, Circle: in.Circle}
}

// allow returns the slot of a member's request, and no sharing if the member may not make it.
func (s *Store) allow(m mesh.Member, q request) (slot, *sharing) {
	h := s.sharing(q.Project)
	if !h.includes(m) || q.Circle != h.circle {
		return slot{}, nil
	}
	return slot{Key{q.Project, q.Round, q.Block}, h.circle, m.Node}, h
}
