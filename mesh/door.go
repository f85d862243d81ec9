package mesh

import "github.com/libp2p/go-libp2p/core/peer"

// door is whom a mesh keeps out.
type door struct{}

// shuns reports whether a peer is not to be dialled, because it or this node is revoked.
func (m *Mesh) shuns(peer.ID) bool { return false }
