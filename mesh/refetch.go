package mesh

import (
	"context"
	"errors"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/covey-mesh/covey/ledger/record"
)

// Readmit undoes Remove.
func (c *Catalog) Readmit(project record.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.removed, project)
}

// FetchRecord returns a record's bytes if a member has them.
func (m *Mesh) FetchRecord(ctx context.Context, member Member, ref record.Ref) ([]byte, error) {
	w, hangUp, err := m.call(ctx, member.ID)
	if err != nil {
		return nil, err
	}
	defer hangUp()
	if err := w.send(&request{Project: ref.Project, Fetch: []record.ID{ref.ID}}); err != nil {
		return nil, err
	}
	raw, err := w.receiveFrame()
	if err == nil && record.Sum(raw) != ref.ID {
		return nil, errors.New("the member lacks the record")
	}
	return raw, err
}

// CatchUpAfresh fetches what a member has, even if that is unchanged since the
// last catch-up. It is for a node that has lost records, or wants them again.
func (m *Mesh) CatchUpAfresh(member Member) error {
	v := m.roster.find(member.ID)
	if v == nil {
		return network.ErrNoConn
	}
	return m.catchUp(v, new(record.ID))
}
