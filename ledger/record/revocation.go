package record

import (
	"bytes"
	"slices"
)

// Members stands in for the project of a revocation, which is about the whole
// mesh. It has no manifest.
var Members = Sum([]byte("covey members"))

// Path names an invite by the keys of its chain. A key alone would not do, since
// a steward can certify anybody's. The founder's is empty.
type Path []Key

// Path returns the name of the chain's last invite.
func (c Chain) Path() (p Path) {
	for _, v := range c {
		p = append(p, v.Key)
	}
	return p
}

// Covers reports whether q is this invite or one below it.
func (p Path) Covers(q Path) bool { return len(p) <= len(q) && slices.Equal(p, q[:len(p)]) }

// MayRevoke reports whether the chain's voter is an ancestor of an invite.
func (c Chain) MayRevoke(invite Path) bool {
	return len(c) < len(invite) && len(invite) <= MaxChain && c.Last(Key{}).Role == Steward && c.Path().Covers(invite)
}

// Revoked is what a revocation withdraws: an invite, with all below it.
type Revoked struct {
	Invite Path `cbor:"1,keyasint"`
	// Standing is an IDList of their records that still count.
	Standing Blob `cbor:"2,keyasint"`
}

// IDList is IDs end to end.
type IDList []byte

// ListIDs sorts some IDs into a list.
func ListIDs(ids []ID) (list IDList) {
	for _, id := range slices.SortedFunc(slices.Values(ids), func(a, b ID) int { return bytes.Compare(a[:], b[:]) }) {
		list = append(list, id[:]...)
	}
	return list
}

// All yields the IDs.
func (l IDList) All(yield func(ID) bool) {
	for len(l) >= len(ID{}) && yield(ID(l)) {
		l = l[len(ID{}):]
	}
}
