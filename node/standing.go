package node

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/covey-mesh/covey/ledger"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
	"github.com/covey-mesh/covey/workpool/project"
)

// membersAsked is how many a node catches up from before it revokes.
const membersAsked = 3

// keptRecords is one invite's records in a finished project that the node no longer has.
type keptRecords struct {
	Invite record.Path   `cbor:"1,keyasint"`
	IDs    record.IDList `cbor:"2,keyasint"`
}

// keepStanding lists a finished project's records before it is deleted, or a
// later revocation would reopen it on every other node. Only the loop may call it.
func (n *Node) keepStanding(id record.ID) {
	own := n.self.Identity
	if state := n.pool.State(id); state == "" || state == project.Running || own.Voter().Role != record.Steward {
		return
	}
	if err := n.writeStanding(id); err != nil {
		n.config.Log.Warn("cannot list a project's records, so revoking one of its voters would reopen it", "id", id, "error", err)
	}
}

func (n *Node) writeStanding(id record.ID) error {
	headers, err := n.ledger.Headers(id)
	if err != nil {
		return err
	}
	// A note whose name ended in the ID would be deleted with the project.
	name := n.meshNotes(standingNote) + id.String() + ".ids"
	paths, ids := map[string]record.Path{}, map[string][]record.ID{}
	var old record.Blob
	// It may have been evicted before, and have come back only in part.
	if found, _ := n.ledger.Note(name, &old); found {
		earlier, _ := n.readStanding(old)
		for _, k := range earlier {
			paths[pathKey(k.Invite)], ids[pathKey(k.Invite)] = k.Invite, slices.Collect(k.IDs.All)
		}
	}
	for _, h := range headers {
		if h.Node == (record.Key{}) { // a header of data format 1
			if r, _ := n.ledger.Record(id, h.ID); r != nil {
				h.Invite = r.Author.Chain.Path()
			}
		}
		if key := pathKey(h.Invite); n.self.Identity.Credential.Chain.MayRevoke(h.Invite) {
			paths[key], ids[key] = h.Invite, append(ids[key], h.ID)
		}
	}
	var kept []keptRecords
	for _, key := range slices.Sorted(maps.Keys(paths)) {
		kept = append(kept, keptRecords{paths[key], distinctIDs(ids[key])})
	}
	if len(kept) == 0 {
		return nil
	}
	b, err := n.ledger.PutBlob(record.Members, record.Marshal(kept))
	if err == nil {
		err = n.ledger.SetNote(name, b)
	}
	if err == nil && old != b && old.Size > 0 {
		n.ledger.DropBlobs(record.Members, []record.Blob{old})
	}
	return err
}

func distinctIDs(ids []record.ID) record.IDList {
	return record.ListIDs(slices.Compact(slices.Collect(record.ListIDs(ids).All)))
}

func (n *Node) readStanding(b record.Blob) (kept []keptRecords, err error) {
	data, err := n.ledger.Blobs(record.Members).Read(b)
	if err == nil {
		err = record.Unmarshal(data, &kept)
	}
	return kept, err
}

// standing lists an invite's records in finished projects, and reports whether
// those that the node has deleted are all there. Only the loop may call it.
func (n *Node) standing(invite record.Path) (list record.IDList, whole bool) {
	ids := slices.Collect(n.pool.Standing(invite).All)
	blobs, err := ledger.Notes[record.Blob](n.ledger, n.meshNotes(standingNote))
	whole = err == nil
	for _, b := range blobs {
		kept, err := n.readStanding(b)
		whole = whole && err == nil
		for _, k := range kept {
			switch {
			case !invite.Covers(k.Invite):
			case len(ids)*len(record.ID{})+len(k.IDs) > record.MaxStanding:
				whole = false // and the invite can still be revoked
			default:
				ids = slices.AppendSeq(ids, k.IDs.All)
			}
		}
	}
	return distinctIDs(ids), whole
}

// catchUpWithout asks members other than an invite's, and reports whether no new project is still arriving.
func (n *Node) catchUpWithout(ctx context.Context, invite record.Path) bool {
	ctx, cancel := context.WithTimeout(ctx, catchUpWait)
	defer cancel()
	members := slices.DeleteFunc(n.mesh.Members(), func(m mesh.Member) bool { return invite.Covers(m.Chain.Path()) })
	rand.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	members = members[:min(len(members), membersAsked)]
	ended := make(chan error, len(members))
	for _, m := range members {
		n.mesh.Go(func(context.Context) { ended <- n.mesh.CatchUpAfresh(m) })
	}
	for left := len(members); left > 0; left-- {
		select {
		case err := <-ended:
			if err == nil {
				left = 0
			}
		case <-ctx.Done():
			return false
		}
	}
	return persist(ctx, func() (done bool) {
		return n.query(ctx, func() { done = len(n.catchingUp) == 0 }) == nil && done
	})
}
