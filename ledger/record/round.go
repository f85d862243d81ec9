package record

import "slices"

// MaxRoundTasks bounds a round that follows a manifest's own tasks.
const MaxRoundTasks = 1 << 20

// Round says which of a project's tasks a record's blocks are of. The zero
// Round is the manifest's own. A record carries all of it, so that its validity
// does not wait on results that a node may never agree with.
type Round struct {
	Number uint32 `cbor:"1,keyasint"`
	// Basis is a hash of what the tasks follow from: the results of the round
	// before, or the tasks as the publisher added them.
	Basis ID     `cbor:"2,keyasint"`
	Tasks uint32 `cbor:"3,keyasint"`
}

// Name is what the round's seals are bound to.
func (r Round) Name(project ID) ID {
	if r == (Round{}) {
		return project
	}
	return Sum(slices.Concat([]byte("round"), project[:], Marshal(r)))
}

func (r Round) wellFormed() bool {
	return r == Round{} || r.Number > 0 && r.Tasks > 0 && r.Tasks <= MaxRoundTasks
}
