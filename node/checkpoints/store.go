// Package checkpoints keeps chains of checkpoints on disk, and copies them to
// the members that may resume them.
package checkpoints

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/covey-mesh/covey/ledger"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
)

// Key names a block.
type Key struct {
	Project, Round record.ID
	Block          uint64
}

// Policy says whose chains a node may resume, and so who may see its own. Any
// other chain would lend its author a second vote.
type Policy uint8

const (
	// OwnOnly is for a ruling. Its chains never leave the node.
	OwnOnly Policy = iota
	// SameVoter is the devices of one invite.
	SameVoter
	// Anyone is for a quorum of 1.
	Anyone
)

// circle names all who share a device's chains under a policy. A chain is filed
// under its circle and never passes to another, whoever holds or resumes it.
func (p Policy) circle(node record.Key, voter record.Invite) record.Key {
	switch {
	case voter.Role == record.Open: // which strangers share
	case p == Anyone:
		return record.Key{}
	case p == SameVoter:
		return voter.Key
	}
	return node
}

// Rules gives a project's policy, and its program's memory limit in bytes. It
// is not ok for a project that is unknown, is over, or has no checkpoints.
type Rules func(project record.ID) (policy Policy, limit int64, ok bool)

// Store is safe for concurrent use.
type Store struct {
	ledger *ledger.Ledger
	mesh   *mesh.Mesh
	rules  Rules
	node   record.Key
	// late has the members that did not answer the last question in time.
	late *lru.Cache[record.Key, struct{}]

	mu    sync.Mutex // guards files, and the state of each
	files map[record.ID][]*file
}

// New takes up the chains on disk. It must be called before the mesh starts.
func New(l *ledger.Ledger, m *mesh.Mesh, rules Rules) *Store {
	s := &Store{ledger: l, mesh: m, rules: rules, node: m.Identity.Credential.Node, files: map[record.ID][]*file{}}
	s.late, _ = lru.New[record.Key, struct{}](mostLate)
	for _, project := range l.WithCheckpoints() {
		dir, _ := l.Checkpoints(project)
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			path := filepath.Join(dir, e.Name())
			if f, err := survey(path); err == nil && f.Key.Project == project {
				s.files[project] = append(s.files[project], f)
			} else {
				os.Remove(path)
			}
		}
	}
	mesh.Serve(m, resumeProtocol, s.serveResume)
	mesh.Serve(m, holdProtocol, s.serveHold)
	return s
}

// Drop deletes the chains of the blocks that are done, whoever made them. It
// calls done with the store locked.
func (s *Store) Drop(project record.ID, done func(Key) bool) {
	s.deleteIf(project, func(f *file) bool { return done(f.Key) })
}

// DropCopies deletes the chains that this node holds for others.
func (s *Store) DropCopies() {
	for _, project := range s.projects() {
		s.deleteIf(project, func(f *file) bool { return f.Author != s.node && !f.busy })
	}
}

func (s *Store) projects() []record.ID {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.files))
}

func (s *Store) deleteIf(project record.ID, doomed func(*file) bool) {
	var paths []string
	s.mu.Lock()
	kept := slices.DeleteFunc(s.files[project], func(f *file) bool {
		if f.deleted = doomed(f); f.deleted {
			paths = append(paths, f.path)
		}
		return f.deleted
	})
	if s.files[project] = kept; len(kept) == 0 {
		delete(s.files, project)
	}
	s.mu.Unlock()
	for _, path := range paths {
		os.Remove(path)
	}
}

func (s *Store) delete(f *file) {
	s.deleteIf(f.Key.Project, func(g *file) bool { return g == f })
}

// best returns a circle's chain with the most progress, or nil.
func (s *Store) best(key Key, circle record.Key) (best *file, at extent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.files[key.Project] {
		if f.Key == key && f.Circle == circle && f.whole.Frames > 0 && (best == nil || f.whole.Progress >= at.Progress) {
			best, at = f, f.whole
		}
	}
	return best, at
}

// look returns how much of a file is whole, and whether it is still there.
func (s *Store) look(f *file) (extent, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return f.whole, !f.deleted
}

func (s *Store) ownCircle(p Policy) record.Key { return p.circle(s.node, s.mesh.Identity.Voter()) }

// sharing is who may exchange a project's chains with this node.
type sharing struct {
	policy Policy
	circle record.Key
	// most is the bytes that another node's chain may have.
	most int64
}

// sharing returns nil if a project's chains go nowhere.
func (s *Store) sharing(project record.ID) *sharing {
	policy, limit, ok := s.rules(project)
	if !ok || policy == OwnOnly || s.mesh.Identity.Voter().Role == record.Open {
		return nil
	}
	return &sharing{policy, s.ownCircle(policy), chainLimits*limit + chainSlack}
}

// includes goes by what the member's connection has proved, and never by what it says.
func (h *sharing) includes(m mesh.Member) bool {
	return h != nil && h.policy.circle(m.Node, m.Voter) == h.circle
}

// members lists those that are connected and included.
func (s *Store) members(h *sharing) []mesh.Member {
	return slices.DeleteFunc(s.mesh.Members(), func(m mesh.Member) bool { return !h.includes(m) })
}
