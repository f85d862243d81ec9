package project

import (
	"encoding/binary"
	"errors"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
)

// These bound a Reuse: its parts, and the results and the bytes of outputs in each.
const (
	MaxReuseParts     = 1 << 14
	MaxReusePartTasks = 1 << 16
	MaxReusePartBytes = 2 * kernels.MaxBlockOutput
)

// Reuse holds the results that a project keeps from an earlier one. docs/reuse.md has the format.
type Reuse struct {
	From  record.ID   `cbor:"1,keyasint"`
	Parts []ReusePart `cbor:"2,keyasint"`
}

// ReusePart holds the kept results from the End of the part before up to its own.
type ReusePart struct {
	_ struct{} `cbor:",toarray"`
	// End follows its last kept task. Kept counts those before End, in all parts.
	End, Kept uint64
	// Tasks says which tasks are kept, and Outputs has a row for each.
	Tasks, Outputs record.Blob
}

// Kept counts the tasks that have a result already: none, if r is nil.
func (r *Reuse) Kept() uint64 {
	if r == nil || len(r.Parts) == 0 {
		return 0
	}
	return r.Parts[len(r.Parts)-1].Kept
}

// Blobs lists those that hold the kept results: none, if r is nil.
func (r *Reuse) Blobs() (blobs []record.Blob) {
	if r != nil {
		for _, part := range r.Parts {
			blobs = append(blobs, part.Tasks, part.Outputs)
		}
	}
	return blobs
}

func (r *Reuse) check(m *Manifest) error {
	if r == nil {
		return nil
	}
	unsound := errors.New("the results that it keeps do not fit its tasks")
	var before ReusePart
	for _, part := range r.Parts {
		kept := part.Kept - before.Kept
		if part.End <= before.End || part.Kept <= before.Kept || kept > min(part.End-before.End, MaxReusePartTasks) ||
			!part.Tasks.Sound() || part.Tasks.Size > 2*binary.MaxVarintLen64*int64(kept) ||
			!part.Outputs.Sound() || part.Outputs.Size > MaxReusePartBytes {
			return unsound
		}
		before = part
	}
	if len(r.Parts) == 0 || len(r.Parts) > MaxReuseParts || before.End > m.Tasks() {
		return unsound
	}
	return nil
}
