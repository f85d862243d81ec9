package node

import (
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
)

// members is what a node keeps in memory about invites.
type members struct{}

func (*members) count(record.ID, record.Header) {}
func (n *Node) barRevoked() error               { return nil }
func (n *Node) heed([]*record.Record)           {}
func (n *Node) met(mesh.Member)                 {}
func (n *Node) whyRevoked() string              { return "" }
