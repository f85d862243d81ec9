package checkpoints

import (
	"context"
	"maps"
	"os"
	"slices"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
)

const (
	protocol = "/covey/checkpoint/1"

	// A member's chain may be chainLimits times its program's memory limit, and chainSlack.
	chainLimits, chainSlack = 4, 64 << 20
	// A node holds so many chains for one member, and for all.
	chainsPerMember, chainsInAll = 512, 4096
	// Held chains may take these parts of the room that there would be without them.
	sharePerMember, shareInAll = 8, 2
)

// verb is what a request asks.
type verb uint8

const (
	// ask is answered with the extent of the best chain.
	ask verb = iota + 1
	// fetch is answered as ask, and then with the chain's bytes.
	fetch
	// offer is answered with the extent that is held of the offered chain. The
	// sender then sends the rest, and is answered again once that is written.
	offer
)

// request opens a stream. One that is refused gets no answer.
type request struct {
	Verb    verb       `cbor:"1,keyasint"`
	Project record.ID  `cbor:"2,keyasint"`
	Round   record.ID  `cbor:"3,keyasint"`
	Block   uint64     `cbor:"4,keyasint"`
	Circle  record.Key `cbor:"5,keyasint"`
	// ID and Bytes are those of an offered chain.
	ID    uint64 `cbor:"6,keyasint,omitempty"`
	Bytes int64  `cbor:"7,keyasint,omitempty"`
}

func (in slot) request(v verb) request {
	return request{Verb: v, Project: in.Key.Project, Round: in.Key.Round, Block: in.Key.Block, Circle: in.Circle}
}

func (s *Store) serve(_ context.Context, stream *mesh.Stream, q request) {
	h := s.sharing(q.Project)
	if !h.includes(stream.Member) || q.Circle != h.circle {
		return
	}
	in := slot{Key{q.Project, q.Round, q.Block}, h.circle, stream.Member.Node}
	switch q.Verb {
	case ask, fetch:
		f, at := s.best(in.Key, in.Circle)
		if f == nil || q.Verb == ask {
			stream.Send(at)
		} else if r, err := f.open(os.O_RDONLY); err == nil {
			defer r.Close()
			if stream.Send(at) == nil {
				pour(stream, section(r, 0, at.Bytes), at.Bytes)
			}
		}
	case offer:
		if q.Bytes > 0 && q.Bytes <= h.most {
			s.hold(stream, in, q.ID, q.Bytes)
		}
	}
}

// hold takes what it lacks of a member's chain.
func (s *Store) hold(stream *mesh.Stream, in slot, id uint64, bytes int64) {
	f := s.admit(in, id, bytes)
	if f == nil {
		return
	}
	w, err := s.write(f)
	if err != nil {
		return
	}
	held := stream.Send(w.at) == nil && w.copy(stream, bytes) == nil && w.supersede() == nil
	if w.close(); held {
		stream.Send(w.at)
	}
}

// admit returns the file for an offered chain, made busy, or nil if it may not grow so large.
func (s *Store) admit(in slot, id uint64, bytes int64) *file {
	dir, err := s.ledger.Checkpoints(in.Key.Project)
	if err != nil {
		return nil
	}
	s.forgetRemoved()
	room := s.ledger.Room()
	s.mu.Lock()
	defer s.mu.Unlock()
	var (
		found       *file
		member, all struct{ chains, bytes int64 }
	)
	for _, files := range s.files {
		for _, f := range files {
			if f.Author == s.node {
				continue
			}
			room += f.whole.Bytes
			if f.slot == in && f.id == id {
				found = f
				continue
			}
			all.chains, all.bytes = all.chains+1, all.bytes+f.claimed
			if f.Author == in.Author {
				member.chains, member.bytes = member.chains+1, member.bytes+f.claimed
			}
		}
	}
	switch {
	case member.chains >= chainsPerMember || member.bytes+bytes > room/sharePerMember,
		all.chains >= chainsInAll || all.bytes+bytes > room/shareInAll,
		found != nil && found.busy:
		return nil
	case found == nil:
		found = s.newFile(dir, in, id)
	}
	found.busy, found.claimed = true, max(found.claimed, bytes)
	return found
}

// forgetRemoved stops counting the chains that went with their projects.
func (s *Store) forgetRemoved() {
	s.mu.Lock()
	projects := slices.Collect(maps.Keys(s.files))
	s.mu.Unlock()
	for _, project := range projects {
		if s.ledger.IsRemoved(project) {
			s.Drop(project, func(Key) bool { return true })
		}
	}
}
