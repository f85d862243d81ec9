package e2e

import (
	"bytes"
	encoding "encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
)

// checkpointsOn returns the progress of each frame of the longest chain on a node's disk.
func checkpointsOn(n *device, id string) (longest []time.Duration) {
	const label, header = 144, 20
	paths, _ := filepath.Glob(filepath.Join(n.Dir(), "blobs", "checkpoints", id, "*"))
	for _, path := range paths {
		data, _ := os.ReadFile(path)
		var chain []time.Duration
		for rest := bytes.NewBuffer(data[min(label, len(data)):]); rest.Len() >= header; {
			h := rest.Next(header)
			if size := int(encoding.BigEndian.Uint64(h)); len(rest.Next(size)) == size {
				chain = append(chain, time.Duration(encoding.BigEndian.Uint64(h[8:])))
			}
		}
		if len(chain) > len(longest) {
			longest = chain
		}
	}
	return longest
}

// resumedAt returns the progress that a node says it resumed from, or 0.
func (s scene) resumedAt(n *device) (progress time.Duration) {
	if found := regexp.MustCompile(`resuming from a checkpoint.* computed=(\S+)`).FindStringSubmatch(n.Stderr()); found != nil {
		progress, _ = time.ParseDuration(found[1])
	}
	return progress
}

func TestKilledTaskGoesOnFromItsLastCheckpoint(t *testing.T) {
	t.Parallel()
	const walk = "params = { do = 'walk', n = 12000 }\n"
	for name, c := range map[string]struct {
		quorum                     int
		oneTicket, restarts, leaps bool
	}{
		"on another voter at quorum 1":     {quorum: 1, leaps: true},
		"on the same ticket at quorum 2":   {quorum: 2, oneTicket: true, leaps: true},
		"after a restart":                  {quorum: 2, restarts: true, leaps: true},
		"not on another voter at quorum 2": {quorum: 2},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			publisher, _ := s.gather(0)
			ticket := s.invite(publisher)
			first := s.join("first", ticket, 1)
			if !c.oneTicket {
				ticket = s.invite(publisher)
			}
			heir := s.join("heir", ticket, 0)
			check(t, localmesh.AwaitPeers(s.ctx, s.mesh.Nodes, 2))
			id := s.publish(publisher, s.guest(walk+fmt.Sprintf("limits.checkpoint = '0.2s'\nverify.quorum = %d", c.quorum)))
			check(t, localmesh.Until(s.ctx, func() (bool, error) { return len(checkpointsOn(first, id)) >= 4, nil }))
			first.Kill()
			saved := checkpointsOn(first, id)
			if !c.leaps && len(checkpointsOn(heir, id))+len(checkpointsOn(publisher, id)) > 0 {
				t.Error("another voter was sent the checkpoints")
			}
			if c.restarts {
				heir = first
			}
			s.restart(heir, 1)
			if c.quorum > 1 {
				// This one computes it unbroken, so the block verifies only if the bits agree.
				s.join("witness", s.invite(publisher), 1)
			}
			status := s.await(publisher, id, completed)
			// The last checkpoint may have been on its way as the node died.
			if at := s.resumedAt(heir); c.leaps && at < saved[len(saved)-2] || !c.leaps && at > 0 || status.Mismatched > 0 {
				t.Errorf("it resumed at %v of %v: %+v", at, saved, status)
			}
			if got := s.run(publisher, "results", id); c.quorum == 1 && got != s.try(s.guest(walk)) {
				t.Errorf("an unbroken run does not give %s", got)
			}
			check(t, localmesh.Until(s.ctx, func() (bool, error) { return len(checkpointsOn(heir, id)) == 0, nil }))
		})
	}
}
