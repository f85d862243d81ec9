package sim

import (
	"slices"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

// longestPatience is how long a revocation waits for its moment.
const longestPatience = 40 * time.Second

// target returns the invite that a revocation names.
func (w *world) target(v Revocation) record.Path {
	by, path := w.devices[v.By].identity.Credential.Chain, w.ticket(v.Voter).Chain.Path()
	if by.MayRevoke(path) {
		return path
	}
	return append(by.Path(), path[len(path)-1])
}

// revoke does what `covey revoke` does, once the device can.
func (w *world) revoke(v Revocation) {
	d, invite := w.devices[v.By], w.target(v)
	able := d.awake() && !d.full
	if w.now < longestPatience && (!able || v.Patient && d.pool.State(w.projects[0]) != project.Complete) {
		w.plan(time.Second/2, func() { w.revoke(v) })
		return
	}
	if !able || d.pool.Revoked(d.path()) {
		return
	}
	before := w.view(d.pool, d.disk)
	list := d.pool.Standing(invite)
	w.checkList(d, list)
	if v.Careless {
		list = record.ListIDs(slices.DeleteFunc(slices.Collect(list.All), func(record.ID) bool { return w.rng.IntN(3) == 0 }))
	}
	blob := record.BlobOf(list)
	d.disk.blobs[blob.ID] = append([]byte{}, list...)
	w.noteRevocation(d, invite, blob)
	d.now(func() { must(d.pool.Revoke(invite, "", blob)) })
	if !v.Careless && d.pool != nil {
		w.checkSurvival(d, before)
	}
}

func (d *device) cancel() {
	if d.awake() {
		d.w.mark(cancelledByRevoked, d.w.count(func(p *device) bool { return p.pool != nil && p.pool.Revoked(d.path()) }) > 0)
		d.send(record.Body{Kind: record.Cancel, Project: d.w.projects[0]})
	}
}

// shun drops revoked peers, as the mesh does. Dishonest ones keep their
// connections, which stands for an accomplice that passes their records on.
func (d *device) shun() {
	for _, peer := range d.w.devices {
		if peer.Conduct == Honest && d.pool.Revoked(peer.path()) && !d.pool.Revoked(d.path()) {
			d.shunned |= peer.bit()
		}
	}
	d.w.rewire()
}
