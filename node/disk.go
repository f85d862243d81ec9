package node

import "github.com/covey-mesh/covey/ledger/record"

const diskFull = "its disk is nearly full"

// Room returns how many more bytes the data folder should take.
func (n *Node) Room() int64 { return n.ledger.Room() }

// checkRoom pauses work while the disk is nearly full. The node goes on
// answering, so that its owner can read results and remove projects.
func (n *Node) checkRoom() {
	n.room = n.ledger.Room()
	reason := ""
	if n.room <= 0 {
		reason = diskFull
	}
	if reason == n.pool.Paused() {
		return
	}
	if n.pool.Pause(reason); reason == "" {
		n.config.Log.Info("resumed")
	} else {
		n.config.Log.Warn("paused, because the disk is nearly full: free some space, or `covey remove` a project")
	}
}

// fits takes room for a peer's record, if there is any. What is turned away
// comes again by catch-up.
func (n *Node) fits(r *record.Record) bool {
	if r.Kind == record.Lease || r.Kind == record.Cancel {
		return true
	}
	fits := n.room > 0
	n.room -= int64(len(r.Raw))
	return fits
}
