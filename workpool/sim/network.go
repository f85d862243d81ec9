package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
)

const (
	catchUpPeriod = 2 * time.Second
	// deadConnection is the longest that a node believes in a silent peer.
	deadConnection = 8 * time.Second
)

// links is a device's side of its connections. Its sets have a bit for each device.
type links struct {
	// joined is the peers that the pool has been told of, and hurried those that a catch-up is due from.
	joined, hurried uint64
	// shunned is the peers that it knows to be revoked.
	shunned  uint64
	fetching map[record.ID]bool
	// caughtUp counts the first entries of each peer's disk that are all on this one's.
	caughtUp [64]int
}

func (d *device) bit() uint64 { return 1 << d.number }

// wired reports whether the network would carry a connection to a peer. Copies of one node make none.
func (d *device) wired(peer *device) bool {
	if d.identity == peer.identity || d.NAT && peer.NAT || d.shunned&peer.bit()|peer.shunned&d.bit() != 0 {
		return false
	}
	for _, p := range d.w.Network.Partitions {
		if now := d.w.now; p.At <= now && now < p.At+p.For && (p.Side&d.bit() == 0) != (p.Side&peer.bit() == 0) {
			return false
		}
	}
	return true
}

func (d *device) reaches(peer *device) bool { return peer.awake() && d.wired(peer) }

func (d *device) connect() {
	w := d.w
	d.links = links{fetching: map[record.ID]bool{}}
	for _, peer := range w.devices {
		if d.reaches(peer) {
			peer.joined &^= d.bit()
			d.notice(peer)
			peer.after(0, func() { peer.notice(d) })
		}
	}
	d.every(catchUpPeriod, func() {
		if peers := slices.DeleteFunc(slices.Clone(w.devices), func(p *device) bool { return d.joined&p.bit() == 0 }); len(peers) > 0 {
			d.catchUp(peers[w.rng.IntN(len(peers))])
		}
	})
}

// rewire has every device notice the connections that have come or gone.
func (w *world) rewire() {
	for _, d := range w.devices {
		d.after(0, func() {
			for _, peer := range w.devices {
				d.notice(peer)
			}
		})
	}
}

func (d *device) notice(peer *device) {
	if d.reaches(peer) == (d.joined&peer.bit() != 0) {
		return
	}
	if d.joined ^= peer.bit(); d.reaches(peer) {
		d.pool.Joined(peer.node(), peer.identity.Voter().Key)
		d.hurry(peer)
	} else if !slices.ContainsFunc(d.w.devices, func(p *device) bool { return p.identity == peer.identity && d.joined&p.bit() != 0 }) {
		d.pool.Left(peer.node())
	}
}

// message is a record on its way by gossip.
type message struct {
	*record.Record
	// sent is the devices that have sent it on, and aimed those that it was sent to.
	sent, aimed uint64
}

func (d *device) gossip(r *record.Record) { d.relay(&message{Record: r}) }

// relay passes a message only to peers that nobody has tried, so a loss is not made good by gossip.
func (d *device) relay(m *message) {
	w, n := d.w, &d.w.Network
	relayed := m.sent != 0
	m.sent |= d.bit()
	for _, peer := range w.devices {
		if (m.sent|m.aimed)&peer.bit() != 0 || peer.pool == nil || !d.wired(peer) {
			continue
		}
		if m.aimed |= peer.bit(); w.rng.Float64() < n.Loss {
			w.note(lostGossip, true)
			continue
		}
		w.note(relayedPastNAT, relayed && peer.NAT)
		for again := true; again; again = w.rng.Float64() < n.Repeat {
			peer.after(n.Latency+w.upTo(n.Jitter), func() {
				if verdict := peer.receive(m.Record, d); verdict == record.Pending {
					peer.hurry(d)
				} else if verdict == record.Accepted && m.sent&peer.bit() == 0 {
					peer.relay(m)
				}
			})
		}
	}
}

func (d *device) receive(r *record.Record, from *device) record.Verdict {
	if d.full && r.Kind != record.Lease {
		d.w.note(turnedAway, true)
		return record.Ignored
	}
	if d.Conduct.deafTo(r.Kind) {
		return record.Ignored
	}
	verdict := d.pool.Offer(r)
	switch {
	case verdict == record.Delayed:
		d.w.note(rationed, true)
	case verdict == record.Accepted:
		d.overhear(r, from)
	case verdict == record.Invalid && from.Conduct == Honest:
		d.w.fail("device %d found a record of kind %d invalid, which honest device %d sent", d.number, r.Kind, from.number)
	}
	return verdict
}

// hurry asks for a catch-up soon.
func (d *device) hurry(peer *device) {
	if d.hurried&peer.bit() == 0 {
		d.hurried |= peer.bit()
		d.after(2*d.w.Network.Latency, func() {
			d.hurried &^= peer.bit()
			d.catchUp(peer)
		})
	}
}

// catchUp takes all that a peer has and this device lacks.
func (d *device) catchUp(peer *device) {
	if !d.reaches(peer) {
		return
	}
	var missing []*record.Record
	for i := d.caughtUp[peer.number]; i < len(peer.disk.entries); i++ {
		if r := peer.disk.entries[i].Record; d.disk.records[r.ID] == nil {
			missing = append(missing, r)
		} else if missing == nil {
			d.caughtUp[peer.number] = i + 1
		}
	}
	slices.SortStableFunc(missing, func(a, b *record.Record) int { return cmp.Compare(a.Kind, b.Kind) })
	for _, r := range missing {
		d.receive(r, peer)
	}
}

// fetch gets a record's blobs from any peers that supply them, and then receives it again.
func (d *device) fetch(f workpool.Fetch) {
	if d.fetching[f.Record.ID] {
		return
	}
	d.fetching[f.Record.ID] = true
	d.after(2*d.w.Network.Latency+d.w.upTo(d.w.Network.Jitter), func() {
		delete(d.fetching, f.Record.ID)
		if !d.full && !slices.ContainsFunc(f.Blobs, func(b record.Blob) bool { return !d.get(b.ID) }) {
			d.pool.Receive(f.Record)
		}
	})
}

func (d *device) get(blob record.ID) bool {
	withheld := false
	for _, peer := range d.w.devices {
		if data := peer.disk.blobs[blob]; data == nil || peer != d && !d.reaches(peer) {
			continue
		} else if peer == d || !peer.Conduct.withholds() {
			d.disk.blobs[blob] = data
			return true
		}
		withheld = true
	}
	d.w.note(withheldBlob, withheld)
	return false
}
