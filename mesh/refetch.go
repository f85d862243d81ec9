package mesh

import (
	"context"
	"errors"
	"time"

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
func (m *Mesh) FetchRecord(ctx context.Context, member Member, ref record.Ref) (raw []byte, err error) {
	err = m.withRecord(ctx, member, ref, func(found []byte) { raw = found })
	return raw, err
}

// withRecord fetches a record's bytes, which count against its member's room until use returns.
func (m *Mesh) withRecord(ctx context.Context, member Member, ref record.Ref, use func([]byte)) error {
	w, hangUp, err := m.call(ctx, member.ID)
	if err != nil {
		return err
	}
	defer hangUp()
	if err := w.send(&request{Project: ref.Project, Fetch: []record.ID{ref.ID}}); err != nil {
		return err
	}
	raw, err := w.receiveFrame()
	if err != nil {
		return err
	}
	if record.Sum(raw) != ref.ID {
		if t := m.tabOf(member.ID); t != nil {
			t.charge(pushed, 2*perByte*time.Duration(len(raw)))
		}
		return errors.New("the member lacks the record")
	}
	use(raw)
	return nil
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
