package checkpoints

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
)

const (
	// Open waits askTimeout for answers, or lateWait for a member that was late last time.
	askTimeout, lateWait = time.Second, 20 * time.Millisecond
	mostLate             = 256
	// fetchPatience passes over a member that sends less than 16 KiB in that time.
	fetchPatience = 2 * time.Second
	shortestFetch = 10 * time.Second
	// mostFetches bounds the members that one Open tries to fetch from.
	mostFetches = 4
)

// claim is what a member says that it has.
type claim struct {
	member mesh.Member
	at     extent
}

// serveResume offers the best chain here, whoever of the circle made it.
func (s *Store) serveResume(_ context.Context, stream *mesh.Stream, q request) {
	in, h := s.allow(stream.Member, q)
	if h == nil {
		return
	}
	f, at := s.best(in.Key, in.Circle)
	if f == nil || !q.Fetch {
		stream.Send(at)
	} else if r, err := f.open(os.O_RDONLY); err == nil {
		defer r.Close()
		if stream.Send(at) == nil {
			pour(stream, section(r, 0, at.Bytes), at.Bytes)
		}
	}
}

// fetchBetter reports whether it got any chain from members that are further on than the disk.
func (c *Chain) fetchBetter(ctx context.Context) (fetched bool) {
	claims := c.s.askAll(ctx, c.in, c.s.members(c.sharing))
	slices.SortFunc(claims, func(a, b claim) int { return cmp.Compare(b.at.Progress, a.at.Progress) })
	for _, claim := range claims[:min(len(claims), mostFetches)] {
		f, at := c.s.best(c.in.Key, c.in.Circle)
		gain := claim.at.Progress - at.Progress
		if f != nil && gain <= 0 {
			break
		}
		// A fetch is no use if it takes longer than the work that it saves.
		ctx, cancel := context.WithTimeout(ctx, max(gain, shortestFetch))
		c.fetch(ctx, claim.member)
		cancel()
		fetched = true // even one that breaks off may leave some frames
	}
	return fetched
}

func (c *Chain) fetch(ctx context.Context, m mesh.Member) error {
	q := c.in.request()
	q.Fetch = true
	stream, err := c.s.mesh.Call(ctx, m, resumeProtocol, q)
	if err != nil {
		return err
	}
	defer stream.HangUp()
	stream.Patience = fetchPatience
	var at extent
	if err := stream.Receive(&at); err != nil {
		return err
	}
	if at.Bytes > min(c.sharing.most, c.s.ledger.Room()/2) {
		return errors.New("the chain is too large")
	}
	w, err := c.s.create(c.in)
	if err != nil {
		return err
	}
	defer w.close()
	return w.copy(stream, at.Bytes)
}

// askAll returns the claims that come in time.
func (s *Store) askAll(ctx context.Context, in slot, members []mesh.Member) (claims []claim) {
	answers, prompt := make(chan claim, len(members)), map[record.Key]bool{}
	for _, m := range members {
		if !s.late.Contains(m.Node) {
			prompt[m.Node] = true
		}
		go func() { answers <- claim{m, s.ask(in, m)} }()
	}
	grace := time.After(lateWait)
	for left := len(members); left > 0 && (len(prompt) > 0 || grace != nil); {
		select {
		case a := <-answers:
			left--
			if delete(prompt, a.member.Node); a.at.Frames > 0 {
				claims = append(claims, a)
			}
		case <-grace:
			grace = nil
		case <-ctx.Done():
			return nil
		}
	}
	return claims
}

// ask takes its full time even if Open does not wait, to learn whether the member is still late.
func (s *Store) ask(in slot, m mesh.Member) (at extent) {
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	if stream, err := s.mesh.Call(ctx, m, resumeProtocol, in.request()); err == nil {
		stream.Receive(&at)
		stream.HangUp()
	}
	if ctx.Err() != nil {
		s.late.Add(m.Node, struct{}{})
	} else {
		s.late.Remove(m.Node)
	}
	return at
}
