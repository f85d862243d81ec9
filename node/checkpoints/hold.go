package checkpoints

import (
	"context"

	"github.com/covey-mesh/covey/mesh"
)

const (
	// A member's chain may be chainLimits times its program's memory limit, and chainSlack.
	chainLimits, chainSlack = 4, 64 << 20
	// A node holds so many chains for one member, and for all.
	chainsPerMember, chainsInAll = 512, 4096
	// Held chains may take these parts of the room that there would be without them.
	sharePerMember, shareInAll = 8, 2
)

// serveHold takes what it lacks of a member's chain.
func (s *Store) serveHold(_ context.Context, stream *mesh.Stream, q request) {
	in, h := s.allow(stream.Member, q)
	if h == nil || q.Bytes <= 0 || q.Bytes > h.most {
		return
	}
	f := s.admit(in, q.ID, q.Bytes)
	if f == nil {
		return
	}
	w, err := s.write(f)
	if err != nil {
		return
	}
	held := stream.Send(w.at) == nil && w.copy(stream, q.Bytes) == nil && w.supersede() == nil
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
	for _, project := range s.projects() {
		if s.ledger.IsRemoved(project) {
			s.Drop(project, func(Key) bool { return true })
		}
	}
}
