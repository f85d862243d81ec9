package workpool

import "github.com/covey-mesh/covey/ledger/record"

// Caught reports whether an audit has excluded a device's voter from a project which the pool has.
func (p *Pool) Caught(id record.ID, device *record.Credential) bool {
	pl := p.projects[id]
	return pl.caught[pl.voterOf(device)]
}
