package mesh

import (
	"time"

	"github.com/covey-mesh/covey/ledger/record"
)

const firstRest, lastRest = 500 * time.Millisecond, 2 * time.Minute

// Rests leaves members that have failed at something alone, for a time that doubles.
type Rests map[record.Key]Rest

// Rest is a member's latest.
type Rest struct {
	Until  time.Time
	Length time.Duration
}

// Fail starts a member's next rest.
func (r Rests) Fail(node record.Key) {
	length := min(max(2*r[node].Length, firstRest), lastRest)
	r[node] = Rest{time.Now().Add(length), length}
}

// Resting reports whether a member is still to be left alone.
func (r Rests) Resting(node record.Key) bool { return time.Now().Before(r[node].Until) }
