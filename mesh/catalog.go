package mesh

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/covey-mesh/covey/ledger/record"
)

// place orders a project's records: by kind, then first block, then ID.
type place [1 + 8 + len(record.ID{})]byte

func placeOf(h record.Header) (p place) {
	p[0] = byte(h.Kind)
	if len(h.Blocks) > 0 {
		binary.BigEndian.PutUint64(p[1:], h.Blocks[0].From)
	}
	copy(p[9:], h.ID[:])
	return p
}

func (p place) id() record.ID { return record.ID(p[9:]) }

func comparePlaces(a, b place) int { return bytes.Compare(a[:], b[:]) }

// places are in order, and are never changed.
type places []place

// within returns the places in a span.
func (ps places) within(s span) places {
	from, _ := slices.BinarySearchFunc(ps, s.From, comparePlaces)
	to, _ := slices.BinarySearchFunc(ps, s.To, comparePlaces)
	return ps[from:max(from, to)]
}

func (ps places) has(p place) bool {
	_, found := slices.BinarySearchFunc(ps, p, comparePlaces)
	return found
}

func (ps places) fingerprint() record.ID {
	h := sha256.New()
	for i := range ps {
		h.Write(ps[i][:])
	}
	return record.ID(h.Sum(nil))
}

// Catalog lists the records that a node has stored, for catch-up to compare.
// It is safe for concurrent use.
type Catalog struct {
	mu       sync.Mutex // guards all
	projects map[record.ID]*shelf
	removed  map[record.ID]bool
	// added counts the records that have ever been listed.
	added atomic.Int64
}

// shelf is one project's records. Sorting them is put off until a peer asks.
type shelf struct {
	sorted      places
	fingerprint record.ID // of sorted
	recent      []place
}

// NewCatalog returns an empty catalog.
func NewCatalog() *Catalog {
	return &Catalog{projects: map[record.ID]*shelf{}, removed: map[record.ID]bool{}}
}

// Add lists a stored record.
func (c *Catalog) Add(project record.ID, h record.Header) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.projects[project] == nil {
		c.projects[project] = &shelf{}
	}
	c.added.Add(1)
	s := c.projects[project]
	s.recent = append(s.recent, placeOf(h))
}

// Remove stops a project from being offered or fetched.
func (c *Catalog) Remove(project record.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.projects, project)
	c.removed[project] = true
}

func (s *shelf) settle() {
	if len(s.recent) == 0 {
		return
	}
	slices.SortFunc(s.recent, comparePlaces)
	merged, old := make(places, 0, len(s.sorted)+len(s.recent)), s.sorted
	for _, p := range slices.Compact(s.recent) {
		i, found := slices.BinarySearchFunc(old, p, comparePlaces)
		if merged, old = append(merged, old[:i]...), old[i:]; !found {
			merged = append(merged, p)
		}
	}
	s.sorted, s.recent = append(merged, old...), nil
	s.fingerprint = s.sorted.fingerprint()
}

// look returns a project's records and their fingerprint, and whether the node wants more.
func (c *Catalog) look(project record.ID) (ps places, fingerprint record.ID, wanted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.projects[project]; s != nil {
		s.settle()
		ps, fingerprint = s.sorted, s.fingerprint
	}
	return ps, fingerprint, !c.removed[project]
}

// has is look for a caller that needs no sorting done.
func (c *Catalog) has(project record.ID) (held, wanted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.projects[project] != nil, !c.removed[project]
}

// summary stands for all of a project's records.
type summary struct {
	_                    struct{} `cbor:",toarray"`
	Project, Fingerprint record.ID
}

func (c *Catalog) summaries() (all []summary) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for project, s := range c.projects {
		s.settle()
		all = append(all, summary{Project: project, Fingerprint: s.fingerprint})
	}
	slices.SortFunc(all, func(a, b summary) int { return bytes.Compare(a.Project[:], b.Project[:]) })
	return all
}
