// Package record defines what nodes sign and exchange: records, invites and
// tickets, with their names and encodings. It does no I/O.
package record

import (
	"errors"
	"fmt"
	"time"
)

// Version is the format of records.
const Version = 1

// Limits on one record. A record beyond any of them is invalid.
const (
	MaxBytes  = 9 << 20
	MaxBlocks = 8192 // of a vote; a lease may cover more, in as many ranges
	MaxCites  = 1024
	MaxReason = 400
	MaxLease  = 2 * time.Minute
	// MaxStanding is the bytes in a revocation's list: two million records.
	MaxStanding = 64 << 20
)

// Kind says what a record is. Catch-up sends records in this order, so each
// kind comes after those that it depends on.
type Kind uint8

const (
	Manifest Kind = 1
	Cancel   Kind = 2
	Halt     Kind = 3
	Seal     Kind = 4
	Reveal   Kind = 5
	Ruling   Kind = 6
	Lease    Kind = 7
	// Tasks adds a round to a project. Nothing depends on it.
	Tasks Kind = 8
	// Audit lists reveals that have passed the publisher's audit.
	Audit Kind = 9
	// Revocation withdraws an invite. Its project is Members.
	Revocation Kind = 10
)

// Body is what a record's author signs.
type Body struct {
	Version uint8      `cbor:"1,keyasint"`
	Kind    Kind       `cbor:"2,keyasint"`
	Author  Credential `cbor:"3,keyasint"`
	// Project is left out of a manifest, whose own ID it is.
	Project ID     `cbor:"4,keyasint,omitzero"`
	Blocks  Ranges `cbor:"5,keyasint,omitempty"`
	// Data is a manifest, added tasks, an audit's IDList, or else each block's seal or output, end to end.
	Data []byte `cbor:"6,keyasint,omitempty"`
	// Sizes has the length of each output in Data.
	Sizes []uint32 `cbor:"7,keyasint,omitempty"`
	// Cites names the seal records that a reveal opens.
	Cites []ID `cbor:"8,keyasint,omitempty"`
	// Computed counts the block computations that no earlier record reported.
	Computed uint32 `cbor:"9,keyasint,omitempty"`
	// Reason says why a project halted, why a lease's author stays out, or what a revoked invite was called.
	Reason string `cbor:"10,keyasint,omitempty"`
	Terms  Terms  `cbor:"11,keyasint,omitzero"`
	Round  Round  `cbor:"12,keyasint,omitzero"`
	// Logs has the Log of each revealed output that has one.
	Logs    pairs    `cbor:"13,keyasint,omitempty"`
	Revoked *Revoked `cbor:"14,keyasint,omitempty"`
}

// Terms are the particulars of a lease.
type Terms struct {
	// Boot tells a node's runs apart, and Serial orders one run's leases.
	Boot   uint64 `cbor:"1,keyasint"`
	Serial uint64 `cbor:"2,keyasint"`
	// Duration is timed on the receiver's clock.
	Duration time.Duration `cbor:"3,keyasint"`
	// Cores is 0 if the node stays out.
	Cores uint16 `cbor:"4,keyasint"`
	// Pace is one core's time per block, or 0 if it is not known yet.
	Pace time.Duration `cbor:"5,keyasint"`
}

// Record is a signed body. Nobody changes one once it is made.
type Record struct {
	Body
	ID  ID
	Raw []byte
}

var errShape = errors.New("its parts do not fit its kind")

// checkShape makes a record safe to index, and keeps it within the limits.
func (b *Body) checkShape() error {
	if b.Version != Version {
		return fmt.Errorf("it has format %d, and this Covey reads format %d", b.Version, Version)
	}
	if !b.Blocks.wellFormed() || !b.Round.wellFormed() || len(b.Logs) > len(b.Sizes) || len(b.Blocks) > MaxBlocks || len(b.Cites) > MaxCites ||
		Printable(b.Reason, MaxReason) != b.Reason {
		return errors.New("it breaks a limit")
	}
	blocks := b.Blocks.Count()
	var sized uint64
	for _, size := range b.Sizes {
		sized += uint64(size)
	}
	fits := false
	switch b.Kind {
	case Manifest:
		fits = blocks == 0 && b.Project == ID{} && b.Round == Round{}
	case Cancel, Halt:
		fits = blocks == 0 && len(b.Data) == 0 && b.Round == Round{}
	case Tasks:
		fits = blocks == 0 && b.Round.Number > 0 && b.Round.Basis == Sum(b.Data)
	case Audit:
		fits = blocks == 0 && len(b.Data) > 0 && len(b.Data)%len(ID{}) == 0 && len(b.Data) <= MaxCites*len(ID{})
	case Revocation:
		fits = blocks == 0 && len(b.Data) == 0 && b.Round == Round{} && b.Project == Members && b.Revoked != nil &&
			b.Author.Chain.MayRevoke(b.Revoked.Invite) && b.Revoked.Standing.Sound() && b.Revoked.Standing.Size <= MaxStanding
	case Seal:
		fits = 0 < blocks && blocks <= MaxBlocks && uint64(len(b.Data)) == blocks*sealSize
	case Reveal, Ruling:
		fits = 0 < blocks && blocks <= MaxBlocks && uint64(len(b.Sizes)) == blocks && uint64(len(b.Data)) == sized
	case Lease:
		fits = len(b.Data) == 0 && 0 <= b.Terms.Duration && b.Terms.Duration <= MaxLease && b.Terms.Pace >= 0
	}
	padded := len(b.Sizes) > 0 && b.Kind != Reveal && b.Kind != Ruling || len(b.Cites) > 0 && b.Kind != Reveal
	if !fits || padded || b.Kind != Revocation && (b.Revoked != nil || b.Project == Members) {
		return errShape
	}
	return nil
}

// Header is what a node remembers of a stored record, so that it can restart
// without reading outputs. It never leaves the node.
type Header struct {
	ID       ID     `cbor:"1,keyasint"`
	Kind     Kind   `cbor:"2,keyasint"`
	Voter    Key    `cbor:"3,keyasint"`
	Blocks   Ranges `cbor:"4,keyasint,omitempty"`
	Computed uint32 `cbor:"5,keyasint,omitempty"`
	// Differs is the blocks on which the record disagreed with earlier ones.
	Differs Ranges `cbor:"6,keyasint,omitempty"`
	// Failed is how the record changed the count of failed tasks.
	Failed int64 `cbor:"7,keyasint,omitempty"`
	Round  Round `cbor:"8,keyasint,omitzero"`
	// Node and Invite are the author's. Headers of data format 1 have neither.
	Node   Key  `cbor:"9,keyasint,omitzero"`
	Invite Path `cbor:"10,keyasint,omitempty"`
}

// Entry is a record as a node stores it.
type Entry struct {
	Record *Record
	Header Header
	// Held is the outputs behind a seal of the node's own.
	Held Outputs
}

// Ref names a record of a project.
type Ref struct{ Project, ID ID }

// Verdict is what a node makes of a record that a peer sent.
type Verdict uint8

const (
	// Accepted records are new and valid, and are relayed.
	Accepted Verdict = iota
	// Ignored records are already held, out of date, or of a removed project.
	Ignored
	// Pending records depend on others that the node has yet to fetch.
	Pending
	// Invalid records can never be accepted.
	Invalid
	// Delayed records come from an author that has had its ration. Catch-up brings them later.
	Delayed
)
