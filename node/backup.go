package node

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/covey-mesh/covey/ledger"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
)

// backupPeers is the most bytes of addresses in a backup, which has to fit a ticket.
const backupPeers = record.MaxTicket / 4

// Backup is the ticket of a node's own invite. Joining with it makes another
// device of that invite, with all of its powers.
type Backup struct{ Ticket, Mesh, Role string }

// Backup returns the node's own ticket, with the addresses of members that it knows.
func (n *Node) Backup() (Backup, error) { return backup(n.ledger, n.self.Identity, n.mesh.Contacts()) }

// BackupOf is Backup, for a data folder in which no node runs.
func BackupOf(dir string) (b Backup, err error) {
	err = visitFolder(dir, func(l *ledger.Ledger, id *record.Identity) (err error) {
		b, err = backup(l, id, nil)
		return err
	})
	return b, err
}

func backup(l *ledger.Ledger, id *record.Identity, contacts [][]byte) (Backup, error) {
	var memory mesh.Memory
	if _, err := l.Note(meshNote, &memory); err != nil {
		return Backup{}, err
	}
	ticket, size := record.Ticket{Mesh: id.Mesh, Chain: id.Credential.Chain, Secret: id.VoterSecret}, 0
	for _, addr := range slices.Concat(contacts, memory.Peers) {
		if size += len(addr) + 3; size <= backupPeers {
			ticket.Peers = append(ticket.Peers, addr)
		}
	}
	_ = l.SetNote(backupNote, true) // only `covey doctor` reads it, and a failing disk is when a backup matters most
	return Backup{ticket.Text(), id.Mesh.String(), roleOf(ticket.Chain)}, nil
}

// errUnused is a folder in which no node has ever run.
var errUnused = errors.New("no node has run")

// visitFolder opens the data folder of a node that is not running. It makes none.
func visitFolder(dir string, visit func(*ledger.Ledger, *record.Identity) error) error {
	unused := fmt.Errorf("%w in %s", errUnused, dir)
	if _, err := os.Stat(filepath.Join(dir, "format")); errors.Is(err, fs.ErrNotExist) {
		return unused
	} else if err != nil {
		return fmt.Errorf("cannot open data folder %s: %w", dir, errors.Unwrap(err))
	}
	l, err := ledger.Open(dir)
	if err != nil {
		return err
	}
	var s self
	if _, err = l.Note(selfNote, &s); err == nil && s.Identity == nil {
		err = unused
	}
	if err == nil {
		err = visit(l, s.Identity)
	}
	return errors.Join(err, l.Close())
}
